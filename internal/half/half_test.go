package half

import (
	"math"
	"testing"
)

// value works a number out from its fields.
func value(bits uint16, fraction, bias int) float64 {
	exponent, x := int(bits&0x7fff)>>fraction, float64(int(bits)%(1<<fraction))
	switch {
	case exponent == 2*bias+1 && x == 0:
		x = math.Inf(1)
	case exponent == 2*bias+1:
		x = math.NaN()
	case exponent == 0:
		x = math.Ldexp(x, 1-bias-fraction)
	default:
		x = math.Ldexp(x+float64(int(1)<<fraction), exponent-bias-fraction)
	}
	return math.Copysign(x, float64(int16(bits)|1))
}

func check[H interface {
	~uint16
	Float32() float32
}](t *testing.T, round func(float32) H, fraction, bias int) {
	t.Helper()
	for i := range 1 << 16 {
		h, x := H(i), value(uint16(i), fraction, bias)
		if math.IsNaN(x) {
			if back := round(h.Float32()).Float32(); back == back || h.Float32() == h.Float32() {
				t.Fatalf("%#x is not kept a NaN", i)
			}
			continue
		}
		if math.Float64bits(float64(h.Float32())) != math.Float64bits(x) || round(RoundToOdd(x)) != h {
			t.Fatalf("%#x is %v and rounds to %#x, want %v", i, h.Float32(), uint16(round(RoundToOdd(x))), x)
		}
		if math.IsInf(x, 0) {
			continue
		}
		next := value(uint16(i+1), fraction, bias)
		if math.IsInf(next, 0) {
			next = 2*x - value(uint16(i-1), fraction, bias)
		}
		tie := (x + next) / 2
		for near, want := range map[float64]H{math.Nextafter(tie, x): h, tie: h + h%2, math.Nextafter(tie, next): h + 1} {
			if got := round(RoundToOdd(near)); got != want {
				t.Fatalf("%v rounds to %#x, want %#x", near, uint16(got), uint16(want))
			}
		}
	}
	if got := round(RoundToOdd(-1e300)).Float32(); !math.IsInf(float64(got), -1) || round(RoundToOdd(1e-300)) != 0 {
		t.Errorf("-1e300 rounds to %v, and 1e-300 to %v", got, round(RoundToOdd(1e-300)).Float32())
	}
}

func TestEveryValueAndEveryTie(t *testing.T) {
	check(t, ToFloat16, 10, 15)
	check(t, ToBFloat16, 7, 127)
}
