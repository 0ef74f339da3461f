package comm

import (
	"errors"
	"time"

	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/job/site"
)

// An operation is a transfer or a collective, as a Request sees it.
type operation interface {
	common() *call
	// ready reports whether finish can be called.
	ready() bool
	// events returns the one or two that make the operation ready.
	events() [2]*job.Event
	// await returns when the operation is ready, or the wait is cut short.
	await() error
	// finish commits the receive buffer.
	finish() (Status, error)
	// release frees the operation for reuse.
	release()
	// drop takes back an operation that is not ready, if it can, and releases it.
	drop()
	// bytes is the size of this rank's buffers, for a trace.
	bytes() int
}

// A call is what all operations have.
type call struct {
	operation operation
	// comm is nil if the communicator refused the call, and err then says why.
	comm   *Comm
	waiter job.Waiter
	err    error

	// slot is nil unless the call is counted among the communicator's active ones.
	slot *callSlot
	// began is when the caller came, if it is being traced and is still here.
	began  time.Time
	traced bool
	// A listed call is among comm.requests.
	listed     bool
	prev, next *call
}

func (x *call) common() *call { return x }

// open ties the call to c, which gave it the slot, and reports whether it could.
func (x *call) open(c *Comm, s *callSlot) bool {
	x.waiter.Captured, x.waiter.Listening = false, false
	if err := c.usable(); err != nil {
		if x.err = err; s != nil {
			c.leave(s)
		}
		return false
	}
	x.comm, x.slot, x.waiter.Link, x.waiter.Ctx = c, s, c.group, c.cancelable
	x.startTrace()
	return true
}

// reenter counts the call as active again, for a request. It fails once the rank
// has stopped, whose shutdown then disposes of the operation.
func (x *call) reenter() error {
	c := x.comm
	if c == nil {
		return nil
	}
	s := c.enter()
	if err := c.process.Err(); err != nil {
		c.leave(s)
		return err
	}
	x.slot = s
	x.startTrace()
	return nil
}

// notify has op wake w when it is ready.
func notify(op operation, w *job.Waiter) {
	for _, e := range op.events() {
		if e != nil {
			e.Notify(w)
		}
	}
}

// waitUntilReady is the await of an operation that has nothing to do but wait.
func (x *call) waitUntilReady() error {
	op := x.operation
	if op.ready() {
		return nil
	}
	notify(op, &x.waiter)
	return x.comm.process.Wait(&x.waiter, op.ready)
}

// stopped reports whether the rank has stopped. Its operations are then never
// reused: other ranks, MPI or a forgotten Request may still refer to them.
func (x *call) stopped() bool { return x.comm != nil && x.comm.process.Err() != nil }

// exit is called when the program's call returns, though the operation may go on.
func (x *call) exit() {
	x.endTrace()
	x.leave()
}

func (x *call) leave() {
	if s := x.slot; s != nil {
		x.slot = nil
		x.comm.leave(s)
	}
}

// remember records where the call was made, for when its stack is gone.
func (x *call) remember() {
	x.waiter.Stack.Capture()
	x.waiter.Captured = true
}

// detach makes the call a request, which must be waited for.
func (x *call) detach() operation {
	if c := x.comm; c != nil {
		c.mu.Lock()
		if x.next = c.requests; x.next != nil {
			x.next.prev = x
		}
		x.listed, c.requests = true, x
		c.mu.Unlock()
		x.exit()
	}
	return x.operation
}

// close takes a request off the communicator's list, and ends the trace. The call is
// still counted as active.
func (x *call) close() {
	if x.listed {
		x.unlist()
	}
	x.endTrace()
}

func (x *call) unlist() {
	c := x.comm
	c.mu.Lock()
	if x.prev == nil {
		c.requests = x.next
	} else {
		x.prev.next = x.next
	}
	if x.next != nil {
		x.next.prev = x.prev
	}
	x.listed, x.prev, x.next = false, nil, nil
	c.mu.Unlock()
}

// ownsSlot reports whether the call has a slot to itself.
func (x *call) ownsSlot() bool { return x.slot != nil && x.slot != &x.comm.shared }

// resetAndLeave readies x for another call. It gives up the slot last, since the
// slot's next owner may take x from there at once.
func (x *call) resetAndLeave() {
	c, s := x.comm, x.slot
	x.comm, x.slot, x.err, x.waiter.Link, x.waiter.Ctx = nil, nil, nil, nil, nil
	if s != nil {
		c.leave(s)
	}
}

// wrap adds the call's name and line to err.
func (x *call) wrap(err error) error {
	if err == nil {
		return nil
	}
	if agreed, ok := errors.AsType[*Error](err); ok && agreed.Ranks != nil && !errors.Is(err, ErrAborted) {
		return agreed
	}
	name, line := x.site()
	return &Error{Call: name, Line: line, Err: err}
}

func (x *call) site() (name, line string) {
	if x.waiter.Captured {
		return x.waiter.Stack.Resolve()
	}
	return site.Here()
}
