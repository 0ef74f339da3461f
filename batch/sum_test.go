package batch_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/mpipe-go/mpipe/batch"
	"github.com/mpipe-go/mpipe/device"
)

// A unaryCase is a reduction of one operand, and the loop that it stands for.
type unaryCase[T batch.Scalar, B device.Backend] struct {
	name  string
	call  func(x, out device.View[T, B], opts ...batch.Option) error
	start T
	step  func(total, x T) T
}

func sumCase[T batch.Scalar, B device.Backend]() unaryCase[T, B] {
	return unaryCase[T, B]{"Sum", batch.Sum[T, B], 0, func(a, b T) T { return a + b }}
}

func extremeCases[T batch.Real, B device.Backend](lowest, highest T) []unaryCase[T, B] {
	return []unaryCase[T, B]{
		{"Min", batch.Min[T, B], highest, func(a, b T) T { return min(a, b) }},
		{"Max", batch.Max[T, B], lowest, func(a, b T) T { return max(a, b) }},
	}
}

// compilesSlowly says that kernels are compiled from source, a second or so each. Such
// a backend tries only some of the types.
func compilesSlowly[B device.Backend](q *device.Queue[B]) bool {
	return !device.IsHost[B]() && !q.Info().GPU
}

func checkSumsAndExtremes[B device.Backend](t *testing.T, q *device.Queue[B]) {
	inf := math.Inf(1)
	checkUnary(t, q, append(extremeCases[float64, B](-inf, inf), sumCase[float64, B]())...)
	checkUnary(t, q, extremeCases[int32, B](math.MinInt32, math.MaxInt32)...)
	checkUnary(t, q, sumCase[complex64, B]())
	checkSpecialExtremes[float64](t, q)
	if compilesSlowly(q) {
		return
	}
	checkUnary(t, q, append(extremeCases[float32, B](float32(-inf), float32(inf)), sumCase[float32, B]())...)
	checkUnary(t, q, append(extremeCases[int64, B](math.MinInt64, math.MaxInt64), sumCase[int64, B]())...)
	checkUnary(t, q, sumCase[int32, B]())
	checkUnary(t, q, sumCase[complex128, B]())
	checkSpecialExtremes[float32](t, q)
}

// checkUnary gives all the elements of a batch one sign, so that a stray zero is an
// extreme, and takes them from a range wide enough for each extreme to be rare.
func checkUnary[T batch.Scalar, B device.Backend](t *testing.T, q *device.Queue[B], cases ...unaryCase[T, B]) {
	random := seeded()
	for _, s := range testSizes(random) {
		for _, l := range []layout{packedAlong, packedAcross, paddedAlong, paddedAcross, sparseAlong, sparseAcross, {false, 3, 0}, {true, 17, 0}} {
			sign := int64(2*random.IntN(2) - 1)
			value := func() T {
				n := sign * (1 + random.Int64N(1000))
				return number[T](float64(n), float64(n%7), n<<20)
			}
			x, out := newFixture(t, q, s, l, value), newNumbers(t, q, s.batch, 1+random.IntN(2), value)
			for _, c := range cases {
				columns, conj, mode := random.IntN(2) == 0, random.IntN(2) == 0, allModes[random.IntN(len(allModes))]
				want := make([]T, s.batch)
				for i := range want {
					want[i] = c.start
					for j := range s.length {
						want[i] = c.step(want[i], *x.at(i, j))
					}
					if conj {
						want[i] = conjugate(want[i])
					}
				}
				out.expect(want)
				require(t, c.call(x.as(columns), out.view, formOf(columns, conj), mode))
				out.verify(0, c.name, s, l, columns, conj, mode)
			}
			freeAll(x, out)
		}
	}
}

// checkSpecialExtremes puts one odd value in each vector, at a different place in each.
func checkSpecialExtremes[T float32 | float64, B device.Backend](t *testing.T, q *device.Queue[B]) {
	minusZero, inf := T(math.Copysign(0, -1)), T(math.Inf(1))
	for _, pair := range [][2]T{{0, minusZero}, {minusZero, 0}, {1, T(math.NaN())}, {-inf, T(math.NaN())}, {inf, -inf}} {
		for _, n := range []int{5, 70} {
			data := make([]T, n*n)
			for k := range data {
				if data[k] = pair[0]; k/n == k%n {
					data[k] = pair[1]
				}
			}
			x, out := clone(t, q, data, n, n), clone(t, q, make([]T, n), n)
			for _, c := range extremeCases[T, B](-inf, inf) {
				for _, form := range []batch.Option{batch.NoTranspose, batch.Transpose} {
					require(t, c.call(x, out, form))
					for i, got := range elements(t, out) {
						if want := c.step(pair[0], pair[1]); fmt.Sprint(got) != fmt.Sprint(want) {
							t.Fatalf("%s of %v, %v: vector %d of %d gives %v, want %v", c.name, pair, form, i, n, got, want)
						}
					}
				}
			}
		}
	}
}

func clone[T any, B device.Backend](t *testing.T, q *device.Queue[B], data []T, extents ...int) device.View[T, B] {
	v, err := device.Clone(q, device.ViewOf(data, extents...))
	require(t, err)
	return v
}

func elements[T any, B device.Backend](t *testing.T, v device.View[T, B]) []T {
	all, err := v.ToSlice()
	require(t, err)
	return all
}
