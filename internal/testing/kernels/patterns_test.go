package kernels

import (
	"cmp"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/kernel"
	"github.com/mpipe-go/mpipe/kernel/arrays"
)

func (s suite[B]) SeveralResults(t *testing.T) {
	type results struct {
		total, least, greatest float64
		positive               bool
		moments                [3]float64
	}
	for _, n := range [][]int{{0, 5}, {1, 1}, {3, 13}, {301, 77}, {2, 30_001}} {
		// Sums of these are exact in any order.
		data := tabulate(n[0]*n[1], func(e int) float64 { return float64(1 + e*e%1013 - e/20_000*500) })
		want := results{least: math.Inf(1), greatest: math.Inf(-1), positive: true}
		for e, x := range data {
			m := want.moments
			want = results{want.total + x, min(want.least, x), max(want.greatest, x), want.positive && x > 0, [3]float64{m[0] + 1, m[1] + x*float64(e/n[1]), m[2] + x*float64(e%n[1])}}
		}
		for _, x := range layouts(s.q, data, n...) {
			var got results
			var err error
			got.total, got.least, got.greatest, got.positive, got.moments, err = runStatistics(s.q, kernel.Range(n...), x)
			if check(t, err); got != want {
				t.Errorf("%v: got %v, want %v", x, got, want)
			}
		}
		three, positive, moments := must(device.NewView[float64](s.q, 3)), must(device.NewView[bool](s.q)), must(device.NewView[[3]float64](s.q, 2))
		check(t, runStatisticsInto(s.q, kernel.Range(n...), upload(s.q, data, n...), three.Index(0, 2), three.Index(0, 0), three.Slice(0, 1, 2), positive, moments.Index(0, 1)))
		wantView(t, three, []float64{want.least, want.greatest, want.total})
		wantView(t, positive, []bool{want.positive})
		wantView(t, moments, [][3]float64{{}, want.moments})
	}
}

func (s suite[B]) NaNWinsAReduction(t *testing.T) {
	data := make([]float64, 1000)
	data[617] = math.NaN()
	_, least, greatest, _, _, err := runStatistics(s.q, kernel.Range(1, 1000), upload(s.q, data, 1, 1000))
	if check(t, err); !math.IsNaN(least) || !math.IsNaN(greatest) {
		t.Errorf("got %v and %v", least, greatest)
	}
}

func (s suite[B]) SmallNumbers(t *testing.T) {
	product, parity, some, least, greatest, err := runSmallNumbers(s.q, kernel.Range(3), upload(s.q, []int8{-3, -128, -9}))
	if check(t, err); product != -1i || parity != 0xfffd^0xff80^0xfff7 || some || least != 128 || greatest != -3 {
		t.Errorf("got %v %#x %v %v %v", product, parity, some, least, greatest)
	}
}

func (s suite[B]) UsersOperation(t *testing.T) {
	for _, n := range [][]int{{2, 0, 2}, {1, 1, 3}, {40, 50, 61}} {
		// All are above the zero value, which must not take part.
		data, want := tabulate(n[0]*n[1]*n[2], func(e int) float32 { return float32(5 + (e+77)*(e+77)%4099) }), located{}
		if len(data) > 0 {
			want = located{slices.Min(data), slices.Index(data, slices.Min(data))}
		}
		for _, x := range layouts(s.q, data, n...) {
			got, count, err := runLowest(s.q, kernel.Range(n...), x)
			if check(t, err); got != want || count != len(data) {
				t.Errorf("%v: got %v of %d, want %v", x, got, count, want)
			}
		}
	}
}

func (s suite[B]) SameBitsOnEveryRun(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	data, exact := tabulate(300_007, func(int) float32 { return r.Float32() }), 0.0
	for _, x := range data {
		exact += float64(x) * float64(x)
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	room, prefixes, box := must(device.NewView[float32](s.q, len(data)+8)), must(device.NewView[float32](s.q, len(data))), kernel.Range(len(data))
	var firstSum float32
	var firstPrefixes []float32
	for run := range 4 {
		runtime.GOMAXPROCS(1 + run)
		x := room.Slice(0, run, run+len(data))
		check(t, cmp.Or(device.Copy(x, device.ViewOf(data)), runRunningSum(s.q, box, x, prefixes)))
		sum := must(runSquares(s.q, box, x))
		if run == 0 {
			firstSum, firstPrefixes = sum, must(prefixes.ToSlice())
		}
		if wantView(t, prefixes, firstPrefixes); sum != firstSum || math.Abs(float64(sum)/exact-1) > 1e-5 {
			t.Errorf("run %d gives %v, and the first %v; want about %v", run, sum, firstSum, exact)
		}
	}
}

func (s suite[B]) AResultFeedsTheNextKernel(t *testing.T) {
	x, total := upload(s.q, []float64{2, 2, 2, 2}), must(device.NewView[float64](s.q))
	check(t, cmp.Or(runSquaresInto(s.q, kernel.Range(4), x, total), runDivideBy(s.q, kernel.Range(4), x, total)))
	wantView(t, x, []float64{0.125, 0.125, 0.125, 0.125})
}

func (s suite[B]) ScanKeepsTheOrder(t *testing.T) {
	lengths := []int{2, 3, 11, 2050, 100_003}
	if s.q.Info().GPU {
		lengths = append(lengths, 5_000_011)
	}
	for _, n := range lengths {
		data, want, sofar := tabulate(n, func(i int) uint32 { return uint32(i * i) }), make([]line, n), line{1, 0}
		for i := 2; i < n; i++ {
			sofar = then(sofar, line{data[i] | 1, uint32(i)})
			want[i] = sofar
		}
		for _, out := range layouts(s.q, make([]line, n), n)[1:] {
			check(t, runCompose(s.q, kernel.Box{Lo: []int{2}, Hi: []int{n}}, upload(s.q, data), out))
			wantView(t, out, want)
		}
	}
}

func testAtomics[T int32 | uint64 | float32 | float64, B device.Backend](t *testing.T, q *device.Queue[B]) {
	const n = 20_000
	want := tabulate(7, func(int) bin[T] { return bin[T]{least: 1000} })
	bins, tickets := upload(q, want), must(device.NewView[T](q, n))
	check(t, runAtomics(q, kernel.Range(n), bins, tickets, must(device.NewView[T](q))))
	for i := range n {
		b, x := want[i%7], T(i*37%101)
		want[i%7] = bin[T]{b.sum + x, min(b.least, x+3), max(b.greatest, x), b.swaps + 1}
	}
	wantView(t, bins, want)
	if got := slices.Sorted(slices.Values(must(tickets.ToSlice()))); !slices.Equal(got, tabulate(n, func(i int) T { return T(i) })) {
		t.Errorf("the old values of a %T counter are not 0 to %d, once each", T(0), n-1)
	}
}

func (s suite[B]) Atomics(t *testing.T) {
	testAtomics[int32](t, s.q)
	testAtomics[uint64](t, s.q)
	testAtomics[float32](t, s.q)
	testAtomics[float64](t, s.q)
}

// teamSizes has few sizes where each costs a compilation.
func (s suite[B]) teamSizes() []int {
	if info := s.q.Info(); device.IsHost[B]() || info.GPU {
		return []int{0, 1, 5, 70}
	}
	return []int{70}
}

func (s suite[B]) ScratchAndBarriers(t *testing.T) {
	const rows, n = 9, 299
	for _, size := range s.teamSizes() {
		x := upload(s.q, tabulate(rows*n, func(e int) int32 { return int32(e) }), rows, n)
		odd, members := must(device.NewView[int32](s.q, rows)), must(device.NewView[int32](s.q, rows))
		check(t, runReverseRows(s.q, kernel.Teams{League: rows, Size: size}, x, odd, members))
		wantView(t, x, tabulate(rows*n, func(e int) int32 { return int32(e/n*n + n - 1 - e%n) }))
		wantView(t, odd, tabulate(rows, func(i int) int32 { return int32(n/2 + i%2) }))
		if size > 0 {
			wantView(t, members, tabulate(rows, func(int) int32 { return int32(1000*rows + size) }))
		}
	}
}

func (s suite[B]) Dots(t *testing.T) {
	const league, rows, columns = 2, 5, 300
	x := tabulate(league*rows*columns, func(e int) complex128 { return complex(float64(e%11), float64(e%7)) })
	y := tabulate(len(x), func(e int) complex128 { return complex(float64(e%5), -float64(e%13)) })
	for form := range kernel.ConjTranspose + 1 {
		vectors, vector := rows, func(e int) int { return e / columns }
		if form == kernel.Transpose || form == kernel.ConjTranspose {
			vectors, vector = columns, func(e int) int { return e/columns/rows*columns + e%columns }
		}
		want := make([]complex128, league*vectors)
		for e, a := range x {
			if form >= kernel.ConjNoTranspose {
				a = cmplx.Conj(a)
			}
			want[vector(e)] += a * y[e]
		}
		for _, size := range s.teamSizes() {
			if device.IsHost[B]() && size > 5 && vectors > rows {
				continue // thousands of barriers among that many goroutines take seconds
			}
			out := must(device.NewView[complex128](s.q, 3, league, vectors))
			check(t, runDots(s.q, kernel.Teams{League: league, Size: size}, upload(s.q, x, league, rows, columns), layouts(s.q, y, league, rows, columns)[1], out, form))
			wantView(t, out, slices.Repeat(want, 3))
		}
	}
}

func testCompact[T comparable, B device.Backend](t *testing.T, q *device.Queue[B], n int, of func(int) T) {
	keep := tabulate(n, func(i int) bool { return i*i%7 < 2 })
	var want []T
	for i, kept := range keep {
		if kept {
			want = append(want, of(i))
		}
	}
	dst := layouts(q, make([]T, len(want)+1), len(want)+1)[2]
	if kept := must(arrays.Compact(dst, layouts(q, tabulate(n, of), n)[2], upload(q, keep))); kept != len(want) {
		t.Errorf("%d of %d are kept, want %d", kept, n, len(want))
	}
	wantView(t, dst, append(want, *new(T)))
}

func (s suite[B]) Compact(t *testing.T) {
	for _, n := range []int{0, 1, 30_001} {
		testCompact(t, s.q, n, func(i int) [2]float64 { return [2]float64{float64(i), 1} })
		testCompact(t, s.q, n, func(i int) [3]uint16 { return [3]uint16{uint16(i), 2, 3} })
	}
	src, dst, keep := upload(s.q, []int{1, 2, 3}), upload(s.q, []int{9, 9}), upload(s.q, []bool{true, true, true})
	for text, args := range map[string][2]device.View[int, B]{"3 elements are kept": {dst, src}, "overlaps": {src, src}, "keep is": {src, dst}} {
		_, err := arrays.Compact(args[0], args[1], keep)
		wantErr(t, err, text)
	}
	wantView(t, dst, []int{9, 9})
}

func testSort[K arrays.Key, B device.Backend](t *testing.T, q *device.Queue[B], keys []K) {
	order := tabulate(len(keys), func(i int) int32 { return int32(i) })
	k, values := layouts(q, keys, len(keys))[2], upload(q, order)
	check(t, arrays.SortByKey(k, values))
	slices.SortStableFunc(order, func(i, j int32) int { return cmp.Compare(keys[i], keys[j]) })
	wantView(t, values, order)
	wantViewFunc(t, k, tabulate(len(keys), func(i int) K { return keys[order[i]] }), func(a, b K) bool { return cmp.Compare(a, b) == 0 })
}

func (s suite[B]) SortByKey(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for _, n := range []int{0, 1, 2, 257, 10_007} {
		testSort(t, s.q, tabulate(n, func(int) int32 { return r.Int32N(200) - 100 }))
		testSort(t, s.q, tabulate(n, func(int) uint64 { return r.Uint64() }))
		special := []float64{math.NaN(), math.Inf(1), math.Inf(-1), 0, math.Copysign(0, -1), -1e-320}
		testSort(t, s.q, tabulate(n, func(int) float64 { return append(special, r.NormFloat64())[min(r.IntN(30), len(special))] }))
	}
	testSort(t, s.q, []int32{4, 4, 4})
	wantErr(t, arrays.SortByKey(upload(s.q, []int32{2, 1}), upload(s.q, []int8{1})), "values is [1]int8")
}
