package pipe

import (
	"errors"
	"fmt"
	"sync/atomic"
	"unsafe"

	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/mem/elem"
	"github.com/mpipe-go/mpipe/internal/stage"
)

// Filter returns a source of the elements for which keep is true, in order. Each operation
// calls keep once for each element, on the host. views.FilterKernel filters on a device.
func (c *chain[T, C]) Filter(keep func(T) bool) *Sender[T, C] {
	loop := func(dst, src unsafe.Pointer, n int) (kept int) {
		out := unsafe.Slice((*T)(dst), n)
		for _, x := range unsafe.Slice((*T)(src), n) {
			// Storing every element leaves the processor no branch to guess.
			out[kept] = x
			if keep(x) {
				kept++
			}
		}
		return kept
	}
	return c.sender[T](replacing(&stage.Eager{Name: "Filter", In: elem.Of[T](), Err: checkFunc(keep == nil), Run: func(r mem.Region, _ int) (mem.Region, error) {
		return stage.Filter(r, loop)
	}}))
}

// Route returns a source for Alltoallv, Scatterv or NeighborAlltoallv, which sends each element
// to the block that to gives it: a rank, or the index of a neighbour. comm.ProcNull drops the
// element. Elements for one block stay in order. Each operation calls to once for each element,
// on the host. views.RouteKernel routes on a device.
func (c *chain[T, C]) Route(to func(T) int) *Sender[T, C] {
	loop := func(blocks []int, src []T) {
		for i := range src {
			blocks[i] = to(src[i])
		}
	}
	return c.sender[T](replacing(&stage.Eager{Name: "Route", In: elem.Of[T](), Err: checkFunc(to == nil), Routes: true, Run: func(r mem.Region, blocks int) (mem.Region, error) {
		return stage.Route(r, blocks, loop)
	}}))
}

// Filter is [Buffer.Filter] for a slice.
func (s Slice[T]) Filter(keep func(T) bool) *Sender[T, []T] { return NewSender(s).Filter(keep) }

// Route is [Buffer.Route] for a slice.
func (s Slice[T]) Route(to func(T) int) *Sender[T, []T] { return NewSender(s).Route(to) }

func checkFunc(isNil bool) error {
	if isNil {
		return errors.New("the function is nil")
	}
	return nil
}

func init() { stage.EagerAsStage = func(e *stage.Eager) any { return replacing(e) } }

func replacing(e *stage.Eager) Stage {
	return func(inner Layer) Layer {
		r := &replaced{Layer: inner, stage: e, err: e.Err}
		if r.err == nil {
			r.err = checkElements(inner, e.In)
		}
		return r
	}
}

// A replaced is the layer of a stage that computes all its elements when it is asked for them.
type replaced struct {
	Layer
	stage *stage.Eager
	err   error
	// blocks is the most that any call has had, since several may be using the pipe.
	blocks atomic.Int64
}

func (l *replaced) ElemType() Type {
	if l.stage.Out == nil {
		return l.Layer.ElemType()
	}
	return Type{l.stage.Out}
}

func (l *replaced) SendRegion() (r Region, err error) {
	if err = l.err; err == nil {
		if r, err = l.Layer.SendRegion(); err != nil {
			return r, err
		}
		r.raw.Elem = l.stage.In
		r.raw, err = l.stage.Run(r.raw, int(l.blocks.Load()))
	}
	if err != nil {
		r.Release()
		return Region{}, fmt.Errorf("%s: %w", l.stage.Name, err)
	}
	return r, nil
}

func (l *replaced) RecvRegion() (Region, error) {
	return Region{}, fmt.Errorf("%s: the buffer can only be sent", l.stage.Name)
}

// Partition of a route only says that counts will come. They come with the region.
func (l *replaced) Partition(ranks int) (Partition, error) {
	if l.stage.Out != nil {
		return l.Layer.Partition(ranks)
	}
	for most := l.blocks.Load(); most < int64(ranks) && !l.blocks.CompareAndSwap(most, int64(ranks)); {
		most = l.blocks.Load()
	}
	return Partition{Infer: l.stage.Routes}, checkUndivided(l.stage.Name, l.Layer, ranks)
}

func (l *replaced) ObservePartition(p Partition) {
	if l.stage.Out != nil {
		l.Layer.ObservePartition(p)
	}
}
