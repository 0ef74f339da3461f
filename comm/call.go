package comm

import (
	"errors"
	"time"

	"github.com/mpipe-go/mpipe/internal/site"
	"github.com/mpipe-go/mpipe/internal/transport"
)

// An operation is a transfer or a collective, as a Request sees it.
type operation interface {
	common() *call
	// ready makes progress, and reports whether finish can be called.
	ready() bool
	// linger is ready for a caller that is about to wait, and may do the work.
	linger() bool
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
	waiter transport.Waiter
	err    error

	// entered says that the calling goroutine counts in comm.calls, since began.
	entered bool
	began   time.Time
	// A listed call is among comm.requests.
	listed     bool
	prev, next *call
}

func (x *call) common() *call { return x }

// open enters c, and reports whether it could.
func (x *call) open(c *Comm) bool {
	x.waiter.Captured = false
	if x.err = c.enter(); x.err != nil {
		return false
	}
	x.comm, x.entered, x.began = c, true, c.traceStart()
	x.waiter.Link, x.waiter.Ctx = c.link, c.cancelable
	return true
}

// reenter enters the communicator again, for a request. It fails once the rank
// has stopped, whose shutdown then disposes of the operation.
func (x *call) reenter() error {
	c := x.comm
	if c == nil {
		return nil
	}
	c.calls.Add(1)
	if err := c.process.Err(); err != nil {
		c.leave()
		return err
	}
	x.entered, x.began = true, c.traceStart()
	return nil
}

// stopped reports whether the rank has stopped. Its operations are then never
// reused: other ranks, MPI or a forgotten Request may still refer to them.
func (x *call) stopped() bool { return x.comm != nil && x.comm.process.Err() != nil }

// exit leaves the communicator, if the call is in it.
func (x *call) exit() {
	if !x.entered {
		return
	}
	x.entered = false
	if tracer := x.comm.world.tracer; tracer != nil {
		tracer.Record(x.began, x.tracedBytes())
	}
	x.comm.leave()
}

// tracedBytes counts a request's bytes once, when it completes.
func (x *call) tracedBytes() int {
	if x.listed {
		return 0
	}
	return x.operation.bytes()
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

// close undoes open and detach.
func (x *call) close() {
	if x.listed {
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
	x.exit()
}

func (x *call) reset() {
	x.comm, x.err, x.waiter.Link, x.waiter.Ctx = nil, nil, nil, nil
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

// argument puts the error of a container or stage in the class ErrArgument.
func argument(err error) error {
	if err == nil || transport.ClassOf(err) != 0 {
		return err
	}
	return badArgument("%w", err)
}
