package device

import (
	"fmt"

	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/pipe"
)

// A Vector is a growable array in the memory of backend B, like Thrust's
// device_vector. While one goroutine changes its length, no other may use it.
type Vector[T any, B Backend] struct{ store store[T, B] }

// NewVector returns a vector of n zeros.
func NewVector[T any, B Backend](q *Queue[B], n int) (*Vector[T, B], error) {
	return vectorIn(NewView[T](q, n))
}

// EmptyVector returns a vector with no elements, which cannot fail.
func EmptyVector[T any, B Backend](q *Queue[B]) *Vector[T, B] {
	v, _ := vectorIn(Empty[T](q), nil)
	return v
}

// VectorOf returns a vector that holds a copy of data.
func VectorOf[T any, B Backend](q *Queue[B], data []T) (*Vector[T, B], error) {
	return vectorIn(Clone(q, ViewOf(data)))
}

// VectorOver returns a vector that starts as the elements of a contiguous view,
// with no copy. If it outgrows them it moves, and leaves them allocated.
func VectorOver[T any, B Backend](view View[T, B]) (*Vector[T, B], error) {
	if err := view.check(); err != nil {
		return nil, wrap("VectorOver", err)
	}
	if !view.Contiguous() {
		return nil, fmt.Errorf("device: VectorOver: view %s is not contiguous: Clone it", view.String())
	}
	v := new(Vector[T, B])
	v.store.start(view.Reshape(view.count()))
	return v, nil
}

func vectorIn[T any, B Backend](backing View[T, B], err error) (*Vector[T, B], error) {
	if err != nil {
		return nil, err
	}
	v := new(Vector[T, B])
	v.store.backing, v.store.n = &backing, backing.count() // store.first would keep the memory alive after a move
	v.store.private.Store(true)
	return v, nil
}

// Len returns the number of elements.
func (v *Vector[T, B]) Len() int { return v.store.n }

// Cap returns the length that the vector can reach without moving.
func (v *Vector[T, B]) Cap() int { return v.store.backing.count() }

// View returns the elements with no copy. If the vector later outgrows its
// memory, the view keeps the old memory, as a slice does after append.
func (v *Vector[T, B]) View() View[T, B] { return v.store.share() }

// ToSlice returns a copy of the elements.
func (v *Vector[T, B]) ToSlice() ([]T, error) { return v.store.elements().ToSlice() }

// Reserve makes the capacity at least n.
func (v *Vector[T, B]) Reserve(n int) error {
	if err := v.store.backing.check(); err != nil || n <= v.Cap() {
		return wrap("Vector", err)
	}
	return v.store.move(n, v.store.n)
}

// grow doubles the capacity when it is short of n, if there is memory for that.
func (v *Vector[T, B]) grow(n int) error {
	if n > v.Cap() && v.Reserve(max(n, 2*v.Cap())) == nil {
		return nil
	}
	return v.Reserve(n)
}

// Resize sets the length. It keeps the first elements, and adds zeros.
func (v *Vector[T, B]) Resize(n int) error {
	if n < 0 {
		return fmt.Errorf("device: Vector: cannot resize to %d elements", n)
	}
	stale := v.Cap() >= n // new memory is zero already, but spare capacity may not be
	err := v.grow(n)
	if err == nil && stale && n > v.store.n {
		var zero T
		err = v.store.backing.Slice(0, v.store.n, n).Fill(zero)
	}
	if err == nil {
		v.store.n = n
	}
	return err
}

// Append adds values at the end, in amortized constant time for each.
func (v *Vector[T, B]) Append(values ...T) error {
	n := v.store.n + len(values)
	err := v.grow(n)
	if err == nil {
		err = Copy(v.store.backing.Slice(0, v.store.n, n), ViewOf(values))
	}
	if err == nil {
		v.store.n = n
	}
	return err
}

// At fetches element i. It panics out of range.
func (v *Vector[T, B]) At(i int) (T, error) {
	var x [1]T
	err := Copy(ViewOf(x[:]).Index(0, 0), v.store.elements().Index(0, i))
	return x[0], err
}

// Set stores element i. It panics out of range.
func (v *Vector[T, B]) Set(i int, x T) error { return v.store.elements().Index(0, i).Fill(x) }

// Free frees the vector's memory, as [View.Free] does.
func (v *Vector[T, B]) Free() error { return v.store.backing.Free() }

// A VectorAdaptor makes a [Vector] a buffer. Get one from views.Thrust.
type VectorAdaptor struct{}

// Then starts a pipe over v, at whatever length v has in each operation.
// Resizing the pipe resizes v.
func (v *Vector[T, B]) Then(VectorAdaptor) *pipe.Buffer[T, *Vector[T, B]] {
	v.store.backing.mem.notePiped()
	return pipe.New[T, *Vector[T, B]](vectorBuffer[T, B]{v})
}

type vectorBuffer[T any, B Backend] struct{ *Vector[T, B] }

// Resize neither keeps nor zeroes what the message is about to overwrite.
func (b vectorBuffer[T, B]) Resize(n int) error {
	if err := b.store.backing.check(); err != nil {
		return wrap("Vector", err)
	}
	return b.store.resize(n, n > b.Cap())
}

func (b vectorBuffer[T, B]) Underlying() *Vector[T, B]       { return b.Vector }
func (b vectorBuffer[T, B]) SendSpan() (pipe.Span[T], error) { return b.store.SendSpan() }
func (b vectorBuffer[T, B]) RecvSpan() (pipe.Span[T], error) { return b.store.RecvSpan() }
func (b vectorBuffer[T, B]) Locate(r *mem.Region, receiving bool) error {
	return b.store.Locate(r, receiving)
}
