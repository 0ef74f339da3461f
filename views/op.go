package views

import (
	"cmp"
	"sync"

	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/internal/bridge"
	"github.com/mpipe-go/mpipe/internal/bridge/view"
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/reduce"
	"github.com/mpipe-go/mpipe/kernel"
	"github.com/mpipe-go/mpipe/pipe"
)

// KernelOp makes a reduction of a kernel, as comm.Func does of a function. The result is a comm.Op.
// Collectives run it on the device if their buffers are in memory of backend B. The kernel sets each
// element of dst, which may be a or b, from those of a and b:
//
//	func hull(i int, dst, a, b kernel.Array1[Span])
//
// Short data is reduced on the host, so pass what mpipe-gen writes for it twice:
//
//	op := views.KernelOp(runHull[device.Host], runHull[device.CUDA])
//
// The kernel must be associative, and compute the same on every rank. If it fails, so does the job.
func KernelOp[T any, B device.Backend](
	onHost func(q *device.Queue[device.Host], box kernel.Box, dst, a, b device.View[T, device.Host]) error,
	onDevice func(q *device.Queue[B], box kernel.Box, dst, a, b device.View[T, B]) error,
) func() pipe.Reduction[T] {
	if onHost == nil || onDevice == nil {
		return nil
	}
	op := reduce.Loop("a kernel", func(dst, a, b []T) {
		hi := boxEnds.Get().(*[1]int)
		defer boxEnds.Put(hi)
		result := device.ViewOf(dst)
		hi[0] = len(dst)
		if err := onHost(result.Queue(), kernel.Box{Hi: hi[:]}, result, device.ViewOf(a), device.ViewOf(b)); err != nil {
			panic(err)
		}
	})
	op.FromUser, op.Kernel = true, &kernelOp[T, B]{run: onDevice, queues: map[int]*device.Queue[B]{}}
	return func() pipe.Reduction[T] { return bridge.Reduction[T](op) }
}

// boxEnds spares a launch through a function value from allocating its box.
var boxEnds = sync.Pool{New: func() any { return new([1]int) }}

// A kernelOp implements [reduce.Kernel].
type kernelOp[T any, B device.Backend] struct {
	run func(q *device.Queue[B], box kernel.Box, dst, a, b device.View[T, B]) error

	mu sync.Mutex
	// queues has one for each device by its ordinal, so that a reduction need not wait for the program's kernels.
	queues map[int]*device.Queue[B]
	hi     [1]int
}

func (k *kernelOp[T, B]) RunsOn(d mem.Device) bool {
	var want B
	_, backend, _ := bridge.Locate(d)
	return backend == want.String()
}

func (k *kernelOp[T, B]) Combine(dst, a, b mem.Region) (err error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	_, _, ordinal := bridge.Locate(dst.Device)
	q := k.queues[ordinal]
	if q == nil {
		if q, err = device.Open[B](device.Ordinal(ordinal)); err != nil {
			return err
		}
		k.queues[ordinal] = q
	}
	k.hi[0] = dst.Len
	err = k.run(q, kernel.Box{Hi: k.hi[:]}, view.OfDevice[T, B](&dst), view.OfDevice[T, B](&a), view.OfDevice[T, B](&b))
	// Fence also clears a failure that the launch has reported.
	return cmp.Or(err, q.Fence())
}
