package bind

import (
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/mem/elem"
)

// Slices and values have no capability, no loan and no device, so binding one
// only describes its memory.

// Slice binds s, for sending or receiving.
func Slice[T any](b *Buffer, s []T) {
	mem.Describe(&b.User, s)
	b.Err = b.User.Elem.Err
}

// Growable binds a deferred receive that reuses dst's capacity, or makes a new
// slice. Until it is sized, User is that capacity.
func Growable[T any](b *Buffer, dst []T) {
	Slice(b, dst[:cap(dst)])
	b.sizer, b.deferred = sliceSizer{}, true
}

type sliceSizer struct{}

func (sliceSizer) size(b *Buffer, n int) (mem.Region, error) {
	if n > b.User.Len {
		return mem.Alloc(b.User.Elem, n), b.Err
	}
	return mem.Region{Ptr: b.User.Ptr, Len: n, Elem: b.User.Elem}, b.Err
}

// Grown returns what a growable buffer received, or dst[:0] after an error.
func Grown[T any](b *Buffer, dst []T, err error) []T {
	switch {
	case err != nil:
		return dst[:0]
	case b.User.Len <= cap(dst):
		return dst[:b.User.Len]
	}
	return mem.Slice[T](&b.User)
}

// Value binds a copy of x, which spares x a move to the heap.
func Value[T any](b *Buffer, x T) {
	t := elem.Of[T]()
	switch b.Empty(t); {
	case t.Err != nil:
		return
	case t.Size <= 8*len(b.value):
		b.User.Ptr, b.User.Len = mem.Start(b.value[:]), 1
	default:
		b.User = mem.Scratch(t, 1)
	}
	mem.Slice[T](&b.User)[0] = x
}

// ValueOf returns what a buffer of one value received, or zero after an error.
func ValueOf[T any](b *Buffer, err error) (x T) {
	if err == nil && b.User.Len == 1 {
		x = mem.Slice[T](&b.User)[0]
	}
	return x
}
