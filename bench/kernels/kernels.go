package main

import "github.com/mpipe-go/mpipe/kernel"

//go:generate go tool mpipe-gen

type vector = kernel.Array1[float64]

// mix scrambles an index. The peers have the same function, and so the same inputs.
func mix(i int) int { return int(uint64(i+1) * 0x9e3779b97f4a7c15 >> 33) }

//mpipe:kernel
func fill(i int, x vector, first int) { x.Set(i, float64(mix(first+i)%1024)/1024) }

// fillMatrix makes rows of 5 to 13 entries, whose columns are within 1,000 of the diagonal.
//
//mpipe:kernel
func fillMatrix(row int, starts kernel.Array1[int], cols kernel.Array1[int32]) {
	start := func(row int) int { return 9*row + row%5 }
	starts.Set(row+1, start(row+1))
	for j := start(row); j < start(row+1); j++ {
		cols.Set(j, int32((row+mix(j)%1000)%(starts.Len()-1)))
	}
}

//mpipe:kernel
func triad(i int, a, b, c vector, scale float64) { a.Set(i, b.At(i)+scale*c.At(i)) }

//mpipe:kernel
func stencil(i, j, k int, next, now kernel.Array3[float64], weights [4]float64) {
	sum := 0.0
	for a := -1; a <= 1; a++ {
		for b := -1; b <= 1; b++ {
			for c := -1; c <= 1; c++ {
				sum += weights[a*a+b*b+c*c] * now.At(i+a, j+b, k+c)
			}
		}
	}
	next.Set(i, j, k, sum)
}

//mpipe:kernel
func sparse(row int, y, x, values vector, starts kernel.Array1[int], cols kernel.Array1[int32]) {
	sum := 0.0
	for j, end := starts.At(row), starts.At(row+1); j < end; j++ {
		sum += values.At(j) * x.At(int(cols.At(j)))
	}
	y.Set(row, sum)
}

//mpipe:kernel
func histogram(i int, counts kernel.Array1[int32], x vector) {
	kernel.AtomicAdd(counts.Ref(int(x.At(i)*float64(counts.Len()))), 1)
}

//mpipe:kernel
//mpipe:reduce sum
func dot(i int, x, y vector) float64 { return x.At(i) * y.At(i) }

//mpipe:kernel
//mpipe:reduce sum
func checksum[T int32 | float64](i int, x kernel.Array1[T]) float64 {
	return float64(x.At(i)) * float64(1+i%7)
}
