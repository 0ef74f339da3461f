package batch

import (
	"math"

	"github.com/mpipe-go/mpipe/internal/simd"
)

// The smallest normal numbers.
const (
	tiny32 = 0x1p-126
	tiny64 = 0x1p-1022
)

// roots turns the sums of squares of x's vectors, of n elements, into norms.
func roots[T Scalar](sums []T, x simd.Vectors[T], n int) {
	switch s := any(sums).(type) {
	case []float32:
		for i, sum := range s {
			s[i] = float32(root(float64(sum), tiny32, &x, i, n))
		}
	case []float64:
		for i, sum := range s {
			s[i] = root(sum, tiny64, &x, i, n)
		}
	case []complex64:
		for i, sum := range s {
			s[i] = complex(float32(root(float64(real(sum)), tiny32, &x, i, n)), 0)
		}
	case []complex128:
		for i, sum := range s {
			s[i] = complex(root(real(sum), tiny64, &x, i, n), 0)
		}
	}
}

// root returns the norm of vector i. It uses the sum of squares unless that
// overflowed or may have lost digits. A square that underflows is off by less than
// one rounding of the smallest normal number, so n of them cannot disturb a sum
// that is n times as large.
func root[T Scalar](sum, tiny float64, x *simd.Vectors[T], i, n int) float64 {
	if sum >= tiny*float64(n) && sum <= math.MaxFloat64 {
		return math.Sqrt(sum)
	}
	return scaledNorm(x.From(i, 0), n)
}

// scaledNorm returns the norm of x's first vector, scaling it by a power of two
// that brings its largest element near 1.
func scaledNorm[T Scalar](x simd.Vectors[T], n int) float64 {
	largest := 0.0
	for j := range n {
		if v := x.Data[j*x.Elem]; v != 0 {
			re, im := widen(v)
			largest = max(largest, math.Abs(re), math.Abs(im))
		}
	}
	if largest == 0 || math.IsInf(largest, 0) || math.IsNaN(largest) {
		return largest
	}
	_, exponent := math.Frexp(largest)
	const safe = 1000 // both 2¹⁰⁰⁰ and its inverse are normal
	scale := math.Ldexp(1, -max(-safe, min(exponent, safe)))
	return math.Sqrt(scaledSquares(x, n, scale)) / scale
}

func scaledSquares[T Scalar](x simd.Vectors[T], n int, scale float64) (sum float64) {
	const block = 128
	if n > block {
		return scaledSquares(x, n/2, scale) + scaledSquares(x.From(0, n/2), n-n/2, scale)
	}
	for j := range n {
		re, im := widen(x.Data[j*x.Elem])
		re, im = re*scale, im*scale
		sum += re*re + im*im
	}
	return sum
}

func widen[T Scalar](v T) (re, im float64) {
	switch v := any(v).(type) {
	case float32:
		re = float64(v)
	case float64:
		re = v
	case complex64:
		re, im = float64(real(v)), float64(imag(v))
	case complex128:
		re, im = real(v), imag(v)
	}
	return re, im
}
