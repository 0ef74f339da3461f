package kernels

import "github.com/mpipe-go/mpipe/kernel"

//mpipe:kernel
//mpipe:reduce sum min max and sum
func statistics(i, j int, x kernel.Array2[float64]) (total, least, greatest float64, positive bool, moments [3]float64) {
	v := x.At(i, j)
	return v, v, v, v > 0, [3]float64{1, v * float64(i), v * float64(j)}
}

//mpipe:kernel
//mpipe:reduce prod xor or min max
func smallNumbers(i int, x kernel.Array1[int8]) (product complex64, parity uint16, some bool, least uint8, greatest int8) {
	v := x.At(i)
	return complex(0, 1), uint16(v), v == 7, uint8(v), v
}

type located struct {
	value float32
	index int
}

func lower(a, b located) located {
	if b.value < a.value || b.value == a.value && b.index < a.index {
		return b
	}
	return a
}

//mpipe:kernel
//mpipe:reduce lower sum
func lowest(i, j, k int, x kernel.Array3[float32]) (located, int) {
	return located{x.At(i, j, k), (i*x.Extent(1)+j)*x.Extent(2) + k}, 1
}

//mpipe:kernel
//mpipe:reduce sum
func squares[T float32 | float64](i int, x kernel.Array1[T]) T { return x.At(i) * x.At(i) }

//mpipe:kernel
func divideBy(i int, x kernel.Array1[float64], by kernel.Array0[float64]) { x.Set(i, x.At(i)/by.At()) }

// A line is the function a·x + b. Composing lines does not commute.
type line struct{ a, b uint32 }

func then(f, g line) line { return line{g.a * f.a, g.a*f.b + g.b} }

//mpipe:kernel
//mpipe:scan then
func compose(i int, x kernel.Array1[uint32]) line { return line{x.At(i) | 1, uint32(i)} }

//mpipe:kernel
//mpipe:scan sum
func runningSum(i int, x kernel.Array1[float32]) float32 { return x.At(i) }

type bin[T kernel.Word] struct{ sum, least, greatest, swaps T }

//mpipe:kernel
func atomics[T int32 | uint64 | float32 | float64](i int, bins kernel.Array1[bin[T]], tickets kernel.Array1[T], counter kernel.Array0[T]) {
	b, x := bins.Ref(i%bins.Len()), T(i*37%101)
	kernel.AtomicAdd(&b.sum, x)
	kernel.AtomicMin(&b.least, x+3)
	kernel.AtomicMax(&b.greatest, x)
	for seen := T(0); !kernel.CompareAndSwap(&b.swaps, seen, seen+1); {
		seen = kernel.AtomicAdd(&b.swaps, 0)
	}
	tickets.Set(i, kernel.AtomicAdd(counter.Ref(), 1))
}

// reverseRows reverses each row by way of scratch memory, and counts its odd numbers there.
//
//mpipe:kernel
func reverseRows(t kernel.Team, x kernel.Array2[int32], odd, members kernel.Array1[int32]) {
	shared := kernel.Scratch[struct {
		row [300]int32
		odd int32
	}](t)
	row := x.Index(t.LeagueRank())
	for j := t.TeamRank(); j < row.Len(); j += t.TeamSize() {
		shared.row[j] = row.At(j)
		kernel.AtomicAdd(&shared.odd, row.At(j)&1)
	}
	t.Barrier()
	for j := t.TeamRank(); j < row.Len(); j += t.TeamSize() {
		row.Set(j, shared.row[row.Len()-1-j])
	}
	// The operation keeps its right operand, so it shows the order.
	last := kernel.TeamReduce(t, int32(t.TeamRank()), func(_, b int32) int32 { return b })
	if t.TeamRank() == 0 {
		odd.Set(t.LeagueRank(), shared.odd)
		members.Set(t.LeagueRank(), last+1+1000*int32(t.LeagueSize()))
	}
}

//mpipe:kernel
func dots(t kernel.Team, x, y kernel.Array3[complex128], out kernel.Array3[complex128], form kernel.Form) {
	i := t.LeagueRank()
	if t.TeamRank() == 0 {
		kernel.SerialDot(form, x.Index(i), y.Index(i), out.Index(0).Index(i)) // dots
	}
	kernel.TeamDot(t, form, x.Index(i), y.Index(i), out.Index(1).Index(i))
	kernel.TeamVectorDot(t, form, x.Index(i), y.Index(i), out.Index(2).Index(i))
}

//mpipe:kernel
func lastThread(t kernel.Team, out kernel.Array0[int]) {
	if t.LeagueRank() == t.LeagueSize()-1 && t.TeamRank() == t.TeamSize()-1 {
		out.Set(t.LeagueRank()*t.TeamSize() + t.TeamRank())
	}
}
