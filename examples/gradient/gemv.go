package main

import "github.com/mpipe-go/mpipe/kernel"

//go:generate go tool mpipe-gen -ptx

// gemv sets element i of y to that of alpha·a·x + beta·y.
//
//mpipe:kernel
func gemv(i int, alpha float64, a kernel.Array2[float64], x kernel.Array1[float64], beta float64, y kernel.Array1[float64]) {
	sum := 0.0
	for j := range x.Len() {
		sum += a.At(i, j) * x.At(j)
	}
	y.Set(i, alpha*sum+beta*y.At(i))
}
