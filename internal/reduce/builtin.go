package reduce

import (
	"cmp"
	"math"
	"reflect"

	"github.com/mpipe-go/mpipe/internal/mem/elem"
)

// These mirror comm's Integer, Real, Number and Loc, which comm declares itself
// so that its documentation shows them.
type (
	anyInteger interface {
		~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~uintptr
	}
	anyReal interface {
		anyInteger | ~float32 | ~float64
	}
	anyNumber interface {
		anyReal | ~complex64 | ~complex128
	}
	loc[V anyReal] struct {
		Value V
		Index int
	}
)

func init() {
	integer[int](math.MinInt, math.MaxInt)
	integer[int8](math.MinInt8, math.MaxInt8)
	integer[int16](math.MinInt16, math.MaxInt16)
	integer[int32](math.MinInt32, math.MaxInt32)
	integer[int64](math.MinInt64, math.MaxInt64)
	integer[uint](0, math.MaxUint)
	integer[uint8](0, math.MaxUint8)
	integer[uint16](0, math.MaxUint16)
	integer[uint32](0, math.MaxUint32)
	integer[uint64](0, math.MaxUint64)
	integer[uintptr](0, ^uintptr(0))
	ordered(float32(math.Inf(-1)), float32(math.Inf(1)))
	ordered(math.Inf(-1), math.Inf(1))
	number[complex64]()
	number[complex128]()
	define(And, reflect.Bool, true, func(dst, a, b []bool) {
		for i := range dst {
			dst[i] = a[i] && b[i]
		}
	})
	define(Or, reflect.Bool, false, func(dst, a, b []bool) {
		for i := range dst {
			dst[i] = a[i] || b[i]
		}
	})
	define(Xor, reflect.Bool, false, func(dst, a, b []bool) {
		for i := range dst {
			dst[i] = a[i] != b[i]
		}
	})
	vectorize()
}

func define[T any](code Code, kind reflect.Kind, identity T, fold func(dst, a, b []T)) {
	op := newOp(code, names[code], identity, fold)
	if t := elem.Of[T](); t.Parts == 1 || code == Sum {
		op.Number, op.Parts = t.Number, t.Parts
	}
	builtin[code][kind] = op
}

func number[T anyNumber]() {
	kind := reflect.TypeFor[T]().Kind()
	define(Sum, kind, 0, func(dst, a, b []T) {
		for i := range dst {
			dst[i] = a[i] + b[i]
		}
	})
	builtin[Sum][kind].FoldAt = sumAt[T]
	define(Prod, kind, 1, func(dst, a, b []T) {
		for i := range dst {
			dst[i] = a[i] * b[i]
		}
	})
}

func ordered[T anyReal](lowest, highest T) {
	number[T]()
	kind := reflect.TypeFor[T]().Kind()
	define(Min, kind, highest, func(dst, a, b []T) {
		for i := range dst {
			dst[i] = min(a[i], b[i])
		}
	})
	define(Max, kind, lowest, func(dst, a, b []T) {
		for i := range dst {
			dst[i] = max(a[i], b[i])
		}
	})
	builtin[Min][kind].FoldAt, builtin[Max][kind].FoldAt = minAt[T], maxAt[T]
	define(MinLoc, kind, loc[T]{highest, -1}, extreme[T](-1))
	define(MaxLoc, kind, loc[T]{lowest, -1}, extreme[T](+1))
}

// extreme keeps the value that compares as sign says. NaN wins, as it does in
// min and max, and a tie goes to the lower index.
func extreme[T anyReal](sign int) func(dst, a, b []loc[T]) {
	return func(dst, a, b []loc[T]) {
		for i := range dst {
			x, y := a[i], b[i]
			better := sign * cmp.Compare(y.Value, x.Value)
			if math.IsNaN(float64(x.Value)) || math.IsNaN(float64(y.Value)) {
				better = -cmp.Compare(y.Value, x.Value)
			}
			if better > 0 || better == 0 && y.Index < x.Index {
				x = y
			}
			dst[i] = x
		}
	}
}

func integer[T anyInteger](lowest, highest T) {
	ordered(lowest, highest)
	kind := reflect.TypeFor[T]().Kind()
	define(BitAnd, kind, ^T(0), func(dst, a, b []T) {
		for i := range dst {
			dst[i] = a[i] & b[i]
		}
	})
	define(BitOr, kind, 0, func(dst, a, b []T) {
		for i := range dst {
			dst[i] = a[i] | b[i]
		}
	})
	define(BitXor, kind, 0, func(dst, a, b []T) {
		for i := range dst {
			dst[i] = a[i] ^ b[i]
		}
	})
}
