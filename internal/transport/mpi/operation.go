package mpi

import (
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/mpipe-go/mpipe/internal/dl"
	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/libmpi"
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/transport"
)

// A request is an MPI_Request with room for what testing it returns.
type request struct {
	handle uint64
	flag   int32
	status libmpi.Status
}

// done calls MPI_Test, and returns its code too. A request that has failed is done.
func (e *engine) done(r *request) (bool, uintptr) {
	code := e.call(e.Test, at(&r.handle), at(&r.flag), at(&r.status))
	return r.flag != 0 || int32(code) != 0, code
}

// firstTest tests a new request, unless code says that the call that made it failed.
func (e *engine) firstTest(r *request, code uintptr) (bool, uintptr) {
	if int32(code) != 0 {
		return true, code
	}
	return e.done(r)
}

// startAndTest calls a function that starts a request, and then makes the first test.
func (e *engine) startAndTest(r *request, f dl.Func, args *[7]uintptr) (bool, uintptr) {
	if e.gpuUsers.Load() != 0 {
		return e.firstTest(r, e.call(f, args[:]...))
	}
	code := f.InvokeThen(args, e.Test, at(&r.handle), at(&r.flag), at(&r.status))
	return r.flag != 0 || int32(code) != 0, code
}

// An operation is a request that the engine completes, and what waits for it.
type operation struct {
	request
	// message is nil if nobody waits for the operation.
	message *transport.Message
	// arrival is set instead while a payload is being received into scratch memory.
	arrival *arrival
	// pipeline is set instead for the piece of a payload that starts at offset.
	pipeline *pipeline
	offset   int
	// region is the memory in use, unless that is buffer. If ownsRegion is set, the
	// operation returns its loan.
	region     mem.Region
	ownsRegion bool
	pinner     runtime.Pinner
	// awaitsPeer marks a checked send, or a start of a plan, which stands still until another rank makes a call.
	awaitsPeer bool
	// payloadTag is set for the payload of a checked send.
	payloadTag int
	// canceled marks a direct receive that MPI has been asked to take back.
	canceled bool
	pace     pace
	buffer   envelopeBuffer
}

var operationPool = sync.Pool{New: func() any { return newBuffers[operation]() }}

func newOperation() *operation { return operationPool.Get().(*operation) }

// use returns the address of r, which MPI may use until the operation is recycled.
func (e *engine) use(op *operation, r *mem.Region) uintptr {
	op.region = *r
	e.borrow(r)
	return address(r)
}

func (e *engine) recycle(op *operation) {
	if op.region.Elem != nil {
		e.giveBack(&op.region)
		if op.pinner.Unpin(); op.ownsRegion {
			op.region.Return()
		}
		op.region, op.ownsRegion = mem.Region{}, false
	}
	op.message, op.arrival, op.pipeline, op.awaitsPeer, op.payloadTag, op.canceled = nil, nil, nil, false, 0, false
	operationPool.Put(op)
}

// operations are those under way. All their methods need the engine's mutex.
type operations struct {
	active []*operation
	// handles is the array of their requests that MPI_Testsome takes, which
	// writes count and indices.
	handles []byte
	indices []int32
	count   int32
	// skipped counts the polls since MPI_Testsome was last called.
	skipped int
	// underWay counts those that are active, or that wait for room in a ring.
	underWay atomic.Int32
}

// track has the engine complete op.
func (e *engine) track(op *operation) {
	if op.message != nil {
		op.message.State = op
	}
	pin(&op.pinner, &op.region)
	e.active, e.indices = append(e.active, op), append(e.indices, 0)
	e.handles = le.AppendUint64(e.handles, op.handle)[:len(e.active)*e.HandleSize]
	e.underWay.Add(1)
}

// pollOperations completes those that are over. The test takes time for each
// operation, so with very many it is made on only some polls. busy says that the
// caller has something else to get on with.
func (e *engine) pollOperations(busy bool) bool {
	const operationsPerPoll, busyPolls = 64, 8
	n, due := len(e.active), len(e.active)/operationsPerPoll
	if busy {
		due += busyPolls
	}
	if e.skipped++; n == 0 || e.skipped <= due && !e.sleeps.Load() {
		return false
	}
	return e.testOperations()
}

func (e *engine) testOperations() bool {
	if e.skipped, e.count = 0, 0; len(e.active) == 0 {
		return false
	}
	err := e.Check(e.call(e.Testsome, uintptr(len(e.active)), at(&e.handles[0]), at(&e.count), at(&e.indices[0]), e.statusesIgnore))
	over := e.indices[:max(e.count, 0)]
	slices.Sort(over)
	// Going backwards, the last operation can fill each gap.
	for _, i := range slices.Backward(over) {
		op, last, size := e.active[i], len(e.active)-1, e.HandleSize
		e.active[i], e.active[last] = e.active[last], nil
		copy(e.handles[int(i)*size:][:size], e.handles[last*size:])
		e.active, e.handles, e.indices = e.active[:last], e.handles[:last*size], e.indices[:last]
		e.underWay.Add(-1)
		e.complete(op, err)
	}
	if err != nil && len(over) == 0 {
		e.failOn(err)
	}
	return len(over) > 0
}

func (e *engine) complete(op *operation, err error) {
	m, a, p, offset := op.message, op.arrival, op.pipeline, op.offset
	if e.recycle(op); p != nil {
		p.pieceMoved(offset, err)
	} else {
		e.conclude(m, a, err)
	}
}

// conclude tells whoever waits for a transfer, if anyone does, that it is over.
func (e *engine) conclude(m *transport.Message, a *arrival, err error) {
	switch {
	case m != nil:
		if m.State = nil; m.Err == nil {
			m.Err = err
		}
		e.Signal(&m.Done)
	case a != nil:
		e.fetched(a, err)
	default:
		e.failOn(err)
	}
}

// moving reports whether some operation may end without any rank's making a call.
func (e *engine) moving() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return len(e.probing)+len(e.direct)+len(e.backedUp) > 0 || slices.ContainsFunc(e.active, func(op *operation) bool { return !op.awaitsPeer })
}

// A collectiveRequest is the request of a nonblocking collective.
type collectiveRequest struct {
	request
	outcome transport.Message
	// awaitsRanks says that the other ranks are not known to have come.
	awaitsRanks bool
}

// await waits for a request that cannot be canceled. code is what the call that
// made it returned.
func (e *engine) await(w *job.Waiter, r *collectiveRequest, code uintptr) error {
	if done, code := e.firstTest(&r.request, code); done {
		return e.Check(code)
	}
	op, m := newOperation(), &r.outcome
	op.handle, op.message, op.awaitsPeer, m.Err = r.handle, m, r.awaitsRanks, nil
	m.Done.Reset()
	m.Done.Notify(w)
	e.mu.Lock()
	e.track(op)
	e.mu.Unlock()
	w.Peer = transport.Nobody
	if err := e.Wait(w, m.Done.Happened); err != nil {
		e.collectivePending.Store(true)
		return err
	}
	return m.Err
}
