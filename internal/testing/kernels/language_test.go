package kernels

import (
	"math"
	"runtime"
	"slices"
	"testing"

	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/halo"
	"github.com/mpipe-go/mpipe/internal/gen/hostcode"
	"github.com/mpipe-go/mpipe/internal/testing/kernels/shapes"
	"github.com/mpipe-go/mpipe/kernel"
)

type host = device.Queue[device.Host]

func (s suite[B]) Structs(t *testing.T) {
	all := tabulate(50, func(i int) particle {
		x := float32(i)
		return particle{alive: i%7 != 0, Ball: shapes.Ball{Radius: float64(i % 2)}, kind: int8(i * 37), velocity: shapes.Vector[float32]{x, 1, -x}, charge: complex(x, 2)}
	})
	model, v := all[3], upload(s.q, all)
	check(t, runStructs(s.q, kernel.Range(len(all)), v, model, 0.5))
	asWritten(func(q *host) error { return runStructs(q, kernel.Range(len(all)), device.ViewOf(all), model, 0.5) })
	wantView(t, v, all)
}

func (s suite[B]) Control(t *testing.T) {
	want := make([]int, 300)
	v := upload(s.q, want)
	check(t, runControl(s.q, kernel.Range(len(want)), v))
	asWritten(func(q *host) error { return runControl(q, kernel.Range(len(want)), device.ViewOf(want)) })
	wantView(t, v, want)
}

func (s suite[B]) Integers(t *testing.T) {
	x := []int64{-7, 2, 0, 1, -1, 7, 8, 31, 32, 63, 64, 65, 255, -128, 65535, math.MinInt32, math.MaxInt32, math.MinInt64, math.MaxInt64, 0x123456789abcdef}
	n := len(x)
	want := make([]int64, n*n*8)
	v := upload(s.q, want, n, n, 8)
	check(t, runIntegers(s.q, kernel.Range(n, n), upload(s.q, x), v))
	asWritten(func(q *host) error {
		return runIntegers(q, kernel.Range(n, n), device.ViewOf(x), device.ViewOf(want, n, n, 8))
	})
	wantView(t, v, want)
	wantView(t, v.Index(0, 0).Index(0, 1).Slice(0, 0, 2), []int64{-3, -1}) // −7 / 2 and −7 % 2
}

func (s suite[B]) ExactFloats(t *testing.T) {
	x := []float64{0, math.Copysign(0, -1), 1, -1, 0.1, 2.5, -3.5, 1e-310, 1e-40, 1e300, math.MaxFloat64, math.Inf(1), math.Inf(-1), math.NaN(), math.Pi, 0.49999999999999994}
	n := len(x)
	want := make([]float64, n*n*20)
	v := upload(s.q, want, n, n, 20)
	check(t, runExact(s.q, kernel.Range(n, n), upload(s.q, x), v))
	asWritten(func(q *host) error {
		return runExact(q, kernel.Range(n, n), device.ViewOf(x), device.ViewOf(want, n, n, 20))
	})
	if runtime.GOARCH != "amd64" {
		// Go's own complex quotient has fused products there.
		got := must(v.ToSlice())
		for i := 17; i < len(want); i += 20 {
			copy(want[i:i+2], got[i:])
		}
	}
	wantViewFunc(t, v, want, sameFloat)
}

func (s suite[B]) TranscendentalFunctions(t *testing.T) {
	x, want := tabulate(40, func(i int) float64 { return 0.01 + float64(i*i)/37 }), make([]float64, 40*11)
	v := upload(s.q, want, 40, 11)
	check(t, runTranscendental(s.q, kernel.Range(40), upload(s.q, x), v))
	asWritten(func(q *host) error {
		return runTranscendental(q, kernel.Range(40), device.ViewOf(x), device.ViewOf(want, 40, 11))
	})
	wantViewFunc(t, v, want, func(a, b float64) bool { return math.Abs(a-b) <= 1e-14*math.Abs(b) })
}

// testAxpy starts and ends at every place in a vector, and checks the elements round the box.
func testAxpy[T number, B device.Backend](t *testing.T, q *device.Queue[B], of func(int) T) {
	const n = 150
	x := upload(q, tabulate(n, of))
	for lo := range 18 {
		for _, hi := range []int{lo - 1, lo, lo + 1, lo + 5, 2*lo + 16, n - lo} {
			y := upload(q, tabulate(n, func(int) T { return 1 }))
			check(t, runAxpy(q, kernel.Box{Lo: []int{lo}, Hi: []int{hi}}, x, y, 3))
			wantView(t, y, tabulate(n, func(i int) T {
				if i < lo || i >= hi {
					return 1
				}
				return 3*of(i) + 3
			}))
		}
	}
}

func (s suite[B]) Generic(t *testing.T) {
	type celsius float32
	testAxpy(t, s.q, func(i int) int32 { return int32(i) })
	testAxpy(t, s.q, func(i int) float32 { return float32(i) })
	testAxpy(t, s.q, func(i int) celsius { return celsius(i) })
	testAxpy(t, s.q, func(i int) complex128 { return complex(float64(i), 1) })
}

func (s suite[B]) EachIndexRunsOnce(t *testing.T) {
	for _, n := range [][]int{{5, 4, 6, 37}, {37, 6, 4, 5}, {3, 3, 3, 3}, {9, 40, 31, 17}, {2, 70_000, 3, 3}, {300, 300, 3, 3}, {2, 2, 70_000, 3}} {
		box := halo.Box{Lo: []int{1, 0, 2, 1}, Hi: []int{n[0], n[1] - 1, n[2], n[3] - 1}}
		want := tabulate(n[0]*n[1]*n[2]*n[3], func(e int) (mark int) {
			for axis, i := range []int{e / n[3] / n[2] / n[1], e / n[3] / n[2] % n[1], e / n[3] % n[2], e % n[3]} {
				if i < box.Lo[axis] || i >= box.Hi[axis] {
					return 0
				}
				mark = 100*mark + i
			}
			return mark + 1
		})
		for _, v := range layouts(s.q, make([]int, len(want)), n...) {
			check(t, runMark(s.q, box, v))
			wantView(t, v, want)
		}
	}
}

func (s suite[B]) StencilOnAnyLayouts(t *testing.T) {
	shapes := [][]int{{7, 3, 90}, {90, 3, 7}}
	if !testing.Short() && !hostcode.AsWritten.Load() || !device.IsHost[B]() {
		shapes = append(shapes, []int{9, 300, 2101}) // large enough for blocks and streaming stores
	}
	for _, n := range shapes {
		plane := n[1] * n[2]
		data := tabulate(n[0]*plane, func(e int) float32 { return float32(e * e % 1009) })
		want := tabulate(len(data), func(e int) (sum float32) {
			if i, k := e/plane, e%n[2]; i > 0 && i < n[0]-1 && k > 0 && k < n[2]-1 {
				for near := range 9 {
					sum += data[e+(near/3-1)*plane+near%3-1]
				}
			}
			return sum
		})
		nows, nexts := []device.View[float32, B]{upload(s.q, data, n...)}, []device.View[float32, B]{must(device.NewView[float32](s.q, n...))}
		if len(data) < 1e6 {
			nows, nexts = layouts(s.q, data, n...), layouts(s.q, data, n...)
		}
		for _, now := range nows {
			for _, next := range nexts {
				check(t, next.Fill(0))
				check(t, runSmooth(s.q, kernel.Box{Lo: []int{1, 0, 1}, Hi: []int{n[0] - 1, n[1], n[2] - 1}}, next, now))
				wantView(t, next, want)
			}
		}
	}
}

func (s suite[B]) AValueOutlivesItsElement(t *testing.T) {
	x, y := upload(s.q, slices.Repeat([]float64{1}, 50)), upload(s.q, slices.Repeat([]float64{10}, 50))
	check(t, runExchange(s.q, kernel.Range(50), x, y))
	wantView(t, y, slices.Repeat([]float64{11}, 50))
}

func (s suite[B]) AnIndexThatIsNotReachedIsNoError(t *testing.T) {
	out := must(device.NewView[float64](s.q, 1))
	check(t, runFirstPositive(s.q, kernel.Range(3), out, upload(s.q, []float64{0, 1, 0})))
	wantView(t, out, []float64{-1})
}

func (s suite[B]) OrderOfEvaluation(t *testing.T) {
	want := make([]int, 9)
	v := upload(s.q, want)
	check(t, runCallsFirst(s.q, kernel.Range(9), v))
	asWritten(func(q *host) error { return runCallsFirst(q, kernel.Range(9), device.ViewOf(want)) })
	wantView(t, v, want)
}

func (s suite[B]) HeavyRows(t *testing.T) {
	for _, n := range [][]int{{3, 2001}, {200, 21}} {
		out := upload(s.q, tabulate(n[0]*n[1], func(e int) float32 { return float32(e) }), n...)
		check(t, runRepeat(s.q, kernel.Range(n...), out, 3000))
		wantView(t, out, tabulate(n[0]*n[1], func(e int) float32 { return float32(e + 3000) }))
	}
}

func (s suite[B]) ManyConstants(t *testing.T) {
	var factors [6][10]int
	for e := range 60 {
		factors[e/10][e%10] = e*e + 7
	}
	want := []int{1, 2, 3, 4, 5}
	x := upload(s.q, want)
	check(t, runManyConstants(s.q, kernel.Range(5), x, factors))
	asWritten(func(q *host) error { return runManyConstants(q, kernel.Range(5), device.ViewOf(want), factors) })
	wantView(t, x, want)
}

func (s suite[B]) IndicesPast2To31(t *testing.T) {
	const n = 22_121_216 * 256
	out, box := must(device.NewView[int](s.q)), kernel.Box{Lo: []int{n - 1000}, Hi: []int{n}}
	if s.q.Info().GPU {
		box.Lo = nil
		check(t, runLastThread(s.q, kernel.Teams{League: n / 256, Size: 256}, out))
		wantView(t, out, []int{n - 1})
		check(t, out.Fill(0))
	}
	check(t, runFarEnd(s.q, box, out, n))
	wantView(t, out, []int{n - 1})
}

func (s suite[B]) NoAllocations(t *testing.T) {
	if hostcode.AsWritten.Load() {
		t.Skip("the race detector makes pools drop what they hold")
	}
	x, total := must(device.NewView[float32](s.q, 100_000)), must(device.NewView[float32](s.q))
	allocations := testing.AllocsPerRun(20, func() {
		box := kernel.Range(x.Len())
		check(t, runAxpy(s.q, box, x, x, 0))
		check(t, runSquaresInto(s.q, box, x, total))
		check(t, runRunningSum(s.q, box, x, x))
		must(runSquares(s.q, box, x))
	})
	if allocations > 0 {
		t.Errorf("four launches make %v allocations", allocations)
	}
}
