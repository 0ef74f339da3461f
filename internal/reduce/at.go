package reduce

import (
	"unsafe"

	"github.com/mpipe-go/mpipe/internal/mem/strided"
)

// These are FoldAt for the commonest reductions, without a call for each element.

func sumAt[T anyNumber](dst strided.Places, operands unsafe.Pointer, width int) {
	for part := range width {
		base, from := unsafe.Add(dst.Base, part*sizeOf[T]()), unsafe.Add(operands, part*sizeOf[T]())
		for i, k := range dst.At {
			*(*T)(unsafe.Add(base, k*dst.Stride)) += *(*T)(unsafe.Add(from, i*width*sizeOf[T]()))
		}
	}
}

func minAt[T anyReal](dst strided.Places, operands unsafe.Pointer, width int) {
	for part := range width {
		base, from := unsafe.Add(dst.Base, part*sizeOf[T]()), unsafe.Add(operands, part*sizeOf[T]())
		for i, k := range dst.At {
			p := (*T)(unsafe.Add(base, k*dst.Stride))
			*p = min(*p, *(*T)(unsafe.Add(from, i*width*sizeOf[T]())))
		}
	}
}

func maxAt[T anyReal](dst strided.Places, operands unsafe.Pointer, width int) {
	for part := range width {
		base, from := unsafe.Add(dst.Base, part*sizeOf[T]()), unsafe.Add(operands, part*sizeOf[T]())
		for i, k := range dst.At {
			p := (*T)(unsafe.Add(base, k*dst.Stride))
			*p = max(*p, *(*T)(unsafe.Add(from, i*width*sizeOf[T]())))
		}
	}
}

func sizeOf[T any]() int { return int(unsafe.Sizeof(*new(T))) }
