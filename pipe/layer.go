package pipe

import (
	"errors"
	"fmt"
)

// ErrNotResizable is the error of resizing a container of fixed size.
var ErrNotResizable = errors.New("the container cannot be resized")

// A Layer is a chain as the next stage sees it: untyped, and with every
// capability. One that the container lacks does nothing, except Resize and
// Resizable, which fail. A stage embeds the Layer and overrides the methods that
// it changes.
type Layer interface {
	// SendRegion and RecvRegion are SendSpan and RecvSpan without the static type.
	// [Read] shows the elements of a region.
	SendRegion() (Region, error)
	RecvRegion() (Region, error)
	Typer
	Deferrer
	Materializer
	Resizer
	// Resizable says why Resize would fail whatever the length, if so.
	Resizable() error
	Committer
	Partitioner
	PartitionObserver
}

// base is the bottom layer: a container with whichever capabilities it has.
type base[T any] struct {
	optional
	source SendBuffer[T]
}

func (b *base[T]) SendRegion() (Region, error) {
	span, err := b.source.SendSpan()
	return span.Region, err
}

func (b *base[T]) RecvRegion() (Region, error) {
	c, ok := b.container.(RecvBuffer[T])
	if !ok {
		return Region{}, fmt.Errorf("pipe: %T is read-only", b.container)
	}
	span, err := c.RecvSpan()
	return span.Region, err
}

func (b *base[T]) ElemType() Type {
	if c, ok := b.container.(Typer); ok {
		return c.ElemType()
	}
	return TypeOf[T]()
}

// optional is the part of base that needs no element type. It is not generic, since
// each call of a generic method through an interface copies the results once more.
type optional struct{ container any }

func (o *optional) Deferred() bool {
	c, ok := o.container.(Deferrer)
	return ok && c.Deferred()
}

func (o *optional) SetRecvCount(n int) {
	if c, ok := o.container.(Deferrer); ok {
		c.SetRecvCount(n)
	}
}

func (o *optional) Materialize() error {
	if c, ok := o.container.(Materializer); ok {
		return c.Materialize()
	}
	return nil
}

func (o *optional) Resizable() error {
	if _, ok := o.container.(Resizer); !ok {
		return fmt.Errorf("pipe: %w", ErrNotResizable)
	}
	if c, ok := o.container.(interface{ Resizable() error }); ok {
		return c.Resizable()
	}
	return nil
}

func (o *optional) Resize(n int) error {
	c, ok := o.container.(Resizer)
	switch {
	case !ok:
		return o.Resizable()
	case n < 0:
		return fmt.Errorf("pipe: cannot resize to %d elements", n)
	}
	return c.Resize(n)
}

func (o *optional) Commit(n int) error {
	if c, ok := o.container.(Committer); ok {
		return c.Commit(n)
	}
	return nil
}

func (o *optional) Partition(ranks int) (Partition, error) {
	if c, ok := o.container.(Partitioner); ok {
		return c.Partition(ranks)
	}
	return Partition{}, nil
}

func (o *optional) ObservePartition(p Partition) {
	if c, ok := o.container.(PartitionObserver); ok {
		c.ObservePartition(p)
	}
}
