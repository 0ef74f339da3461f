package pipe

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/mpipe-go/mpipe/internal/mem/elem"
	"github.com/mpipe-go/mpipe/internal/reduce"
	"github.com/mpipe-go/mpipe/internal/stage"
)

// Select returns a buffer of the elements of b at the indices, which count in logical order.
// A send gathers them, and a receive scatters them and leaves the others alone. Of several
// elements for one index the last in the message stays, unless the buffer accumulates.
//
// Select keeps a copy of the indices. If one is out of range when an operation starts, that
// fails before anything is written. views.SelectBy takes indices that are on a device.
func (b *Buffer[T, C]) Select(indices []int) *Buffer[T, C] { return b.Then(selecting(indices)) }

// Select is [Buffer.Select] for a source that can only be sent.
func (s *Sender[T, C]) Select(indices []int) *Sender[T, C] { return s.Then(selecting(indices)) }

// Select is [Buffer.Select] for a slice.
func (s Slice[T]) Select(indices []int) *Buffer[T, []T] { return s.Then(selecting(indices)) }

func selecting(indices []int) Stage {
	return computing(&stage.Step{Kind: stage.Select, Name: "Select", List: stage.NewList(slices.Clone(indices))})
}

// A Reduction is what a comm.Op stands for.
type Reduction[T any] struct{ op *reduce.Op }

// Accumulate returns a buffer whose receives combine each element that arrives with the
// one that is there, by a comm.Op such as comm.Sum. Elements for one index are combined in
// the order of the message, so every backend gives the same bits. It changes nothing in a send.
func (b *Buffer[T, C]) Accumulate(op func() Reduction[T]) *Buffer[T, C] {
	return b.Then(accumulating(op))
}

// Accumulate is [Buffer.Accumulate] for a slice.
func (s Slice[T]) Accumulate(op func() Reduction[T]) *Buffer[T, []T] { return s.Then(accumulating(op)) }

func accumulating[T any](op func() Reduction[T]) Stage {
	s := &stage.Step{Kind: stage.Accumulate, Name: "Accumulate", In: elem.Of[T](), Out: elem.Of[T]()}
	if op != nil {
		s.Op = op().op
	}
	if s.Op == nil {
		s.Err = errors.New("the reduction is nil")
	}
	return computing(s)
}

func init() { stage.AsStage = func(s *stage.Step) any { return computing(s) } }

func computing(s *stage.Step) Stage {
	return func(inner Layer) Layer {
		c := &computed{Layer: inner, step: s, fixed: s.Kind == stage.Select || s.Kind == stage.Accumulate}
		if err := cmp.Or(s.Err, checkElements(inner, s.In)); err != nil {
			c.err = fmt.Errorf("%s: %w", s.Name, err)
		}
		return c
	}
}

// checkElements fails unless the elements of inner can be the operands of a stage that takes
// those of type want, or any if that is nil.
func checkElements(inner Layer, want *elem.Type) error {
	switch got := inner.ElemType().raw; {
	case got == nil:
		return errors.New("ElemType returned the zero Type: get one from pipe.TypeOf")
	case want != nil && got != want:
		return fmt.Errorf("it takes %s, but an earlier stage has made the elements %s: put that stage later", want.Name, got.Name)
	default:
		return got.Err
	}
}

// A computed is the layer of a stage that package internal/stage runs.
type computed struct {
	Layer
	step *stage.Step
	err  error
	// fixed says that the stage needs the container's elements to stay, so that it cannot be resized.
	fixed bool
	// innerLen is the length of the inner layer in the current receive.
	innerLen int
}

func (c *computed) ElemType() Type {
	if c.step.Out == nil {
		return c.Layer.ElemType()
	}
	return Type{c.step.Out}
}

func (c *computed) SendRegion() (Region, error) {
	if c.err != nil {
		return Region{}, c.err
	}
	r, err := c.Layer.SendRegion()
	return c.over(r, err, false)
}

func (c *computed) RecvRegion() (Region, error) {
	switch {
	case c.err != nil:
		return Region{}, c.err
	case c.fixed && c.Layer.Deferred():
		return Region{}, fmt.Errorf("%s: it needs the elements that are there, but the buffer sizes itself: leave out views.Resize", c.step.Name)
	}
	r, err := c.Layer.RecvRegion()
	c.innerLen = r.Len()
	return c.over(r, err, true)
}

func (c *computed) over(r Region, err error, receiving bool) (Region, error) {
	if err != nil {
		return r, err
	}
	if r.raw.Elem == nil { // the zero Span
		r.raw.Elem = c.Layer.ElemType().raw
	}
	r.raw, err = c.step.Over(r.raw, receiving)
	return r, err
}

func (c *computed) Deferred() bool { return !c.fixed && c.Layer.Deferred() }

func (c *computed) Resizable() error {
	if c.fixed {
		return fmt.Errorf("%s: %w", c.step.Name, ErrNotResizable)
	}
	return c.Layer.Resizable()
}

func (c *computed) Resize(n int) error {
	if c.fixed {
		return c.Resizable()
	}
	return c.Layer.Resize(n)
}

// Commit tells the layers beneath a selection that any of their elements may have changed.
func (c *computed) Commit(n int) error {
	if c.step.Kind == stage.Select {
		n = c.innerLen
	}
	return c.Layer.Commit(n)
}

func (c *computed) Partition(ranks int) (Partition, error) {
	if c.step.Kind == stage.Select {
		return Partition{}, checkUndivided(c.step.Name, c.Layer, ranks)
	}
	return c.Layer.Partition(ranks)
}

func (c *computed) ObservePartition(p Partition) {
	if c.step.Kind != stage.Select {
		c.Layer.ObservePartition(p)
	}
}

// checkUndivided fails if the layers beneath a stage that moves elements have blocks.
func checkUndivided(name string, inner Layer, ranks int) error {
	p, err := inner.Partition(ranks)
	if err == nil && (p.Counts != nil || p.Displs != nil || p.Infer) {
		err = fmt.Errorf("%s: it moves elements that an earlier stage has divided into blocks: put that stage after it", name)
	}
	return err
}
