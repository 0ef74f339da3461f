package views

import (
	"fmt"

	"github.com/mpipe-go/mpipe/pipe"
)

// As makes the buffer's bytes travel as elements of type U, such as a slice of
// [3]float64 as float64. Counts in later stages, and in a Status, are of U.
func As[U any]() pipe.Stage {
	return func(inner pipe.Layer) pipe.Layer { return &as{inner, pipe.TypeOf[U]()} }
}

type as struct {
	pipe.Layer
	wire pipe.Type
}

func (a *as) ElemType() pipe.Type { return a.wire }

func (a *as) SendRegion() (pipe.Region, error) { return a.convert(a.Layer.SendRegion()) }

func (a *as) RecvRegion() (pipe.Region, error) { return a.convert(a.Layer.RecvRegion()) }

func (a *as) convert(r pipe.Region, err error) (pipe.Region, error) {
	if err != nil {
		return r, err
	}
	return r.As(a.wire)
}

// innerCount returns how many of the inner layer's elements hold n of type wire,
// rounded up.
func (a *as) innerCount(n int) int {
	size := max(1, a.Layer.ElemType().Size())
	return (n*a.wire.Size() + size - 1) / size
}

func (a *as) SetRecvCount(n int) { a.Layer.SetRecvCount(a.innerCount(n)) }

func (a *as) Resize(n int) error { return a.Layer.Resize(a.innerCount(n)) }

func (a *as) Commit(n int) error {
	if inner := a.Layer.ElemType(); a.innerCount(n)*inner.Size() != n*a.wire.Size() {
		return fmt.Errorf("views.As: %d %v arrived, which is not a whole number of %v", n, a.wire, inner)
	}
	return a.Layer.Commit(a.innerCount(n))
}

func (a *as) Partition(ranks int) (pipe.Partition, error) {
	p, err := a.Layer.Partition(ranks)
	if inner := a.Layer.ElemType(); err == nil && inner.Size() != a.wire.Size() && (p.Counts != nil || p.Displs != nil || p.Infer) {
		err = fmt.Errorf("the counts are of %v, not %v: put views.As or views.Bytes before the stage that gives them", inner, a.wire)
	}
	return p, err
}

func (a *as) ObservePartition(p pipe.Partition) {
	if a.Layer.ElemType().Size() == a.wire.Size() {
		a.Layer.ObservePartition(p)
	}
}
