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

// Then starts a pipe over v. Each operation on it first waits for the work
// queued on v's memory.
//
// A view of rank 1 can be resized, as a slice can: it shrinks and grows within
// v, and beyond that moves to new memory, which Underlying then returns. v's own
// memory is never freed for it.
func (v View[T, B]) Then(ViewAdaptor) *pipe.Buffer[T, View[T, B]] {
	b := new(viewBuffer[T, B])
	b.start(v)
	v.mem.notePiped()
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
	// If the user has freed memory that the pipe allocated, the pipe allocates again.
	return b.resize(n, n > b.backing.count() || b.backing != &b.first && b.backing.check() != nil)
}

// A store is like a slice: the first n elements of a backing view, which is
// replaced by a larger one when it is too small.
type store[T any, B Backend] struct {
	// backing points at first until the store moves. The views are never changed,
	// since spans in flight point at their shapes.
	first   View[T, B]
	backing *View[T, B]
	n       int
	// private says that the user has no view of backing, so that a move may free it.
	private atomic.Bool
}

func (s *store[T, B]) start(v View[T, B]) { s.first, s.backing, s.n = v, &s.first, v.count() }

// elements returns a view that must not outlive the call.
func (s *store[T, B]) elements() View[T, B] {
	if s.backing.shape.Rank != 1 {
		return *s.backing
	}
	return s.backing.Slice(0, 0, s.n)
}

// share returns a view that stays valid for as long as the user keeps it.
func (s *store[T, B]) share() View[T, B] {
	s.private.Store(false)
	return s.elements()
}

// resize sets the length, in new memory if anew is set. The elements are then unspecified.
func (s *store[T, B]) resize(n int, anew bool) error {
	if anew {
		if err := s.move(n, 0); err != nil {
			return err
		}
	}
	s.n = n
	return nil
}

// move allocates a new backing view, and copies the first keep elements to it.
func (s *store[T, B]) move(capacity, keep int) error {
	larger, err := NewView[T](s.backing.Queue(), capacity)
	if err != nil {
		return err
	}
	if keep > 0 {
		if err := Copy(larger.Slice(0, 0, keep), s.backing.Slice(0, 0, keep)); err != nil {
			return errors.Join(err, larger.Free())
		}
	}
	old := s.backing
	larger.label, s.backing = old.label, &larger
	if s.private.Swap(true) {
		return old.Free()
	}
	return nil
}

func (s *store[T, B]) SendSpan() (pipe.Span[T], error) { return s.backing.span(s.n) }
func (s *store[T, B]) RecvSpan() (pipe.Span[T], error) { return s.backing.span(s.n) }

// span returns the first n elements for one operation. A strided span points at
// v's shape. The zero View is empty.
func (v *View[T, B]) span(n int) (pipe.Span[T], error) {
	r := mem.Region{Elem: elem.Of[T]()}
	if err := v.locate(&r, n); err != nil {
		return pipe.Span[T]{}, err
	}
	return bridge.Span[T](r), nil
}

// Locate implements answers.Locator.
func (s *store[T, B]) Locate(r *mem.Region, _ bool) error { return s.backing.locate(r, s.n) }

// locate is span into a region that is zero but for its Elem.
func (v *View[T, B]) locate(r *mem.Region, n int) error {
	if v.mem != nil {
		if err := v.check(); err != nil {
			return fmt.Errorf("device: %w", err)
		}
		if v.mem.queue.device != nil {
			v.mem.notePiped()
			r.Device, r.Offset = v.mem, v.offset*r.Elem.Size
		}
	}
	if !v.shape.Contiguous() {
		r.Shape = (*strided.Shape)(&v.shape)
	}
	r.Ptr, r.Len = v.data, n
	return nil
}
