// Package mpi is the transport over a real MPI library, loaded at run time.
//
// Addresses go to the library as integers. Each is of heap memory, which Go
// does not move, and whoever starts an operation holds on to that memory until
// the operation is over. Users' buffers are pinned as well, if MPI keeps them
// past a call. Memory that is sent or received also goes through package
// regcache: see memory.go.
package mpi

import (
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/mpipe-go/mpipe/internal/dl"
	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/transport"
)

// An engine is the process's MPI while it runs.
type engine struct {
	job.Process
	*library
	types datatypes

	world, worldGroup, anySource, anyTag, inPlace uintptr
	size, maxTag, nodeRank                        int
	checked                                       bool
	// crowded says that this machine has more ranks than cores. polling says
	// that some machine has, so that all ranks make the same choice of call.
	crowded, polling bool
	// goroutineLaps, a power of two, is how often a waiter lets goroutines run.
	goroutineLaps int
	// lingering is how often a poll is repeated within C before a wait begins.
	lingering uintptr

	// mu guards the receives that wait for a probe, and orders them with those
	// that go straight to MPI. queued counts the former.
	mu      sync.Mutex
	queued  atomic.Int32
	probing []*link
	// MPI may still use the memory of these, which nobody waits for.
	orphans []*transport.Message
	dropped []*control
	// comms has the communicators that only we use.
	comms map[uintptr]bool

	// gpu is the memory whose context MPI needs while gpuUsers is not zero.
	gpu      atomic.Pointer[mem.Device]
	gpuUsers atomic.Int32
	gpuOnce  sync.Once
	gpuAware bool

	// window is nil unless the ranks of a machine agree through shared memory.
	window *window

	// entangled says that a request is left that MPI_Finalize could hang on.
	entangled atomic.Bool
	failures  chan *job.RankError
}

// call calls an MPI function that may move data.
func (e *engine) call(f dl.Func, args ...uintptr) uintptr {
	if e.bindGPU() {
		defer runtime.UnlockOSThread()
	}
	return f.Invoke(args...)
}

// run is call for steps.
func (e *engine) run(steps []dl.Step) {
	if e.bindGPU() {
		defer runtime.UnlockOSThread()
	}
	dl.Run(steps)
}

// bindGPU reports whether it has locked the thread. Any call may advance a GPU
// transfer, on whichever thread we are on.
func (e *engine) bindGPU() bool { return e.gpuUsers.Load() != 0 && e.lockToGPU() }

func (e *engine) lockToGPU() bool {
	runtime.LockOSThread()
	_ = (*e.gpu.Load()).Bind() // without a context, MPI reports the failure
	return true
}

// reaches reports whether MPI can address a device's memory. It asks only once
// there is such memory, since the answer depends on there being a context.
func (e *engine) reaches(d mem.Device) bool {
	if d.Address() == 0 {
		return false
	}
	e.gpuOnce.Do(func() {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		query := dl.Func(dl.Global("MPIX_Query_cuda_support"))
		e.gpuAware = query != 0 && d.Bind() == nil && int32(query.Call()) == 1
	})
	return e.gpuAware
}

// Pause implements job.Engine. MPI moves data only while it is polled,
// so a waiter never sleeps, but it lets goroutines and other processes run.
func (e *engine) Pause(lap int) bool {
	// Linux leaves two processes that yield to each other on one core, even if
	// another is idle, so with cores enough a waiter yields only after milliseconds.
	const patientLaps = 1 << 17
	if e.crowded && lap >= e.LongWait || lap >= patientLaps {
		yield()
	}
	if lap&(e.goroutineLaps-1) == 0 {
		runtime.Gosched()
	}
	return true
}

// Yield implements job.Engine.
func (e *engine) Yield() {
	if runtime.Gosched(); e.crowded {
		yield()
	}
}

// Idle implements job.Engine.
func (e *engine) Idle() {}

// Fail implements job.Engine.
func (e *engine) Fail(failure *job.RankError) {
	select {
	case e.failures <- failure:
	default:
	}
	e.Stop(job.Aborted(failure))
}

// A request is an MPI_Request with room for what testing it returns.
type request struct {
	handle uint64
	flag   int32
	status status
}

// done tests r. A request that has failed is done too.
func (e *engine) done(r *request) (bool, uintptr) {
	code := e.call(e.test, at(&r.handle), at(&r.flag), at(&r.status))
	return r.flag != 0 || int32(code) != 0, code
}

// revoke takes back a short receive, or lets it complete.
func (e *engine) revoke(r *request) {
	e.cancel.Call(at(&r.handle))
	for done := false; !done; {
		done, _ = e.done(r)
	}
}

// await waits for a request that cannot be taken back.
func (e *engine) await(w *job.Waiter, r *request) error {
	var code uintptr
	w.Peer = transport.Nobody
	err := e.Wait(w, func() (done bool) {
		e.progress()
		done, code = e.done(r)
		return done
	})
	if err != nil {
		e.entangled.Store(true)
		return err
	}
	return e.err(code)
}

// block makes a blocking call, while receives that wait for a probe go on.
func (e *engine) block(w *job.Waiter, f dl.Func, args ...uintptr) error {
	call := make([]dl.Step, 1)
	call[0].Set(f, args...)
	return e.blockOn(w, call)
}

func (e *engine) blockOn(w *job.Waiter, call []dl.Step) error {
	if e.queued.Load() != 0 {
		defer e.progressBehind()()
	}
	w.Peer = transport.Nobody
	e.Block(w)
	e.run(call)
	e.Unblock(w)
	return e.err(call[0].Result)
}
