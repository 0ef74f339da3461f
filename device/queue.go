package device

import (
	"errors"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/mpipe-go/mpipe/internal/gpu/driver"
)

// A Queue runs work in order on one device. Any goroutine may use it.
type Queue[B Backend] struct {
	core *queue
	// empty stands for the memory of every view that has no elements.
	empty memory
	tasks taskSet

	mu         sync.Mutex
	workspaces map[string]*Workspace
}

// hostQueue serves the views that wrap a slice. It is never closed.
var hostQueue = newQueue[Host](new(queue))

func newQueue[B Backend](core *queue) *Queue[B] {
	q := &Queue[B]{core: core, workspaces: map[string]*Workspace{}}
	q.empty = memory{newAllocation(core, driver.Block{}), q}
	return q
}

// Info describes the queue's device.
func (q *Queue[B]) Info() Info {
	if q.core.device == nil {
		return hostInfo()
	}
	return q.core.device.info
}

// Allocated returns the bytes that containers hold on the queue's device,
// through any queue. It is zero on Host, where the Go runtime keeps count.
func (q *Queue[B]) Allocated() int {
	if q.core.device == nil {
		return 0
	}
	return int(q.core.device.allocated.Load())
}

// Native returns the CUstream or cl_command_queue, for other libraries to queue
// work on, or zero on Host. It is valid until q is closed or unreachable.
func (q *Queue[B]) Native() uintptr { return q.core.native }

// Do calls f on a thread on which the device's context is current, as the CUDA
// driver API requires of other libraries.
func (q *Queue[B]) Do(f func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	defer runtime.KeepAlive(q)
	if q.core.closed.Load() {
		return wrap("Do", ErrClosed)
	}
	if q.core.device != nil {
		if err := q.core.device.Bind(); err != nil {
			return wrap("Do", err)
		}
	}
	return f()
}

// Fence waits for the kernels and copies queued so far, and reports a failure
// in any of them. Once a kernel written in Go has failed on a device, whatever
// waits for the queue's work returns its error, until Fence has returned it.
func (q *Queue[B]) Fence() error {
	defer runtime.KeepAlive(q)
	err := q.core.fence()
	if err != nil {
		err = errors.Join(err, q.core.clearFault(err))
	}
	return wrap("Fence", err)
}

// Close waits as [Queue.Wait] does, then frees the queue and all memory that
// was allocated through it. Closing again does nothing.
func (q *Queue[B]) Close() error {
	if q.core == hostQueue.core {
		return nil
	}
	return wrap("Close", errors.Join(q.tasks.wait(), q.core.close()))
}

// A queue is the untyped part of a Queue. On the host, and for scratch memory,
// it has no stream.
type queue struct {
	device *accelerator
	stream driver.Stream
	native uintptr
	closed atomic.Bool

	// life is read-locked while a goroutine waits on the stream without mu, so
	// that close cannot destroy the stream under it.
	life sync.RWMutex
	// mu is held from checking that memory is allocated to queueing work on it.
	mu        sync.Mutex
	call      *driver.Call
	functions map[Kernel]driver.Function
	timeline  timeline
	faults    faultRecord
}

// enqueue calls f, which queues work on the memories, unless one is gone.
func (q *queue) enqueue(f func() error, memories ...*memory) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, m := range memories {
		if err := m.err(); err != nil {
			return err
		}
	}
	for _, m := range memories {
		q.timeline.next = append(q.timeline.next, m.allocation)
	}
	err := q.begin()
	if err == nil {
		err = f()
	}
	runtime.KeepAlive(memories)
	return err
}

func (q *queue) close() error {
	q.life.Lock()
	q.mu.Lock()
	var err error
	if !q.closed.Swap(true) && q.device != nil {
		err = errors.Join(q.readFaultRecord(), q.stream.Sync(), q.fault(), q.freeFaultRecord(), q.stream.Close())
		for _, f := range q.functions {
			f.Close()
		}
		clear(q.functions)
	}
	q.mu.Unlock()
	q.life.Unlock()
	if q.device != nil {
		q.device.freeIf(func(a *allocation, _ bool) bool { return a.queue == q })
	}
	return err
}

// discard closes a queue where there is no caller to take an error.
func (q *queue) discard() { _ = q.close() }
