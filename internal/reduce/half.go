package reduce

import (
	"math"

	"github.com/mpipe-go/mpipe/internal/half"
	"github.com/mpipe-go/mpipe/internal/mem/elem"
)

var (
	onFloat16  = halfOps(elem.Float+2, half.ToFloat16)
	onBFloat16 = halfOps(elem.BFloat+2, half.ToBFloat16)
)

// Half returns Sum, Prod, Min or Max for a floating-point number of 16 bits.
func Half(code Code, number elem.Number) *Op {
	if number == elem.BFloat+2 {
		return onBFloat16[code]
	}
	return onFloat16[code]
}

// halfOps computes in float32. That has enough bits for the result to be rounded as if
// it had been exact.
func halfOps[H interface {
	~uint16
	Float32() float32
}](number elem.Number, round func(float32) H) (ops [Max + 1]*Op) {
	define := func(code Code, identity float64, f func(a, b float32) float32) {
		op := newOp(code, names[code], round(float32(identity)), func(dst, a, b []H) {
			for i := range dst {
				dst[i] = round(f(a[i].Float32(), b[i].Float32()))
			}
		})
		op.Code, op.Number, op.Parts = code+onArrays, number, 1
		ops[code] = op
	}
	define(Sum, 0, func(a, b float32) float32 { return a + b })
	define(Prod, 1, func(a, b float32) float32 { return a * b })
	define(Min, math.Inf(1), func(a, b float32) float32 { return min(a, b) })
	define(Max, math.Inf(-1), func(a, b float32) float32 { return max(a, b) })
	return ops
}
