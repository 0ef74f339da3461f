package batch

import "github.com/mpipe-go/mpipe/device"

// Scale multiplies each vector by its own coefficient:
//
//	out[i,j] = alpha[i]·x[i,j]    NoTranspose, the default
//	out[j,i] = alpha[i]·x[j,i]    Transpose
//
// out may be x, and a rank-1 x is one vector. If alpha is a plain number or a view
// of rank 0, it multiplies every element, and x may have any rank.
func Scale[T Scalar, B device.Backend, A Coefficient[T, B]](alpha A, x, out device.View[T, B], opts ...Option) error {
	return scaled(opScale, &alpha, nil, &x, nil, &out, opts)
}

// Axpy adds a multiple of each vector of x to that of y, or with [Subtract]
// takes it away. Shapes and forms are as for [Scale].
//
//	y[i,j] = alpha[i]·x[i,j] + y[i,j]
func Axpy[T Scalar, B device.Backend, A Coefficient[T, B]](alpha A, x, y device.View[T, B], opts ...Option) error {
	return scaled(opAxpy, &alpha, nil, &x, &y, &y, opts)
}

// Aypx is like [Axpy], but scales y, as the update of a search direction does.
//
//	y[i,j] = alpha[i]·y[i,j] + x[i,j]
func Aypx[T Scalar, B device.Backend, A Coefficient[T, B]](alpha A, x, y device.View[T, B], opts ...Option) error {
	return scaled(opAypx, &alpha, nil, &x, &y, &y, opts)
}

// Axpby is like [Axpy], but scales both. A beta of zero does not hide a NaN in y.
//
//	y[i,j] = alpha[i]·x[i,j] + beta[i]·y[i,j]
func Axpby[T Scalar, B device.Backend, A, C Coefficient[T, B]](alpha A, x device.View[T, B], beta C, y device.View[T, B], opts ...Option) error {
	return scaled(opAxpby, &alpha, &beta, &x, &y, &y, opts)
}

// Mul sets out to x·y, element by element. The views have one shape, of any
// rank, and out may be x or y.
func Mul[T Scalar, B device.Backend](x, y, out device.View[T, B]) error {
	return update(opMul, coefficient[T, B]{}, &x, coefficient[T, B]{}, &y, &out, nil)
}

// Div sets out to x/y, element by element. Shapes are as for [Mul].
//
// Infinities, NaNs and zero divisors give what Go's operator gives, on every
// backend. Unlike that operator, a complex quotient stays accurate when an
// operand's parts are both near the largest float, or both near the smallest.
func Div[T Floating, B device.Backend](x, y, out device.View[T, B]) error {
	return update(opDiv, coefficient[T, B]{}, &x, coefficient[T, B]{}, &y, &out, nil)
}

// DivOrZero is like [Div], but gives zero wherever y is zero. A solver that
// finds its step lengths this way leaves alone the systems that it has solved
// exactly, where 0/0 would fill them with NaN.
func DivOrZero[T Floating, B device.Backend](x, y, out device.View[T, B]) error {
	return update(opDivOrZero, coefficient[T, B]{}, &x, coefficient[T, B]{}, &y, &out, nil)
}
