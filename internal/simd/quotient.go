package simd

import "math"

// quotientGeneric sets the first n elements of out to x/y, or with orZero to 0
// where y is 0.
func quotientGeneric[T Scalar](out, x, y Vectors[T], n int, orZero bool) {
	for j := range n {
		var q T
		dividend, divisor := x.Data[j*x.Elem], y.Data[j*y.Elem]
		switch wide, isWide := any(&q).(*complex128); {
		case orZero && divisor == 0:
		case isWide:
			*wide = divide(any(dividend).(complex128), any(divisor).(complex128))
		default:
			q = dividend / divisor // Go divides complex64 in double precision, which has range to spare
		}
		out.Data[j*out.Elem] = q
	}
}

// divide is Go's x/y, except that it is also right at both ends of the range.
// The function quotient in batch/kernels/quotient.h gives the same results.
func divide(x, y complex128) complex128 {
	sx, sy := safeScale(x), safeScale(y)
	if sx == 1 && sy == 1 {
		return x / y
	}
	return scaled(scaled(x, sx)/scaled(y, sy), sy/sx)
}

// safeScale returns a power of two that makes z safe to divide, or to divide by.
// Division adds one part to a fraction of the other, which overflows if both
// are huge and loses digits if both are tiny.
func safeScale(z complex128) float64 {
	switch mean := math.Abs(real(z))/2 + math.Abs(imag(z))/2; {
	case mean < 0x1p-969:
		return 0x1p106
	case mean > math.MaxFloat64/2 && mean <= math.MaxFloat64:
		return 0.5
	}
	return 1
}

// scaled multiplies each part, since a complex product would turn Inf into NaN.
func scaled(z complex128, by float64) complex128 { return complex(real(z)*by, imag(z)*by) }
