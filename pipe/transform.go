package pipe

import (
	"errors"
	"unsafe"

	"github.com/mpipe-go/mpipe/internal/stage"
)

// Field returns a buffer of one part of each element. field is called once, to learn which
// part that is. A receive leaves the rest of each element alone.
//
//	positions := atoms.Field(func(a *Atom) *[3]float64 { return &a.Position })
func (b *Buffer[T, C]) Field[F any](field func(*T) *F) *Buffer[F, C] {
	part := new(Buffer[F, C])
	part.extend(&b.chain, takingField(field))
	return part
}

// Field is [Buffer.Field] for a source that can only be sent.
func (s *Sender[T, C]) Field[F any](field func(*T) *F) *Sender[F, C] {
	return s.sender[F](takingField(field))
}

// Field is [Buffer.Field] for a slice.
func (s Slice[T]) Field[F any](field func(*T) *F) *Buffer[F, []T] {
	return New(&growable[T]{s}).Field(field)
}

func takingField[T, F any](field func(*T) *F) Stage {
	// Nothing lies before the allocation's first byte, so an address outside it is a large offset.
	whole, offset := new(T), ^uintptr(0)
	if field != nil {
		offset = uintptr(unsafe.Pointer(field(whole))) - uintptr(unsafe.Pointer(whole))
	}
	s := stage.NewField[T, F]("Field", int(offset))
	if size := unsafe.Sizeof(*whole); offset > size || offset+unsafe.Sizeof(*new(F)) > size {
		s.Err = errors.New("the function must return the address of a part of its argument")
	}
	return computing(s)
}

// Map returns a source of f of each element. Each operation calls f once for each element
// that it sends, on the host. views.MapKernel maps on a device.
func (c *chain[T, C]) Map[U any](f func(T) U) *Sender[U, C] {
	s := stage.NewMap("Map", f)
	s.Err = checkFunc(f == nil)
	return c.sender[U](computing(s))
}

// Map is [Buffer.Map] for a slice.
func (s Slice[T]) Map[U any](f func(T) U) *Sender[U, []T] { return New(&growable[T]{s}).Map(f) }
