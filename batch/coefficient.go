package batch

import (
	"fmt"
	"math"
	"math/cmplx"

	"github.com/mpipe-go/mpipe/device"
)

// A Coefficient is an alpha or a beta. A view of rank 1 has one for each vector. A view
// of rank 0, or a plain number, is one for all the elements.
//
// A number of any of these types is converted to T as a constant would be: it may be
// rounded to a float, but it is an error if it overflows, or loses a fraction or an
// imaginary part.
type Coefficient[T Scalar, B device.Backend] interface {
	device.View[T, B] | Scalar | int
}

// A coefficient is a number if its view is nil.
type coefficient[T Scalar, B device.Backend] struct {
	view   *device.View[T, B]
	number T
}

// coefficientAt returns the Coefficient that arg points at.
func coefficientAt[T Scalar, B device.Backend](o op, r role, arg any) (c coefficient[T, B], err error) {
	var z complex128
	var whole int64
	isWhole := false
	switch a := arg.(type) {
	case *device.View[T, B]:
		c.view = a
		return c, nil
	case *T:
		c.number = *a
		return c, nil
	case *int:
		whole, isWhole = int64(*a), true
	case *int32:
		whole, isWhole = int64(*a), true
	case *int64:
		whole, isWhole = *a, true
	case *float32:
		z = complex(float64(*a), 0)
	case *float64:
		z = complex(*a, 0)
	case *complex64:
		z = complex128(*a)
	case *complex128:
		z = *a
	}
	if isWhole {
		z = complex(float64(whole), 0)
	} else if re := real(z); imag(z) == 0 && re == math.Trunc(re) && re >= math.MinInt64 && re < -math.MinInt64 {
		whole, isWhole = int64(re), true
	}
	if convert(&c.number, z, whole, isWhole) {
		return c, nil
	}
	shown := fmt.Sprint(z)
	if imag(z) == 0 {
		shown = fmt.Sprint(real(z))
	}
	return c, fmt.Errorf("batch: %v: %v is %s, which does not convert to the views' %T", o, r, shown, *new(T))
}

// convert sets *to to z, which is also whole if isWhole, and reports whether it fits.
func convert[T Scalar](to *T, z complex128, whole int64, isWhole bool) bool {
	fitsSingle := cmplx.IsInf(z) || !cmplx.IsInf(complex128(complex64(z)))
	switch to := any(to).(type) {
	case *int32:
		*to = int32(whole)
		return isWhole && int64(*to) == whole
	case *int64:
		*to = whole
		return isWhole
	case *float32:
		*to = float32(real(z))
		return imag(z) == 0 && fitsSingle
	case *float64:
		*to = real(z)
		return imag(z) == 0
	case *complex64:
		*to = complex64(z)
		return fitsSingle
	case *complex128:
		*to = z
	}
	return true
}
