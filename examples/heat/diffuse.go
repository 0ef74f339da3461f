package main

import "github.com/mpipe-go/mpipe/kernel"

//go:generate go tool mpipe-gen -ptx

// diffuse sets a cell of next to a weighted mean of that of now and its six neighbours.
//
//mpipe:kernel
func diffuse(i, j, k int, next, now kernel.Array3[float64]) {
	around := now.At(i-1, j, k) + now.At(i+1, j, k) + now.At(i, j-1, k) + now.At(i, j+1, k) + now.At(i, j, k-1) + now.At(i, j, k+1)
	next.Set(i, j, k, now.At(i, j, k)/4+around/8)
}
