// Package kernel has what the body of a kernel may use: arrays, atomic operations
// and teams. A kernel is an ordinary Go function, which mpipe-gen translates for the
// host's vector instructions, CUDA and OpenCL:
//
//	//go:generate go tool mpipe-gen
//
//	//mpipe:kernel
//	func scale(i int, x kernel.Array1[float64], a float64) {
//		x.Set(i, a*x.At(i))
//	}
//
// The generated function takes a queue, the indices to run, and a device.View for each
// array:
//
//	err := runScale(q, kernel.Range(x.Len()), x, 2)
//
// The indices run in any order, and many at once. docs/kernels.md describes the
// language, reductions and scans.
package kernel

import "github.com/mpipe-go/mpipe/internal/gpu/fault"

// ErrFailed is wrapped by the error of a kernel that would have panicked, as for an
// index out of range. The error names the Go line.
var ErrFailed = fault.ErrFailed

// A Box is the indices from Lo[axis] to Hi[axis]−1, on each of a kernel's axes. A nil Lo
// stands for zeros. A halo.Box can be passed as one.
type Box = struct{ Lo, Hi []int }

// Range returns the box from 0 to each of the lengths.
func Range(lengths ...int) Box { return Box{Hi: lengths} }
