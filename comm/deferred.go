package comm

import (
	"sync"
	"sync/atomic"

	"github.com/mpipe-go/mpipe/internal/job"
)

// deferredTransfers are a communicator's nonblocking sends and receives that wait for work on a device,
// and those that were posted after them, which must not overtake. A goroutine hands them to the
// transport in order, unless a caller that comes to wait does so first.
type deferredTransfers struct {
	// numDeferred counts those that the transport does not have yet.
	numDeferred atomic.Int32
	// firstDeferred and lastDeferred are the ends of their list. The communicator's mutex guards it.
	firstDeferred, lastDeferred *transfer
	// starting is held by whoever is starting them.
	starting sync.Mutex
	// starter is the goroutine's function, made once so that go does not allocate.
	starter func()
}

// mustDefer reports whether a nonblocking call, whose arguments are good, cannot start yet.
func (t *transfer) mustDefer() bool {
	return (t.buffer.Busy() || t.comm.numDeferred.Load() != 0) && t.message.Peer != ProcNull
}

// deferStart takes the place of prepare and start. The transfer then belongs to another goroutine
// until its message is done, or until startDeferred has returned.
func (t *transfer) deferStart() {
	c := t.comm.core
	t.err = t.buffer.Mark()
	t.message.Done.Reset()
	t.started, t.deferred = true, true
	c.mu.Lock()
	if c.firstDeferred == nil {
		c.firstDeferred = t
	} else {
		c.lastDeferred.nextDeferred = t
	}
	c.lastDeferred = t
	first := c.numDeferred.Add(1) == 1
	c.mu.Unlock()
	if first {
		go c.starter()
	}
}

// startDeferred returns when the transport has all the deferred transfers.
func (c *core) startDeferred() {
	c.starting.Lock()
	defer c.starting.Unlock()
	for c.startNext() != nil {
	}
}

// helpStart starts the deferred transfers as far as t, unless another goroutine is at it.
func (t *transfer) helpStart() {
	if c := t.comm.core; c.starting.TryLock() {
		defer c.starting.Unlock()
		for !t.handedOver && c.startNext() != nil {
		}
	}
}

// startNext returns the transfer that it has started, or nil. Its caller holds c.starting.
func (c *core) startNext() *transfer {
	c.mu.Lock()
	t := c.firstDeferred
	if t != nil {
		c.firstDeferred, t.nextDeferred = t.nextDeferred, nil
	}
	c.mu.Unlock()
	if t != nil {
		t.handedOver = true
		if over := t.handOver(); over {
			c.process.Signal(&t.message.Done)
		}
		c.numDeferred.Add(-1)
	}
	return t
}

// handOver prepares and starts a deferred transfer, and reports whether that is over.
func (t *transfer) handOver() (over bool) {
	p := t.comm.process
	defer func() {
		// The call that could have passed on a panic in a pipe's function has returned.
		if r := recover(); r != nil {
			over, t.err = true, job.Panicked(r)
			p.Engine.Fail(job.Failure(p.Rank, 1, t.err))
		}
	}()
	if t.err == nil && t.sendHalf != nil {
		t.err = t.sendHalf.err
	}
	if t.err == nil {
		t.err = p.Err()
	}
	return !t.prepare(false) || t.comm.link.Start(&t.message)
}
