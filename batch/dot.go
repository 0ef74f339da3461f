package batch

import "github.com/mpipe-go/mpipe/device"

// Dot computes the dot product of each pair of vectors:
//
//	out[i] = Σⱼ x[i,j]·y[i,j]          NoTranspose, the default
//	out[i] = Σⱼ x[j,i]·y[j,i]          Transpose
//	out[i] = Σⱼ conj(x[i,j])·y[i,j]    ConjNoTranspose
//	out[i] = Σⱼ conj(x[j,i])·y[j,i]    ConjTranspose
//
// x and y have one shape, but need not have one layout, and out has an element
// for each vector. A rank-1 x and y are one vector. If out has rank 0, it gets
// the sum over all the elements, and x and y may have any rank from 1 up. Empty
// vectors give zero.
//
// Terms are added in blocks, and the blocks in a fixed tree. So accuracy does
// not decay with length, and the same views and options give the same bits
// whatever the number of threads.
func Dot[T Scalar, B device.Backend](x, y, out device.View[T, B], opts ...Option) error {
	return reduce(opDot, 0, &x, &y, &out, opts)
}

// Norm computes the Euclidean norm of each vector:
//
//	out[i] = √Σⱼ |x[i,j]|²
//
// Shapes and forms are as for [Dot]. It overflows or underflows only if the
// norm itself does. Complex norms have no imaginary part: out has x's type so
// that it can go on to [Div] and [Scale] without leaving the device.
func Norm[T Floating, B device.Backend](x, out device.View[T, B], opts ...Option) error {
	return reduce(opNorm, 0, &x, &x, &out, opts)
}
