package batch_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/mpipe-go/mpipe/batch"
	"github.com/mpipe-go/mpipe/device"
)

var fieldExtents = [][]int{
	{1}, {70}, {3, 0, 2}, {0, 4}, {1, 1, 1}, {9, 5}, {300, 2}, {2, 2, 2}, {5, 1, 7}, {7, 9, 66}, {3, 4, 5, 6}, {2, 2, 3, 2, 2, 1, 2, 2}, {2, 3, 20000},
}

// randomField returns a view of small whole numbers, and its parent. It is dense, cut
// from the parent's middle, or that with steps and with its axes in any order.
func randomField[B device.Backend](t *testing.T, q *device.Queue[B], random *rand.Rand, kind int, extents []int) (v, parent device.View[float64, B]) {
	order, outer, size := random.Perm(len(extents)), make([]int, len(extents)), 1
	if kind < 2 {
		slices.Sort(order)
	}
	steps, margins := make([]int, len(extents)), make([]int, len(extents))
	for k, n := range extents {
		steps[k], margins[k] = 1+kind/2*random.IntN(2), min(kind, 1)*random.IntN(4)
		if len(extents) > 4 {
			steps[k], margins[k] = 1, min(margins[k], 1)
		}
		outer[order[k]] = n*steps[k] + margins[k]
		size *= outer[order[k]]
	}
	data := make([]float64, size)
	for i := range data {
		data[i] = float64(random.IntN(200) - 100)
	}
	parent = clone(t, q, data, outer...)
	v = parent.Permute(order...)
	for k, n := range extents {
		v = v.Slice(k, margins[k]/2, margins[k]/2+n*steps[k]).Step(k, steps[k])
	}
	return v, parent
}

func checkFields[B device.Backend](t *testing.T, q *device.Queue[B]) {
	random, one := seeded(), clone(t, q, []float64{0}).Index(0, 0)
	defer batch.LimitPlanes(4)()
	for _, extents := range fieldExtents {
		for kind := range 3 {
			x, _ := randomField(t, q, random, kind, extents)
			y, parent := randomField(t, q, random, kind, extents)
			mode := allModes[random.IntN(len(allModes))]
			xs, ys := elements(t, x), elements(t, y)

			dot, squares, sum, least, most := 0.0, 0.0, 0.0, math.Inf(1), math.Inf(-1)
			for i, v := range xs {
				dot, squares, sum, least, most = dot+v*ys[i], squares+v*v, sum+v, min(least, v), max(most, v)
			}
			reduces := func(name string, want float64, err error) {
				require(t, err)
				if got := elements(t, one)[0]; got != want && !near(complex(got, 0), complex(want, 0), 1e-14) {
					t.Fatalf("%s of %v with strides %v, %v: got %v, want %v", name, x, x.Shape().Strides, mode, got, want)
				}
				require(t, one.Fill(3))
			}
			reduces("Dot", dot, batch.Dot(x, y, one, mode))
			reduces("Dot", dot, batch.Dot(x, y, one))
			reduces("Norm", math.Sqrt(squares), batch.Norm(x, one, mode))
			reduces("Sum", sum, batch.Sum(x, one, mode, batch.Transpose))
			reduces("Min", least, batch.Min(x, one))
			reduces("Max", most, batch.Max(x, one, mode))

			before, original := elements(t, parent), clone(t, q, slices.Clone(ys), extents...)
			updates := func(name string, formula func(x, y float64) float64, err error) {
				require(t, err)
				for i, got := range elements(t, y) {
					if want := formula(xs[i], ys[i]); got != want {
						t.Fatalf("%s of %v with strides %v, %v: element %d is %v, want %v", name, y, y.Shape().Strides, mode, i, got, want)
					}
				}
				require(t, device.Copy(y, original))
			}
			updates("Scale", func(x, _ float64) float64 { return 2 * x }, batch.Scale(2, x, y, mode))
			updates("Axpy", func(x, y float64) float64 { return y - 3*x }, batch.Axpy(one, x, y, batch.Subtract))
			updates("Aypx", func(x, y float64) float64 { return x - y/2 }, batch.Aypx(0.5, x, y, mode, batch.Subtract))
			updates("Axpby", func(x, y float64) float64 { return 3*x - 4*y }, batch.Axpby(one, x, -4, y, mode))
			updates("Mul", func(x, y float64) float64 { return x * y }, batch.Mul(x, y, y))
			updates("DivOrZero", func(x, _ float64) float64 { return min(x*x, 1) }, batch.DivOrZero(x, x, y))
			if !slices.Equal(elements(t, parent), before) {
				t.Fatalf("%v with strides %v: a call wrote outside it", y, y.Shape().Strides)
			}
		}
	}

	cube := clone(t, q, make([]float64, 8), 2, 2, 2)
	for kind, errs := range map[error][]error{
		batch.ErrShape:   {batch.Axpy(cube.Index(0, 0).Index(0, 0), cube, cube), batch.Mul(cube.Reshape(1, 2, 4), cube, cube)},
		batch.ErrOverlap: {batch.Scale(2, cube.Transpose(), cube), batch.Sum(cube, cube.Reshape(8).Index(0, 7))},
	} {
		for _, err := range errs {
			if !errors.Is(err, kind) {
				t.Errorf("got %v, want %v", err, kind)
			}
		}
	}
}

// checkMixedCoefficients gives Axpby one plain number, and one for each vector.
func checkMixedCoefficients[B device.Backend](t *testing.T, q *device.Queue[B]) {
	value := exactValues[complex128](seeded())
	for _, s := range []size{{3, 40}, {40, 3}, {3, 700}} {
		for _, l := range []layout{packedAlong, packedAcross} {
			x, y, each := newFixture(t, q, s, l, value), newFixture(t, q, s, l, value), newNumbers(t, q, s.batch, 1, value)
			for i := range s.batch {
				for j := range s.length {
					first := 2i**x.at(i, j) + *each.at(i, 0)**y.at(i, j)
					*y.at(i, j) = *each.at(i, 0)**x.at(i, j) + 5*first
				}
			}
			require(t, batch.Axpby(2i, x.view, each.view, y.view))
			require(t, batch.Axpby(each.view, x.view, 5, y.view))
			y.verify(0, s, l)
			freeAll(x, y, each)
		}
	}
}

func TestPlainNumbersConvertAsConstantsDo(t *testing.T) {
	i32, i64, f32 := device.ViewOf([]int32{1}), device.ViewOf([]int64{1}), device.ViewOf([]float32{1})
	require(t, errors.Join(batch.Scale(1e3, i32, i32), batch.Scale(int64(1<<62+1), i64, i64), batch.Scale(0.1, f32, f32)))
	for shown, err := range map[string]error{
		"alpha is 0.5":   batch.Scale(0.5, i32, i32),
		"int32":          batch.Axpy(int64(1<<31), i32, i32),
		"1e+19":          batch.Scale(1e19, i64, i64),
		"NaN":            batch.Scale(math.NaN(), i64, i64),
		"beta is (0+1i)": batch.Axpby(1, f32, 1i, f32),
		"1e+39":          batch.Scale(1e39, f32, f32),
	} {
		if err == nil || !strings.Contains(err.Error(), shown) {
			t.Errorf("got %v, want an error showing %q", err, shown)
		}
	}
	if i32.At(0) != 1000 || i64.At(0) != 1<<62+1 || f32.At(0) != 0.1 {
		t.Errorf("got %v, %v and %v", i32.At(0), i64.At(0), f32.At(0))
	}
}

// Every mode and team must round a field's sum alike.
func TestFieldsHaveTheSameBits(t *testing.T) {
	useThreads(t, 3)
	q, err := device.Open[device.Host]()
	require(t, err)
	random, out := seeded(), device.ViewOf([]float64{0}).Index(0, 0)
	for _, extents := range fieldExtents {
		for kind := range 3 {
			x, _ := randomField(t, q, random, kind, extents)
			require(t, errors.Join(batch.Scale(math.Pi, x, x), batch.SerialDot(x, x, out)))
			want := out.At()
			same := func(how any, err error) {
				if require(t, err); out.At() != want {
					t.Errorf("%v, %v: got %v, want %v", x, how, out.At(), want)
				}
				out.Set(-1)
			}
			for _, mode := range allModes {
				same(mode, batch.Dot(x, x, out, mode))
			}
			same("TeamDot", device.TeamPolicy{League: 1}.For(func(m *device.Member) error { return batch.TeamDot(m, x, x, out) }))
		}
	}
}
