package batch

import "github.com/mpipe-go/mpipe/device"

// Sum adds up each vector:
//
//	out[i] = Σⱼ x[i,j]
//
// Shapes, forms, modes and accuracy are as for [Dot].
func Sum[T Scalar, B device.Backend](x, out device.View[T, B], opts ...Option) error {
	return reduce(opSum, 0, &x, &x, &out, opts)
}

// Min finds the least element of each vector, as Go's min does: a NaN wins, and −0 is
// less than 0. An empty vector gives +Inf, or the largest integer. Shapes, forms and
// modes are as for [Dot].
func Min[T Real, B device.Backend](x, out device.View[T, B], opts ...Option) error {
	return reduce(opMin, 0, &x, &x, &out, opts)
}

// Max is like [Min], but finds the greatest element, as Go's max does. An empty vector
// gives −Inf, or the smallest integer.
func Max[T Real, B device.Backend](x, out device.View[T, B], opts ...Option) error {
	return reduce(opMax, 0, &x, &x, &out, opts)
}
