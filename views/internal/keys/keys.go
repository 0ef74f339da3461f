// Package keys has the kernels that package views runs on lists of integers.
package keys

import "github.com/mpipe-go/mpipe/kernel"

//go:generate go tool mpipe-gen -ptx

// Bounds gives the least and the greatest key.
//
//mpipe:kernel
//mpipe:reduce min max
func Bounds(i int, keys kernel.Array1[int]) (least, greatest int) { return keys.At(i), keys.At(i) }

// Starts sets starts[i] to the number of sorted keys that are less than first + i.
//
//mpipe:kernel
func Starts(i int, starts, sorted kernel.Array1[int], first int) {
	lo, hi := 0, sorted.Len()
	for lo < hi {
		if middle := (lo + hi) / 2; sorted.At(middle) < first+i {
			lo = middle + 1
		} else {
			hi = middle
		}
	}
	starts.Set(i, lo)
}
