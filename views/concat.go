package views

import (
	"errors"
	"fmt"
	"slices"

	"github.com/mpipe-go/mpipe/internal/bridge"
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/mem/elem"
	"github.com/mpipe-go/mpipe/internal/stage"
	"github.com/mpipe-go/mpipe/pipe"
)

// Concat returns several buffers as one, whose elements are those of each part in turn. A
// receive fills the parts in order, at the lengths that they have. The parts may be on
// different backends, and [Bytes] lets them have different types.
func Concat[T any](parts ...pipe.SendBuffer[T]) *pipe.Buffer[T, []pipe.SendBuffer[T]] {
	step := &stage.Step{Kind: stage.Concat, Name: "views.Concat", Out: elem.Of[T]()}
	return pipe.New(&concat[T]{step, slices.Clone(parts), make([]int, len(parts))})
}

type concat[T any] struct {
	step  *stage.Step
	parts []pipe.SendBuffer[T]
	// lengths has the parts' in the current receive.
	lengths []int
}

func (c *concat[T]) Underlying() []pipe.SendBuffer[T] { return c.parts }

func (c *concat[T]) SendSpan() (pipe.Span[T], error) {
	return c.join(func(i int) (pipe.Span[T], error) { return c.parts[i].SendSpan() })
}

func (c *concat[T]) RecvSpan() (pipe.Span[T], error) {
	return c.join(func(i int) (span pipe.Span[T], err error) {
		part, ok := c.parts[i].(pipe.RecvBuffer[T])
		if !ok {
			return span, fmt.Errorf("%T is read-only", c.parts[i])
		}
		if d, ok := part.(pipe.Deferrer); ok && d.Deferred() {
			return span, errors.New("it sizes itself, but the message does not say where a part ends: leave out views.Resize")
		}
		span, err = part.RecvSpan()
		c.lengths[i] = span.Len()
		return span, err
	})
}

func (c *concat[T]) join(span func(i int) (pipe.Span[T], error)) (pipe.Span[T], error) {
	r, err := c.step.Join(len(c.parts), func(i int) (mem.Region, error) {
		if c.parts[i] == nil {
			return mem.Region{}, errors.New("it is nil")
		}
		s, err := span(i)
		return bridge.Region(s.Region), err
	})
	return bridge.Span[T](r), err
}

func (c *concat[T]) Commit(n int) error {
	for i, part := range c.parts {
		arrived := min(n, c.lengths[i])
		if committer, ok := part.(pipe.Committer); ok {
			if err := committer.Commit(arrived); err != nil {
				return err
			}
		}
		n -= arrived
	}
	return nil
}
