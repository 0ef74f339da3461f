package window

import (
	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/internal/bind"
	"github.com/mpipe-go/mpipe/internal/bridge"
	"github.com/mpipe-go/mpipe/internal/compound"
	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/mem/elem"
	"github.com/mpipe-go/mpipe/internal/reduce"
	"github.com/mpipe-go/mpipe/internal/transport"
	"github.com/mpipe-go/mpipe/pipe"
)

// Put sets a rank's elements, from an index on, to those of src.
func (e Epoch[T]) Put[S pipe.SendBuffer[T]](src S, rank, index int) error {
	return e.do(rank, func(w *Window[T]) error {
		bind.Send[T](&w.buffer, src, bind.OneBlock)
		if err := w.prepare(rank, index, false, true); err != nil {
			return err
		}
		return w.parts[rank].put(index, w.buffer.Wire())
	})
}

// Get fills dst with a rank's elements, from an index on. A buffer that sizes itself takes all the rest.
func (e Epoch[T]) Get[R pipe.RecvBuffer[T]](dst R, rank, index int) error {
	return e.do(rank, func(w *Window[T]) error {
		b := &w.buffer
		if bind.Recv[T](b, dst, bind.OneBlock); b.Err == nil && b.Deferred() && !b.Retyped() && uint(index) <= uint(w.lengths[rank]) {
			if b.Err = b.Resize(w.lengths[rank] - index); b.Err == nil {
				b.User.Len = w.lengths[rank] - index
			}
		}
		if err := w.prepare(rank, index, false, false); err != nil {
			return err
		}
		if err := w.parts[rank].get(index, b.Wire()); err != nil {
			return err
		}
		return b.Commit(b.User.Len)
	})
}

// Accumulate sets each of a rank's elements, from an index on, to op of itself and an element of
// src. For each element that is atomic with respect to any other Accumulate, FetchAndOp or CompareAndSwap.
func (e Epoch[T]) Accumulate[S pipe.SendBuffer[T]](src S, rank, index int, op comm.Op[T]) error {
	return e.do(rank, func(w *Window[T]) error {
		bind.Send[T](&w.buffer, src, bind.OneBlock)
		if err := w.prepare(rank, index, true, true); err != nil {
			return err
		}
		return w.fold(rank, index, mem.Slice[T](w.buffer.Wire()), op, nil)
	})
}

// FetchAndOp is [Epoch.Accumulate] of one element, and returns the value that it had before.
func (e Epoch[T]) FetchAndOp(x T, rank, index int, op comm.Op[T]) (old T, err error) {
	err = e.do(rank, func(w *Window[T]) error {
		err := w.checkRange(rank, index, 1)
		if w.values[0] = x; err == nil {
			err = w.fold(rank, index, w.values[:1], op, w.values[1:])
		}
		if err == nil {
			old = w.values[1]
		}
		return err
	})
	return old, err
}

// CompareAndSwap sets an element of a rank's to x if it has the bits of expected, and returns the
// value that it had before. It is atomic as [Epoch.Accumulate] is.
func (e Epoch[T]) CompareAndSwap(expected, x T, rank, index int) (old T, err error) {
	err = e.do(rank, func(w *Window[T]) error {
		err := w.checkRange(rank, index, 1)
		if w.values = [2]T{expected, x}; err == nil {
			_, err = w.parts[rank].swap(index, w.values[:1], w.values[1:])
		}
		if err == nil {
			old = w.values[0]
		}
		return err
	})
	return old, err
}

// An access is the state of the one that a rank is making.
type access[T any] struct {
	call   compound.Call
	buffer bind.Buffer
	values [2]T
	// bytes is how many the access moves, for a trace.
	bytes int
}

// do makes one access to a rank.
func (e Epoch[T]) do(rank int, body func(*Window[T]) error) (err error) {
	w := e.window
	if w == nil {
		return badArgument("window: the access is outside an epoch: get one from Fence, Lock or LockAll")
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if _, err := w.call.Begin(); err != nil {
		return err
	}
	defer func() {
		if w.buffer.User.Elem != nil {
			w.buffer.Release()
		}
		err = w.call.End(w.bytes, err)
	}()
	w.bytes = 0
	if err := e.reach(rank); err != nil {
		return err
	}
	return body(w)
}

func (w *Window[T]) checkRange(rank, index, n int) error {
	if length := w.lengths[rank]; index < 0 || n > length-index {
		return badArgument("%d elements from index %d are outside rank %d's %d", n, index, rank, length)
	}
	w.bytes = n * elem.Of[T]().Size
	return nil
}

// prepare checks the buffer that has been bound. It stages it on the host if the access needs it to
// be plain, or if it may lie in the memory that the access reaches.
func (w *Window[T]) prepare(rank, index int, needsPlain, load bool) error {
	b := &w.buffer
	switch {
	case b.Err != nil:
		return job.Argument(b.Err)
	case b.Retyped():
		return badArgument("the buffer travels as another type: leave out views.As")
	case b.IgnoresPartition():
		return badArgument("the buffer %s", bind.IgnoredPartition)
	}
	if err := w.checkRange(rank, index, b.User.Len); err != nil {
		return err
	}
	if needsPlain && !b.User.Plain() || w.parts[rank].mayOverlap(&b.User) {
		return b.Stage(transport.OnHost, load)
	}
	return nil
}

func (w *Window[T]) fold(rank, index int, operands []T, op comm.Op[T], old []T) error {
	var resolved *reduce.Op
	if op != nil {
		resolved = bridge.Op(op())
	}
	if resolved == nil {
		return badArgument("the reduction is nil")
	}
	return w.parts[rank].fold(index, operands, resolved, old)
}

// A part is one rank's memory, as this rank reaches it. Indices have been checked.
type part[T any] interface {
	put(index int, src *mem.Region) error
	get(index int, dst *mem.Region) error
	// fold combines the operands into the elements. Unless old is nil, it gets the one element's earlier value.
	fold(index int, operands []T, op *reduce.Op, old []T) error
	// swap sets the elements to values if they are as expected, and otherwise sets expected to them.
	swap(index int, expected, values []T) (swapped bool, err error)
	// mayOverlap reports whether some memory of this rank's may be in the part.
	mayOverlap(r *mem.Region) bool

	// tryLock takes the lock for a rank, or else has that rank told when it is released.
	tryLock(rank int, exclusive bool) (bool, error)
	unlock() error
}
