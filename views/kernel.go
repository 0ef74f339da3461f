package views

import (
	"cmp"
	"errors"
	"slices"

	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/mem/elem"
	"github.com/mpipe-go/mpipe/internal/stage"
	"github.com/mpipe-go/mpipe/internal/transport"
	"github.com/mpipe-go/mpipe/kernel"
	"github.com/mpipe-go/mpipe/kernel/arrays"
	"github.com/mpipe-go/mpipe/pipe"
	"github.com/mpipe-go/mpipe/views/internal/keys"
)

// A Kernel sets each element of dst from that of src. The box has an index for each. It is
// the type of what mpipe-gen writes for a kernel such as this one:
//
//	func speed(i int, dst kernel.Array1[float64], src kernel.Array1[Atom])
//
// Wrap a kernel that has more parameters in a closure. The views are valid only for the launch.
type Kernel[U, T any, B device.Backend] = func(q *device.Queue[B], box kernel.Box, dst device.View[U, B], src device.View[T, B]) error

// MapKernel is a pipe's Map by a kernel on q. The elements of src are copied to q's device unless they are there.
func MapKernel[U, T, C any, B device.Backend](src pipe.SendContainer[T, C], q *device.Queue[B], k Kernel[U, T, B]) *pipe.Sender[U, C] {
	return withKernel[U](src, q, k, stage.Eager{Name: "views.MapKernel", Out: elem.Of[U]()}, func(w *work[U, T, B], n, _ int) (mem.Region, error) {
		return w.results.region.Sub(0, n), nil
	})
}

// FilterKernel is a pipe's Filter by a kernel on q, which sets each element of dst to whether
// that of src is kept.
func FilterKernel[T, C any, B device.Backend](src pipe.SendContainer[T, C], q *device.Queue[B], k Kernel[bool, T, B]) *pipe.Sender[T, C] {
	return withKernel[T](src, q, k, stage.Eager{Name: "views.FilterKernel"}, func(w *work[bool, T, B], n, _ int) (mem.Region, error) {
		out, err := w.out.take(q, n)
		if err == nil {
			n, err = arrays.Compact(out, w.src, w.results.Slice(0, 0, n))
		}
		return w.out.region.Sub(0, n), err
	})
}

// RouteKernel is a pipe's Route by a kernel on q, which sets each element of dst to the
// block that that of src goes to. Only the counts visit the host.
func RouteKernel[T, C any, B device.Backend](src pipe.SendContainer[T, C], q *device.Queue[B], k Kernel[int, T, B]) *pipe.Sender[T, C] {
	return withKernel[T](src, q, k, stage.Eager{Name: "views.RouteKernel", Routes: true}, func(w *work[int, T, B], n, blocks int) (mem.Region, error) {
		if device.IsHost[B]() {
			return stage.Route(w.stored, blocks, func(dst []int, _ []T) { copy(dst, w.results.Data()) })
		}
		return routeOnDevice(w, n, blocks)
	})
}

// routeOnDevice sorts the elements by block. The null rank is negative, so its come first.
func routeOnDevice[T any, B device.Backend](w *work[int, T, B], n, blocks int) (mem.Region, error) {
	const first = transport.Nobody
	sorted, length := w.results.Slice(0, 0, n), blocks-first+1
	out, errOut := w.out.take(w.q, n)
	found, errFound := w.starts.take(w.q, length)
	if err := cmp.Or(errOut, errFound); err != nil {
		return mem.Region{}, err
	}
	w.fetched, w.hi[0] = slices.Grow(w.fetched[:0], length)[:length], length
	starts := w.fetched
	err := cmp.Or(device.Copy(out, w.src), arrays.SortByKey(sorted, out),
		keys.RunStarts(w.q, kernel.Box{Hi: w.hi[:]}, found, sorted, first), device.Copy(device.ViewOf(starts), found))
	if err != nil {
		return mem.Region{}, err
	}
	if dropped := starts[1]; starts[0] > 0 || starts[-first] > dropped || starts[length-1] < n {
		return mem.Region{}, firstBadBlock(w, sorted, blocks)
	}
	starts = starts[-first:]
	r := w.out.region.Sub(starts[0], n-starts[0])
	counts := stage.WithCounts(&r, blocks)
	for block := range counts {
		counts[block] = starts[block+1] - starts[block]
	}
	return r, nil
}

// firstBadBlock runs the kernel again, since sorting has lost the elements' places.
func firstBadBlock[T any, B device.Backend](w *work[int, T, B], results device.View[int, B], blocks int) error {
	if err := w.launch(results); err != nil {
		return err
	}
	all, err := results.ToSlice()
	for i := 0; i < len(all) && err == nil; i++ {
		err = stage.CheckBlock(i, all[i], blocks)
	}
	return cmp.Or(err, errors.New("the kernel gave a block that the call does not have"))
}

// withKernel returns the source whose elements, of type V, finish makes from the kernel's n results.
func withKernel[V, U, T, C any, B device.Backend](
	src pipe.SendContainer[T, C], q *device.Queue[B], k Kernel[U, T, B], s stage.Eager, finish func(w *work[U, T, B], n, blocks int) (mem.Region, error),
) *pipe.Sender[V, C] {
	switch s.In = elem.Of[T](); {
	case k == nil:
		s.Err = errNilFunction
	case q == nil:
		s.Err = errors.New("the queue is nil")
	}
	idle := make(chan *work[U, T, B], idleWork)
	s.Run = func(r mem.Region, blocks int) (out mem.Region, err error) {
		var w *work[U, T, B]
		select {
		case w = <-idle:
		default:
			w = &work[U, T, B]{q: q, kernel: k, idle: idle}
		}
		if err = w.start(r); err == nil {
			out, err = finish(w, r.Len, blocks)
		}
		w.outer, out.Loan = out.Loan, w
		return out, err
	}
	return pipe.NewSender(retype[V](src, stage.EagerAsStage(&s).(pipe.Stage)))
}
