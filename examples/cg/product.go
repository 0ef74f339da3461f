package main

import "github.com/mpipe-go/mpipe/kernel"

//go:generate go tool mpipe-gen -ptx

// product sets an element of y to that of A·x, for a matrix A in compressed rows.
//
//mpipe:kernel
func product(row, system int, starts kernel.Array1[int], cols kernel.Array1[int32], values kernel.Array1[float64], x, y kernel.Array2[float64]) {
	sum := 0.0
	for j, end := starts.At(row), starts.At(row+1); j < end; j++ {
		sum += values.At(j) * x.At(int(cols.At(j)), system)
	}
	y.Set(row, system, sum)
}
