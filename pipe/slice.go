package pipe

import "github.com/mpipe-go/mpipe/internal/mem"

// A Slice is a plain slice as a buffer, and as the source of a pipe.
type Slice[T any] []T

// Of returns s as a buffer. It costs nothing.
func Of[T any](s []T) Slice[T] { return s }

// SendSpan implements [SendBuffer].
func (s Slice[T]) SendSpan() (Span[T], error) { return SpanOf(s), nil }

// RecvSpan implements [RecvBuffer].
func (s Slice[T]) RecvSpan() (Span[T], error) { return SpanOf(s), nil }

// Underlying implements [Wrapper].
func (s Slice[T]) Underlying() []T { return s }

// Then starts a pipe. Resizing it uses the slice's spare capacity, as append
// does, and makes a new slice when that is too little.
func (s Slice[T]) Then(stage Stage) *Buffer[T, []T] {
	// One allocation holds the pipe and its container.
	both := &struct {
		Buffer[T, []T]
		growable[T]
	}{growable: growable[T]{s}}
	both.start(&both.growable)
	both.extend(&both.chain, stage)
	return &both.Buffer
}

// A growable is a slice at the head of a pipe, where it can be resized.
type growable[T any] struct{ Slice[T] }

// Locate implements answers.Locator.
func (g *growable[T]) Locate(r *mem.Region, _ bool) error {
	r.Ptr, r.Len = mem.Start(g.Slice), len(g.Slice)
	return nil
}

func (g *growable[T]) Resize(n int) error {
	if n > cap(g.Slice) {
		g.Slice = make([]T, n)
	}
	g.Slice = g.Slice[:n]
	return nil
}
