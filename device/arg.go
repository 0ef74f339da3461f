package device

import (
	"errors"
	"reflect"
	"unsafe"

	"github.com/mpipe-go/mpipe/internal/mem/elem"
)

// An Arg is an argument of a kernel, from [Value] or [View.Arg].
type Arg struct {
	// mem is set for a view, whose offset is then words[0].
	mem   *memory
	words [2]uint64
	size  int
	rare  *rareArg
	// typ is the type of the value or of the view's elements. A workspace has none.
	typ     reflect.Type
	spacing spacing
}

type rareArg struct {
	words []uint64
	err   error
}

// Value passes x to a parameter of the same size and layout. Go's int is i64.
// It allocates only if x takes more than 16 bytes.
func Value[T any](x T) Arg {
	a := Arg{size: int(unsafe.Sizeof(x)), typ: reflect.TypeFor[T]()}
	switch t := elem.Of[T](); {
	case t.Err != nil:
		a.rare = &rareArg{err: t.Err}
	case a.size <= int(unsafe.Sizeof(a.words)):
		*(*T)(unsafe.Pointer(&a.words)) = x
	default:
		a.rare = &rareArg{words: make([]uint64, (a.size+7)/8)}
		*(*T)(unsafe.Pointer(&a.rare.words[0])) = x
	}
	return a
}

var notOnDevice = &rareArg{err: errors.New("the view is not in device memory")}

// Arg passes the view to a VIEW(T, name) of a kernel: a pointer to the
// allocation, and the 64-bit index in it of the first element. Pass the extents
// and strides that the kernel needs as values. It is an error if the view has
// gaps and no value gives their strides.
func (v View[T, B]) Arg() Arg {
	a := v.arg()
	a.spacing.read(&v.shape)
	return a
}

// StridedArg is [View.Arg] without the check of strides, for a kernel that works
// them out or reads them from memory.
func (v View[T, B]) StridedArg() Arg { return v.arg() }

func (v *View[T, B]) arg() Arg {
	a := Arg{mem: v.mem, words: [2]uint64{uint64(v.offset)}, typ: reflect.TypeFor[T]()}
	if v.mem == nil {
		a.rare = notOnDevice
	}
	return a
}

func (a *Arg) isView() bool { return a.mem != nil || a.rare == notOnDevice }

// bytes returns the memory of a value. It is valid as long as a is.
func (a *Arg) bytes() []byte {
	words := a.words[:]
	if a.rare != nil {
		words = a.rare.words
	}
	return unsafe.Slice((*byte)(unsafe.Pointer(&words[0])), a.size)
}
