package main

import (
	"math"

	"github.com/mpipe-go/mpipe/kernel"
)

//go:generate go tool mpipe-gen -ptx

//mpipe:kernel
func wave(i, j int, field kernel.Array2[float64], height float64) {
	field.Set(i, j, height*math.Sin(float64(i*j)))
}

//mpipe:kernel
//mpipe:reduce sum max
func energy(i, j int, field kernel.Array2[float64]) (total, peak float64) {
	u := field.At(i, j)
	return u * u, math.Abs(u)
}

//mpipe:kernel
func normalize(i, j int, field kernel.Array2[float64], peak kernel.Array0[float64]) {
	*field.Ref(i, j) /= peak.At()
}

//mpipe:kernel
func histogram(i, j int, field kernel.Array2[float64], bins kernel.Array1[int32]) {
	bin := int((field.At(i, j) + 1) / 2 * float64(bins.Len()))
	kernel.AtomicAdd(bins.Ref(min(bin, bins.Len()-1)), 1)
}

//mpipe:kernel
//mpipe:scan sum
func cumulative(i int, bins kernel.Array1[int32]) int32 { return bins.At(i) }

//mpipe:kernel
func rowPeaks(t kernel.Team, field kernel.Array2[float64], peaks kernel.Array1[float64]) {
	row, peak := field.Index(t.LeagueRank()), math.Inf(-1)
	for j := t.TeamRank(); j < row.Len(); j += t.TeamSize() {
		peak = max(peak, row.At(j))
	}
	peak = kernel.TeamReduce(t, peak, math.Max)
	if t.TeamRank() == 0 {
		peaks.Set(t.LeagueRank(), peak)
	}
}
