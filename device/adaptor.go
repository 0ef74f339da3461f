package device

import (
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/mpipe-go/mpipe/internal/bridge"
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/mem/elem"
	"github.com/mpipe-go/mpipe/internal/mem/strided"
	"github.com/mpipe-go/mpipe/pipe"
)

// A ViewAdaptor makes a [View] a buffer. Get one from views.Kokkos.
type ViewAdaptor struct{}

// Then starts a pipe over v. Each operation on it first waits for v's queue.
//
// A view of rank 1 can be resized, as a slice can: it shrinks and grows within
// v, and beyond that moves to new memory, which Underlying then returns. v's own
// memory is never freed for it.
func (v View[T, B]) Then(ViewAdaptor) *pipe.Buffer[T, View[T, B]] {
	b := new(viewBuffer[T, B])
	b.start(v)
	return pipe.New[T, View[T, B]](b)
}

type viewBuffer[T any, B Backend] struct{ store[T, B] }

func (b *viewBuffer[T, B]) Underlying() View[T, B] { return b.share() }

func (b *viewBuffer[T, B]) Resizable() error {
	if b.first.shape.Rank != 1 {
		return fmt.Errorf("device: view %s has rank %d, not 1: %w", b.first.String(), b.first.shape.Rank, pipe.ErrNotResizable)
	}
	return nil
}

func (b *viewBuffer[T, B]) Resize(n int) error {
	if err := b.Resizable(); err != nil {
		return err
	}
	// A pipe outlives memory that it made and that its user has freed.
	return b.resize(n, n > b.room.count() || b.room != &b.first && b.room.check() != nil)
}

// A store is the first n elements of some room, which can move to larger room.
type store[T any, B Backend] struct {
	// room is first until it moves. Neither changes, as spans point into them.
	first View[T, B]
	room  *View[T, B]
	n     int
	// private says that no view of the room is out, so that a move may free it.
	private atomic.Bool
}

func (s *store[T, B]) start(v View[T, B]) { s.first, s.room, s.n = v, &s.first, v.count() }

// elements returns a view that must not outlive the call.
func (s *store[T, B]) elements() View[T, B] {
	if s.room.shape.Rank != 1 {
		return *s.room
	}
	return s.room.Slice(0, 0, s.n)
}

// share returns a view that stays valid for as long as the user keeps it.
func (s *store[T, B]) share() View[T, B] {
	s.private.Store(false)
	return s.elements()
}

// resize sets the length, in new room if asked, and keeps no elements.
func (s *store[T, B]) resize(n int, anew bool) error {
	if anew {
		if err := s.move(n, 0); err != nil {
			return err
		}
	}
	s.n = n
	return nil
}

// move changes to new room of the given capacity, with the first keep elements.
func (s *store[T, B]) move(capacity, keep int) error {
	room, err := NewView[T](s.room.Queue(), capacity)
	if err != nil {
		return err
	}
	if keep > 0 {
		if err := Copy(room.Slice(0, 0, keep), s.room.Slice(0, 0, keep)); err != nil {
			return errors.Join(err, room.Free())
		}
	}
	old := s.room
	room.label, s.room = old.label, &room
	if s.private.Swap(true) {
		return old.Free()
	}
	return nil
}

func (s *store[T, B]) SendSpan() (pipe.Span[T], error) { return s.room.span(s.n) }
func (s *store[T, B]) RecvSpan() (pipe.Span[T], error) { return s.room.span(s.n) }

// span returns the first n elements for one operation. A strided span points at
// v's shape. The zero View is empty.
func (v *View[T, B]) span(n int) (pipe.Span[T], error) {
	r := mem.Region{Ptr: v.data, Len: n, Elem: elem.Of[T]()}
	if v.mem != nil {
		if err := v.check(); err != nil {
			return pipe.Span[T]{}, fmt.Errorf("device: %w", err)
		}
		if v.mem.queue.device != nil {
			r.Device, r.Offset = v.mem, v.offset*r.Elem.Size
		}
	}
	if !v.shape.Contiguous() {
		r.Shape = (*strided.Shape)(&v.shape)
	}
	return bridge.Span[T](r), nil
}
