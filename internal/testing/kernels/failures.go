package kernels

import (
	"math"

	"github.com/mpipe-go/mpipe/internal/testing/kernels/shapes"
	"github.com/mpipe-go/mpipe/kernel"
)

//mpipe:kernel
func affine(i int, out, x kernel.Array1[float64], step, offset, terms int) {
	for j := range terms {
		*out.Ref(i) += x.At(step*i + offset + j) // affine
	}
}

// differences returns from a nested if, at the one index for which its last line is out of range.
//
//mpipe:kernel
func differences(i int, out, x kernel.Array1[float64]) {
	if i > 0 {
		if i == x.Len()-1 {
			return
		}
		out.Set(i, x.At(i))
	}
	*out.Ref(i) -= x.At(i + 1)
}

//mpipe:kernel
func lookup(i int, out, x kernel.Array1[float64], at kernel.Array1[int32]) {
	if at.At(i) != -1 {
		out.Set(i, x.At(int(at.At(i)))) // lookup
	}
}

//mpipe:kernel
func rowSums(i int, out, x kernel.Array1[float64], starts, at kernel.Array1[int32]) {
	sum := 0.0
	for j, end := starts.At(i), starts.At(i+1); j < end; j++ {
		place := at.At(int(j))  // row
		sum += x.At(int(place)) // term
	}
	out.Set(i, sum)
}

//mpipe:kernel
func trouble(i int, out kernel.Array1[float64], which, zero int) {
	if i != 5 {
		return
	}
	switch which {
	case 0:
		out.Set(i, float64(i/zero)) // divide
	case 1:
		out.Set(i, float64(i<<(zero-1))) // shift
	case 2:
		out.Set(i, shapes.Corner(i)) // helper
	case 3:
		panic("100% `wrong` */ \"here\"") // panic
	case 4:
		out.Slice(3, zero).Set(0, 1) // slice
	}
}

// teamLookup has one member fail while the others go on to wait for it.
//
//mpipe:kernel
func teamLookup(t kernel.Team, out, x kernel.Array1[float64], bad int) {
	sum := 0.0
	if t.LeagueRank() == 1 && t.TeamRank() == t.TeamSize()-1 {
		for j := bad; sum == 0; j++ {
			sum = x.At(j) // team
		}
	}
	sum = kernel.TeamReduce(t, sum, func(a, b float64) float64 { return a + b })
	if t.TeamRank() == 0 {
		out.Set(t.LeagueRank(), sum)
	}
}

// converge would never end if its team went on after a failure.
//
//mpipe:kernel
func converge(t kernel.Team, x kernel.Array1[float64]) {
	for n := 0; kernel.TeamReduce(t, x.At(0), math.Max) > 0; n++ {
		if n == 3 && t.TeamRank() == 0 {
			panic("no convergence")
		}
	}
}

//mpipe:kernel
func wildBounds(i int, x kernel.Array1[float64], ends kernel.Array1[int]) {
	sum, end, length := 0.0, ends.At(0), ends.At(1)
	for j := range end {
		sum += x.At(j + 1)
	}
	for j := 6; j < 7+end; j++ {
		x.Set(j, sum)
		x.Slice(0, length).Set(j, 1)
	}
}
