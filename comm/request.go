package comm

import (
	"errors"

	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/transport"
)

// A Status describes a message that was received or probed.
type Status struct {
	Source, Tag int
	// Count is the number of elements.
	Count int
}

// A Request is a nonblocking operation. It must be completed, by Wait or by a
// Test that reports it done, before its rank returns; an error in starting it
// is reported then too. Completing it again gives the same result. A nil
// Request is complete. One goroutine at a time may use a Request.
//
// A Request that stays in its function costs no allocation. To keep one
// elsewhere at no cost, move it: slot = *comm.Isend(…).
type Request struct {
	op     operation
	status Status
	err    error
}

// Wait blocks until the operation is complete. If the communicator's context
// ends first, Wait returns its error and the request stays pending.
func (r *Request) Wait() (Status, error) {
	if r == nil {
		return Status{}, nil
	}
	if x := r.enter(); x != nil {
		if err := r.op.await(); err != nil {
			defer x.exit()
			return Status{}, x.wrap(err)
		}
		r.complete(x)
	}
	return r.status, r.err
}

// enter returns the call of a request that is pending, and otherwise nil. If
// the rank has stopped, that is the request's result.
func (r *Request) enter() *call {
	if r == nil || r.op == nil {
		return nil
	}
	x := r.op.common()
	if err := x.reenter(); err != nil {
		r.op, r.err = nil, x.wrap(err)
		return nil
	}
	return x
}

func (r *Request) complete(x *call) {
	op := r.op
	r.op = nil
	defer op.release()
	status, err := op.finish()
	r.status, r.err = status, x.wrap(err)
}

// Test reports, without blocking, whether the operation is complete, and if so
// returns what Wait would.
func (r *Request) Test() (status Status, done bool, err error) {
	if !r.poll() {
		return Status{}, false, nil
	}
	status, err = r.Wait()
	return status, true, err
}

// poll moves messages along, and reports whether Wait would return at once.
func (r *Request) poll() bool {
	x := r.enter()
	if x == nil {
		return true
	}
	defer x.exit()
	return x.comm == nil || x.poll()
}

// poll makes progress until the operation is ready or there is nothing to do. The
// bound is for a flood of other messages.
func (x *call) poll() bool {
	p, op := x.comm.process, x.operation
	for polls := 0; !op.ready() && polls < 1<<10 && p.Engine.Progress(); polls++ {
	}
	ready := op.ready()
	if !ready {
		p.PolledInVain(&x.waiter)
	}
	return ready
}

// Cancel takes back a receive that has not yet matched a message. Wait then
// returns [ErrCanceled] at once if it was in time, and otherwise waits for the
// message. Sends and collectives cannot be canceled.
func (r *Request) Cancel() error {
	x := r.enter()
	if x == nil {
		return nil
	}
	defer x.exit()
	t, ok := r.op.(*transfer)
	if !ok || t.message.Mode != transport.Receive {
		return x.wrap(job.Errorf(errors.ErrUnsupported, "only a receive can be canceled"))
	}
	if !t.ready() {
		t.cancel()
	}
	return nil
}

// WaitAll waits for every request, and returns their errors joined.
func WaitAll(reqs ...*Request) error {
	var all error
	for _, r := range reqs {
		if _, err := r.Wait(); err != nil && all == nil {
			all = err
		} else if err != nil {
			all = errors.Join(all, err)
		}
	}
	return all
}
