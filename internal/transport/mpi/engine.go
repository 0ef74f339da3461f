// Package mpi is the transport over a real MPI library, loaded at run time.
//
// In a checked job every message begins with an envelope, and mpipe does the
// matching: see envelope.go. Unchecked and adopted communicators send just what a
// C program would: see probe.go. Between machines the collectives are MPI's own. Within one,
// checked ranks use shared memory where that is quicker: see window.go and rings.go.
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
	"github.com/mpipe-go/mpipe/internal/libmpi"
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/transport"
)

// An engine is the process's MPI while it runs. It implements job.Engine.
type engine struct {
	job.Process
	*libmpi.Library
	types libmpi.Datatypes
	// guarded describes the buffer of a direct receive.
	guarded libmpi.Typed

	world, worldGroup, anySource, anyTag, inPlace, statusesIgnore uintptr
	maxTag, nodeRank                                              int
	checked                                                       bool
	// crowded says that this machine has more ranks than cores. polling says
	// that some machine has, so that all ranks make the same choice of call.
	crowded, polling bool
	pacing

	// mu guards the fields down to the next blank line, and every endpoint.
	mu sync.Mutex
	inbox
	rings
	operations
	ipcTransfers
	polls uint
	// probing has the endpoints whose receives wait for MPI_Iprobe to succeed.
	probing []*endpoint
	probed  request
	// direct has the short receives that plain endpoints have posted to MPI.
	direct []*operation
	// slotWaits has the waits for words in shared memory.
	slotWaits []*slotWait
	// notices has the functions that wait for such words.
	notices []notice
	// due has functions to be called, in any order, once the mutex is released.
	due []func()
	// planned has the links on which ranks start without meeting, and startsEnded counts their calls that are over.
	planned     map[*plannedLink]struct{}
	startsEnded int64
	// matched has the messages whose delivery waits until the mutex is released.
	matched transport.Deliveries[body]

	// probers is the length of probing.
	probers atomic.Int32
	// payloads and adoptions count the long messages sent and the communicators
	// adopted, to give each a number of its own.
	payloads, adoptions atomic.Int64
	allReturned         atomic.Bool

	// gpu is the memory whose context MPI needs while gpuUsers is not zero.
	gpu      mem.Device
	gpuMu    sync.Mutex
	gpuUsers atomic.Int32
	gpuOnce  sync.Once
	gpuAware bool

	// window is nil in an unchecked job, or if MPI has no shared memory.
	window *window
	// hierarchies and nccls count the links that have one. ncclMu is held by the one that is using NCCL.
	hierarchies, nccls atomic.Int32
	ncclMu             sync.Mutex

	// collectivePending says that a request is left that MPI_Finalize could hang on.
	collectivePending atomic.Bool
	failures          chan *job.RankError
}

// call calls an MPI function that may move data. Any such call may advance a GPU
// transfer, on whichever thread it is made.
func (e *engine) call(f dl.Func, args ...uintptr) uintptr {
	if e.gpuUsers.Load() != 0 {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		e.gpuMu.Lock()
		gpu := e.gpu
		e.gpuMu.Unlock()
		_ = gpu.Bind() // without a context, MPI reports the failure
	}
	return f.Invoke(args...)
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
		e.gpuAware = e.QueryCUDASupport != 0 && d.Bind() == nil && int32(e.QueryCUDASupport.Call()) == 1
	})
	return e.gpuAware
}

// Progress returns as soon as it has found something, so that whoever waits for
// that goes on at once. It does nothing while another goroutine has the mutex.
func (e *engine) Progress() bool {
	if !e.mu.TryLock() {
		return false
	}
	found := e.poll()
	e.unlock()
	return found
}

// pollsPerCall is how often a rank that needs nothing of MPI calls it all the same.
const pollsPerCall = 64

// poll needs the mutex.
func (e *engine) poll() bool {
	if e.sleeps.Load() {
		defer e.timePoll(now())
	}
	// Each kind is polled every time, so that a flood of one starves no other.
	found := false
	if e.joined.Load() {
		found = e.own != nil && e.pollRings()
		// Even if no envelope comes through MPI, C code may have requests that only such a call moves along.
		if e.polls++; !e.allLocal || e.polls%pollsPerCall == 0 || e.sleeps.Load() {
			found = e.pollInbox() || found
		}
	}
	found = e.pollOperations(found) || found
	found = e.pollDirect() || found
	found = e.pollProbes() || found
	found = e.pollNotices() || found
	return e.pollSlots() || found
}

// catchUp polls until nothing is left, or for some milliseconds if messages keep coming.
func (e *engine) catchUp() {
	for range 1 << 14 {
		e.mu.Lock()
		found := e.poll()
		if e.unlock(); !found {
			return
		}
	}
}

// unlock releases the mutex, and then makes the deliveries that it has put off.
func (e *engine) unlock() {
	for len(e.due) > 0 {
		last := len(e.due) - 1
		f := e.due[last]
		e.due[last], e.due = nil, e.due[:last]
		e.mu.Unlock()
		f()
		e.mu.Lock()
	}
	matched := e.matched
	e.matched = transport.Deliveries[body]{}
	e.mu.Unlock()
	for a := matched.Pop(); a != nil; a = matched.Pop() {
		e.deliver(a)
	}
}

func (e *engine) AllReturned() bool { return e.allReturned.Load() }

func (e *engine) Fail(failure *job.RankError) {
	select {
	case e.failures <- failure:
	default:
	}
	e.Stop(job.Aborted(failure))
}

// failOn ends the job after an error of MPI's that belongs to no call of the program.
func (e *engine) failOn(err error) {
	if err != nil {
		go e.Fail(job.Failure(e.Rank, 1, err)) // the caller may hold a mutex
	}
}

// block makes a blocking call. Receives that wait for a probe go on meanwhile,
// since a C program's would.
func (e *engine) block(w *job.Waiter, f dl.Func, args ...uintptr) error {
	if e.probers.Load() != 0 {
		defer e.probeInBackground()()
	}
	w.Peer = transport.Nobody
	e.Block(w)
	code := e.call(f, args...)
	e.Unblock(w)
	return e.Check(code)
}
