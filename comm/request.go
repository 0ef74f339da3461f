package comm

import (
	"errors"
	"runtime"
	"slices"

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
		if x.comm == nil || r.op.linger() {
			r.complete(x)
		} else if err := x.comm.process.Wait(&x.waiter, r.op.ready); err == nil {
			r.complete(x)
		} else {
			defer x.exit()
			return Status{}, x.wrap(err)
		}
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
	if x := r.enter(); x != nil {
		ready := r.op.ready()
		if !ready {
			x.comm.process.Engine.Yield()
		}
		if x.exit(); !ready {
			return Status{}, false, nil
		}
	}
	status, err = r.Wait()
	return status, true, err
}

// Cancel takes back a receive that has not yet matched a message. Wait then
// returns at once, with [ErrCanceled] if it was in time and with the message if
// not. Sends and collectives cannot be canceled.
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
	if t.started {
		t.withdraw()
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

// WaitAny waits for one of the pending requests, which are of one rank, and
// returns its index and result. The index is −1 if none is pending, or if the
// context of the first that is has ended.
func WaitAny(reqs ...*Request) (int, Status, error) {
	pending := func(r *Request) bool { return r != nil && r.op != nil }
	i := slices.IndexFunc(reqs, pending)
	if i < 0 {
		return -1, Status{}, nil
	}
	if x := reqs[i].enter(); x != nil && x.comm != nil {
		first := i
		peer, passive, link := x.waiter.Peer, x.waiter.Passive, x.waiter.Link
		shared := false // with a goroutine that runs a collective
		for _, r := range reqs {
			if !pending(r) {
				continue
			}
			other := &r.op.common().waiter
			x.waiter.Passive, shared = x.waiter.Passive && other.Passive, shared || other.Passive
			if other.Link != link || other.Peer != peer {
				x.waiter.Link, x.waiter.Peer = x.comm.world.comm.link, AnySource
			}
		}
		err := x.comm.process.Wait(&x.waiter, func() bool {
			i = slices.IndexFunc(reqs, func(r *Request) bool { return pending(r) && r.op.ready() })
			if i < 0 && shared {
				runtime.Gosched()
			}
			return i >= 0
		})
		x.waiter.Peer, x.waiter.Passive, x.waiter.Link = peer, passive, link
		x.exit()
		if err != nil && !x.stopped() {
			return -1, Status{}, x.wrap(err)
		} else if err != nil {
			i = first
		}
	}
	status, err := reqs[i].Wait()
	return i, status, err
}
