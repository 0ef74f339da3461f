package stage

import (
	"unsafe"

	"github.com/mpipe-go/mpipe/internal/mem/elem"
	"github.com/mpipe-go/mpipe/internal/mem/strided"
)

// A Func is a loop on the host that computes a contiguous element from each of n others.
// It reads them where they lie, so a selection needs no loop of its own.
type Func struct {
	loop func(dst unsafe.Pointer, src strided.Places, n int)
	// size is that of a result.
	size int
	// scatter, if not nil, is loop from contiguous elements to any places, which it sets or adds to.
	scatter func(dst strided.Places, src unsafe.Pointer, adds bool)
}

func newFunc[U any](loop func(dst unsafe.Pointer, src strided.Places, n int)) Func {
	return Func{loop: loop, size: int(unsafe.Sizeof(*new(U)))}
}

// NewMap returns the step that applies f.
func NewMap[T, U any](name string, f func(T) U) *Step {
	return &Step{Kind: Map, Name: name, In: elem.Of[T](), Out: elem.Of[U](), Forward: []Func{each(f)}}
}

func each[T, U any](f func(T) U) Func {
	return newFunc[U](func(dst unsafe.Pointer, src strided.Places, n int) {
		if out := unsafe.Slice((*U)(dst), n); src.At == nil {
			inTurn(out, unsafe.Slice((*T)(src.Base), n), f)
		} else {
			byIndex(out, src.Base, src.Stride, src.At, f)
		}
	})
}

// NewField returns the step that takes the F at an offset in each T.
func NewField[T, F any](name string, offset int) *Step {
	take := each(func(x T) F { return *(*F)(unsafe.Add(unsafe.Pointer(&x), offset)) })
	return &Step{Kind: Field, Name: name, In: elem.Of[T](), Out: elem.Of[F](), Offset: offset, Forward: []Func{take}}
}

// The compiler inlines these two loops, and with them any f that it knows.

func inTurn[T, U any](dst []U, src []T, f func(T) U) {
	for i, x := range src {
		dst[i] = f(x)
	}
}

func byIndex[T, U any](dst []U, base unsafe.Pointer, stride int, at []int, f func(T) U) {
	for i, k := range at {
		dst[i] = f(*(*T)(unsafe.Add(base, k*stride)))
	}
}
