package intrinsic

import "math"

// The functions of this file are in the kernel language. mpipe-gen uses them where a
// kernel has the operator or the call that they stand for.

// Quotient is x / y. It divides by the larger part of y first, as Smith's method and
// Go's own operator do.
func Quotient(x, y complex128) complex128 {
	a, b, c, d := real(x), imag(x), real(y), imag(y)
	var re, im float64
	if math.Abs(c) >= math.Abs(d) {
		ratio := d / c
		scale := c + ratio*d
		re, im = (a+b*ratio)/scale, (b-a*ratio)/scale
	} else {
		ratio := c / d
		scale := d + ratio*c
		re, im = (a*ratio+b)/scale, (b*ratio-a)/scale
	}
	if !math.IsNaN(re) || !math.IsNaN(im) {
		return complex(re, im)
	}

	// Two NaNs may stand for an infinity or a zero.
	inf := math.Inf(1)
	switch {
	case y == 0 && (!math.IsNaN(a) || !math.IsNaN(b)):
		return complex(math.Copysign(inf, c)*a, math.Copysign(inf, c)*b)
	case (math.IsInf(a, 0) || math.IsInf(b, 0)) && finite(c) && finite(d):
		a, b = direction(a), direction(b)
		return complex(inf*(a*c+b*d), inf*(b*c-a*d))
	case (math.IsInf(c, 0) || math.IsInf(d, 0)) && finite(a) && finite(b):
		c, d = direction(c), direction(d)
		return complex(0*(a*c+b*d), 0*(b*c-a*d))
	}
	return complex(re, im)
}

func finite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }

// direction is ±1 for an infinity, and otherwise ±0.
func direction(x float64) float64 {
	if math.IsInf(x, 0) {
		return math.Copysign(1, x)
	}
	return math.Copysign(0, x)
}

// Max is math.Max, in which +Inf wins even over a NaN.
func Max(x, y float64) float64 {
	if math.IsInf(x, 1) || math.IsInf(y, 1) {
		return math.Inf(1)
	}
	return max(x, y)
}

// Min is math.Min, in which −Inf wins even over a NaN.
func Min(x, y float64) float64 { return -Max(-x, -y) }

// Sincos is math.Sincos.
func Sincos(x float64) (sin, cos float64) { return math.Sin(x), math.Cos(x) }

// Modf is math.Modf.
func Modf(x float64) (whole, fraction float64) {
	whole = math.Trunc(x)
	return whole, math.Copysign(x-whole, x)
}

// ClearWords is a member's share of [Clear], for memory of n words.
func ClearWords(t Team, p *uint64, n int) {
	for i := t.Rank; i < n; i += t.Size {
		*Add(p, i) = 0
	}
}
