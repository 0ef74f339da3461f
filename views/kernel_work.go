package views

import (
	"cmp"

	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/internal/bridge/view"
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/mem/elem"
	"github.com/mpipe-go/mpipe/kernel"
)

// idleWork is how many operations at once a stage keeps memory for.
const idleWork = 4

// A work is the memory of a stage with a kernel, for one operation. It is the loan of its result.
type work[U, T any, B device.Backend] struct {
	q      *device.Queue[B]
	kernel Kernel[U, T, B]
	idle   chan *work[U, T, B]

	// src is the kernel's input, and stored is the same memory.
	src    device.View[T, B]
	stored mem.Region
	// inner and outer are the loans of the stage's input and of its result.
	inner, outer mem.Releaser

	in, out growingView[T, B]
	results growingView[U, B]
	starts  growingView[int, B]
	fetched []int
	hi      [1]int
}

// start makes src of a region, and launches the kernel on it.
func (w *work[U, T, B]) start(r mem.Region) (err error) {
	var inPlace bool
	w.inner, r.Loan = r.Loan, nil
	if w.src, inPlace = view.OfRegion[T](w.q, &r); inPlace {
		w.stored = r
	} else if w.src, err = w.in.take(w.q, r.Len); err == nil {
		w.stored = w.in.region.Sub(0, r.Len)
		err = mem.CopyWhenReady(&w.stored, &r)
	}
	results, errResults := w.results.take(w.q, r.Len)
	if err := cmp.Or(err, errResults); err != nil {
		return err
	}
	return w.launch(results)
}

func (w *work[U, T, B]) launch(results device.View[U, B]) error {
	w.hi[0] = results.Len()
	return w.kernel(w.q, kernel.Box{Hi: w.hi[:]}, results, w.src)
}

// Counts implements [mem.Routed]. A map keeps the blocks of its input.
func (w *work[U, T, B]) Counts() []int {
	for _, loan := range []mem.Releaser{w.outer, w.inner} {
		if routed, ok := loan.(mem.Routed); ok {
			return routed.Counts()
		}
	}
	return nil
}

func (w *work[U, T, B]) Release() {
	for _, loan := range []mem.Releaser{w.outer, w.inner} {
		if loan != nil {
			loan.Release()
		}
	}
	w.src, w.stored, w.inner, w.outer = device.View[T, B]{}, mem.Region{}, nil, nil
	select {
	case w.idle <- w:
	default:
	}
}

// A growingView is scratch memory that a stage keeps, as a view and as a region.
type growingView[T any, B device.Backend] struct {
	device.View[T, B]
	region mem.Region
}

// take returns the first n elements, whose values are unspecified.
func (g *growingView[T, B]) take(q *device.Queue[B], n int) (device.View[T, B], error) {
	if n >= g.Len() {
		larger, err := device.NewView[T](q, n+n/4+1)
		if err := cmp.Or(err, g.Free()); err != nil {
			*g = growingView[T, B]{region: mem.Region{Elem: elem.Of[T]()}}
			return larger, err
		}
		g.View, g.region = larger, view.Region(larger)
	}
	return g.Slice(0, 0, n), nil
}
