// Package half converts to and from the two floating-point formats of 16 bits. Narrowing
// rounds to the nearest value, and a tie to the even one.
package half

import "math"

// Float16 is the bits of an IEEE 754 binary16 number.
type Float16 uint16

// BFloat16 is the upper half of the bits of a float32.
type BFloat16 uint16

const infinity32 = 0x7f800000

// ToFloat16 rounds x.
func ToFloat16(x float32) Float16 {
	bits := math.Float32bits(x)
	size, h := bits&^(1<<31), uint32(0x7c00)
	switch {
	case size < 0x38800000:
		// Below 2⁻¹⁴, adding a half moves the result's bits to the low end, and rounds them.
		h = math.Float32bits(math.Float32frombits(size) + 0.5)
	case size < 0x47800000:
		h = (size - 0x38000000 + 0xfff + size>>13&1) >> 13
	case size > infinity32:
		h = 0x7e00
	}
	return Float16(h | bits>>16&0x8000)
}

// Float32 is exact.
func (h Float16) Float32() float32 {
	bits := uint32(h&0x7fff)<<13 + 0x38000000
	switch h & 0x7c00 {
	case 0:
		bits = math.Float32bits(float32(h&0x3ff) * 0x1p-24)
	case 0x7c00:
		bits |= infinity32
	}
	return math.Float32frombits(bits | uint32(h&0x8000)<<16)
}

// ToBFloat16 rounds x.
func ToBFloat16(x float32) BFloat16 {
	bits := math.Float32bits(x)
	if x != x {
		return BFloat16(bits>>16 | 0x40)
	}
	return BFloat16((bits + 0x7fff + bits>>16&1) >> 16)
}

// Float32 is exact.
func (h BFloat16) Float32() float32 { return math.Float32frombits(uint32(h) << 16) }

// RoundToOdd narrows x towards zero, and sets the last bit if that lost anything. Rounding
// the result to 16 bits gives what rounding x itself would, which float32(x) does not.
func RoundToOdd(x float64) float32 {
	nearest := float32(x)
	bits := math.Float32bits(nearest)
	if math.Abs(float64(nearest)) > math.Abs(x) {
		bits--
	}
	if float64(nearest) != x {
		bits |= 1
	}
	return math.Float32frombits(bits)
}
