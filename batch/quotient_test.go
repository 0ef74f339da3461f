package batch_test

import (
	"math"
	"math/big"
	"math/cmplx"
	"testing"

	"github.com/mpipe-go/mpipe/batch"
	"github.com/mpipe-go/mpipe/device"
)

// quotients divides every value by every value. Element i of q is x[i]/y[i].
func quotients[T batch.Floating, B device.Backend](t *testing.T, queue *device.Queue[B], parts []float64) (x, y, q []T) {
	var values []T
	for _, re := range parts {
		for _, im := range parts {
			values = append(values, number[T](re, im, 0))
		}
	}
	for _, dividend := range values {
		for _, divisor := range values {
			x, y = append(x, dividend), append(y, divisor)
		}
	}
	xs, err := device.Clone(queue, device.ViewOf(x))
	require(t, err)
	ys, err := device.Clone(queue, device.ViewOf(y))
	require(t, err)
	require(t, batch.Div(xs, ys, xs))
	q, err = xs.ToSlice()
	require(t, err)
	require(t, xs.Free())
	require(t, ys.Free())
	return x, y, q
}

// floatRange returns the least and the greatest positive values of T's parts.
func floatRange[T batch.Floating]() (least, greatest float64) {
	if epsilon[T]() == 0x1p-23 {
		return math.SmallestNonzeroFloat32, math.MaxFloat32
	}
	return math.SmallestNonzeroFloat64, math.MaxFloat64
}

// exactQuotient is the textbook formula, in floats that cannot overflow.
func exactQuotient(x, y complex128) complex128 {
	sum := func(a, b, c, d float64) *big.Float {
		first := new(big.Float).SetPrec(200).Mul(big.NewFloat(a), big.NewFloat(b))
		return first.Add(first, new(big.Float).SetPrec(200).Mul(big.NewFloat(c), big.NewFloat(d)))
	}
	a, b, c, d := real(x), imag(x), real(y), imag(y)
	re, _ := new(big.Float).Quo(sum(a, c, b, d), sum(c, c, d, d)).Float64()
	im, _ := new(big.Float).Quo(sum(b, c, -a, d), sum(c, c, d, d)).Float64()
	return complex(re, im)
}

func checkExtremeQuotients[T complex64 | complex128, B device.Backend](t *testing.T, queue *device.Queue[B]) {
	least, m := floatRange[T]()
	x, y, q := quotients[T](t, queue, []float64{0, least, -3 * least, 7 * least, 0.75, -1, m / 4, -m / 2, m})
	for i := range q {
		if y[i] == 0 {
			continue
		}
		got, want := toComplex(q[i]), exactQuotient(toComplex(x[i]), toComplex(y[i]))
		size := max(math.Abs(real(want)), math.Abs(imag(want)))
		switch {
		case x[i] == number[T](m/4, m/4, 0) && y[i] == number[T](m, m, 0) && got != 0.25:
		case cmplx.IsInf(got) && size >= (1-4*epsilon[T]())*m:
			continue // it overflows, or is within rounding of that
		case cmplx.Abs(got-want) <= 4*epsilon[T]()*size+2*least && !math.IsInf(size, 0):
			continue
		}
		t.Fatalf("%v / %v is %v, want %v", x[i], y[i], got, want)
	}
}

// sameClass reports whether both numbers are NaN, or the same zero or infinity,
// or finite and within rounding of each other.
func sameClass(got, want, tolerance float64) bool {
	if want == 0 || math.IsInf(want, 0) {
		return math.Float64bits(got) == math.Float64bits(want)
	}
	return math.IsNaN(got) && math.IsNaN(want) || math.Abs(got-want) <= tolerance*math.Abs(want)
}

// checkSpecialQuotients compares with Go's operator where no operand is extreme,
// and with the host everywhere.
func checkSpecialQuotients[T complex64 | complex128, B device.Backend](t *testing.T, queue *device.Queue[B]) {
	compare := func(x, y, got, want T) {
		g, w := toComplex(got), toComplex(want)
		if !sameClass(real(g), real(w), 4*epsilon[T]()) || !sameClass(imag(g), imag(w), 4*epsilon[T]()) {
			t.Fatalf("%v / %v is %v, want %v", x, y, got, want)
		}
	}
	parts := []float64{0, math.Copysign(0, -1), 1, -2, math.Inf(1), math.Inf(-1), math.NaN()}
	x, y, q := quotients[T](t, queue, parts)
	for i := range q {
		compare(x[i], y[i], q[i], x[i]/y[i])
	}

	host, err := device.Open[device.Host]()
	require(t, err)
	defer func() { require(t, host.Close()) }()
	least, m := floatRange[T]()
	parts = append(parts, least, m, -m)
	x, y, q = quotients[T](t, queue, parts)
	_, _, onHost := quotients[T](t, host, parts)
	for i := range q {
		compare(x[i], y[i], q[i], onHost[i])
	}
}
