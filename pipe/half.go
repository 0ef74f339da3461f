package pipe

import (
	"fmt"

	"github.com/mpipe-go/mpipe/internal/half"
)

// A Float16 is an IEEE 754 number of 16 bits, with about 3 decimal digits and a greatest
// value of 65,504. views.Convert makes buffers of them, and Sum, Prod, Min and Max reduce them.
type Float16 struct{ bits half.Float16 }

// A BFloat16 is a number of 16 bits with the range of a float32, and about 2 decimal digits.
// It serves wherever a [Float16] does.
type BFloat16 struct{ bits half.BFloat16 }

// NewFloat16 rounds x to the nearest value, and a tie to the even one.
func NewFloat16(x float64) Float16 { return Float16{half.ToFloat16(half.RoundToOdd(x))} }

// NewBFloat16 rounds x to the nearest value, and a tie to the even one.
func NewBFloat16(x float64) BFloat16 { return BFloat16{half.ToBFloat16(half.RoundToOdd(x))} }

// Float64 returns the exact value.
func (x Float16) Float64() float64 { return float64(x.bits.Float32()) }

// Float64 returns the exact value.
func (x BFloat16) Float64() float64 { return float64(x.bits.Float32()) }

// Format prints the number as a float32.
func (x Float16) Format(f fmt.State, verb rune) { formatFloat(f, verb, x.bits.Float32()) }

// Format prints the number as a float32.
func (x BFloat16) Format(f fmt.State, verb rune) { formatFloat(f, verb, x.bits.Float32()) }

func formatFloat(f fmt.State, verb rune, x float32) {
	_, _ = fmt.Fprintf(f, fmt.FormatString(f, verb), x) // a State reports its own errors
}
