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
type base[T any] struct{ container SendBuffer[T] }

func (b *base[T]) SendRegion() (Region, error) {
	span, err := b.container.SendSpan()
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

func (b *base[T]) Deferred() bool {
	c, ok := b.container.(Deferrer)
	return ok && c.Deferred()
}

func (b *base[T]) SetRecvCount(n int) {
	if c, ok := b.container.(Deferrer); ok {
		c.SetRecvCount(n)
	}
}

func (b *base[T]) Materialize() error {
	if c, ok := b.container.(Materializer); ok {
		return c.Materialize()
	}
	return nil
}

func (b *base[T]) Resizable() error {
	if _, ok := b.container.(Resizer); !ok {
		return fmt.Errorf("pipe: %w", ErrNotResizable)
	}
	if c, ok := b.container.(interface{ Resizable() error }); ok {
		return c.Resizable()
	}
	return nil
}

func (b *base[T]) Resize(n int) error {
	c, ok := b.container.(Resizer)
	switch {
	case !ok:
		return b.Resizable()
	case n < 0:
		return fmt.Errorf("pipe: cannot resize to %d elements", n)
	}
	return c.Resize(n)
}

func (b *base[T]) Commit(n int) error {
	if c, ok := b.container.(Committer); ok {
		return c.Commit(n)
	}
	return nil
}

func (b *base[T]) Partition(ranks int) (Partition, error) {
	if c, ok := b.container.(Partitioner); ok {
		return c.Partition(ranks)
	}
	return Partition{}, nil
}

func (b *base[T]) ObservePartition(p Partition) {
	if c, ok := b.container.(PartitionObserver); ok {
		c.ObservePartition(p)
	}
}
