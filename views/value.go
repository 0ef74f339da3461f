package views

import (
	"errors"
	"unsafe"

	"github.com/mpipe-go/mpipe/pipe"
)

// Value returns the variable *p as a buffer of one element.
func Value[T any](p *T) *pipe.Buffer[T, T] { return pipe.New(value[T]{p}) }

type value[T any] struct{ p *T }

func (v value[T]) Underlying() T { return *v.p }

func (v value[T]) SendSpan() (pipe.Span[T], error) {
	if v.p == nil {
		return pipe.Span[T]{}, errors.New("views.Value: the pointer is nil")
	}
	// The slice points at the variable, and so keeps it alive.
	return pipe.SpanOf(unsafe.Slice(v.p, 1)), nil
}

func (v value[T]) RecvSpan() (pipe.Span[T], error) { return v.SendSpan() }
