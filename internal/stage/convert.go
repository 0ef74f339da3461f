package stage

import (
	"fmt"
	"unsafe"

	"github.com/mpipe-go/mpipe/internal/half"
	"github.com/mpipe-go/mpipe/internal/mem/elem"
	"github.com/mpipe-go/mpipe/internal/mem/strided"
)

// NewConvert returns the step that converts between two types of number.
func NewConvert(name string, from, to *elem.Type) *Step {
	s := &Step{Kind: Convert, Name: name, In: from, Out: to}
	switch {
	case from.Parts != to.Parts:
		s.Err = fmt.Errorf("%s and %s are not both real or both complex", from.Name, to.Name)
	case from.Number == to.Number:
		s.Kind = Pass
	case from.Parts == 2:
		s.Forward, s.Backward = []Func{complexCast[complex64, complex128]()}, []Func{complexCast[complex128, complex64]()}
		if from.Size > to.Size {
			s.Forward, s.Backward = s.Backward, s.Forward
		}
	default:
		s.Forward, s.Backward = conversion(from.Number, to.Number), conversion(to.Number, from.Number)
	}
	return s
}

const float16, bfloat16, single, double = elem.Float + 2, elem.BFloat + 2, elem.Float + 4, elem.Float + 8

// conversion returns the loops between two real numbers. Those of 16 bits go by way of float32.
func conversion(from, to elem.Number) []Func {
	switch {
	case from == to:
		return nil
	case from == float16:
		return append([]Func{newFunc[float32](fromFloat16)}, conversion(single, to)...)
	case from == bfloat16:
		return append([]Func{newFunc[float32](fromBFloat16)}, conversion(single, to)...)
	case to != float16 && to != bfloat16:
		return []Func{castFrom(from, to)}
	case from != single:
		return append(append(conversion(from, double), newFunc[float32](roundToOdd)), conversion(single, to)...)
	case to == float16:
		return []Func{newFunc[half.Float16](toFloat16)}
	}
	return []Func{newFunc[half.BFloat16](toBFloat16)}
}

func complexCast[T, U complex64 | complex128]() Func {
	return each(func(x T) U { return U(x) })
}

type real interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 | float32 | float64
}

func castFrom(from, to elem.Number) Func {
	return map[elem.Number]func(elem.Number) Func{
		elem.Signed + 1: castTo[int8], elem.Signed + 2: castTo[int16], elem.Signed + 4: castTo[int32], elem.Signed + 8: castTo[int64],
		elem.Unsigned + 1: castTo[uint8], elem.Unsigned + 2: castTo[uint16], elem.Unsigned + 4: castTo[uint32], elem.Unsigned + 8: castTo[uint64],
		single: castTo[float32], double: castTo[float64],
	}[from](to)
}

func castTo[T real](to elem.Number) Func {
	return map[elem.Number]func() Func{
		elem.Signed + 1: cast[T, int8], elem.Signed + 2: cast[T, int16], elem.Signed + 4: cast[T, int32], elem.Signed + 8: cast[T, int64],
		elem.Unsigned + 1: cast[T, uint8], elem.Unsigned + 2: cast[T, uint16], elem.Unsigned + 4: cast[T, uint32], elem.Unsigned + 8: cast[T, uint64],
		single: cast[T, float32], double: cast[T, float64],
	}[to]()
}

func cast[T, U real]() Func {
	f := newFunc[U](gatherAs[T, U])
	f.scatter = scatterAs[T, U]
	return f
}

func gatherAs[T, U real](dst unsafe.Pointer, src strided.Places, n int) {
	if src.At == nil {
		out := unsafe.Slice((*U)(dst), n)
		for i, x := range unsafe.Slice((*T)(src.Base), len(out)) {
			out[i] = U(x)
		}
		return
	}
	out := unsafe.Slice((*U)(dst), len(src.At))
	for i, k := range src.At {
		out[i] = U(*(*T)(unsafe.Add(src.Base, k*src.Stride)))
	}
}

func scatterAs[T, U real](dst strided.Places, src unsafe.Pointer, adds bool) {
	in := unsafe.Slice((*T)(src), len(dst.At))
	for i, k := range dst.At {
		if p := (*U)(unsafe.Add(dst.Base, k*dst.Stride)); adds {
			*p += U(in[i])
		} else {
			*p = U(in[i])
		}
	}
}

// The loops for floats of 16 bits name their functions, so that those are inlined.

func fromFloat16(dst unsafe.Pointer, src strided.Places, n int) {
	if out := unsafe.Slice((*float32)(dst), n); src.At == nil {
		inTurn(out, unsafe.Slice((*half.Float16)(src.Base), n), half.Float16.Float32)
	} else {
		byIndex(out, src.Base, src.Stride, src.At, half.Float16.Float32)
	}
}

func fromBFloat16(dst unsafe.Pointer, src strided.Places, n int) {
	if out := unsafe.Slice((*float32)(dst), n); src.At == nil {
		inTurn(out, unsafe.Slice((*half.BFloat16)(src.Base), n), half.BFloat16.Float32)
	} else {
		byIndex(out, src.Base, src.Stride, src.At, half.BFloat16.Float32)
	}
}

func toFloat16(dst unsafe.Pointer, src strided.Places, n int) {
	if out := unsafe.Slice((*half.Float16)(dst), n); src.At == nil {
		inTurn(out, unsafe.Slice((*float32)(src.Base), n), half.ToFloat16)
	} else {
		byIndex(out, src.Base, src.Stride, src.At, half.ToFloat16)
	}
}

func toBFloat16(dst unsafe.Pointer, src strided.Places, n int) {
	if out := unsafe.Slice((*half.BFloat16)(dst), n); src.At == nil {
		inTurn(out, unsafe.Slice((*float32)(src.Base), n), half.ToBFloat16)
	} else {
		byIndex(out, src.Base, src.Stride, src.At, half.ToBFloat16)
	}
}

func roundToOdd(dst unsafe.Pointer, src strided.Places, n int) {
	if out := unsafe.Slice((*float32)(dst), n); src.At == nil {
		inTurn(out, unsafe.Slice((*float64)(src.Base), n), half.RoundToOdd)
	} else {
		byIndex(out, src.Base, src.Stride, src.At, half.RoundToOdd)
	}
}
