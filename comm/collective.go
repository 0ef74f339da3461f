package comm

import (
	"errors"
	"sync"

	coll "github.com/mpipe-go/mpipe/internal/collective"
	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/transport"
	"github.com/mpipe-go/mpipe/pipe"
)

var errOverlap = coll.ErrOverlap

// A form is one of the collective functions, such as Gatherv or Igather.
type form = coll.Form

func newForm(name string, kind transport.Kind) *form { return coll.NewForm(name, kind) }

func newForms(name string, kind transport.Kind, varying bool) (blocking, nonblocking *form) {
	return coll.NewForms(name, kind, varying)
}

// A collective is a collective call, blocking or not. It is prepared and finished on
// the caller's goroutine, and run in its turn (see queue.go). Package
// internal/collective does each of those steps.
type collective struct {
	call
	coll.Part

	// action, if set, replaces the movement of data, as in Split.
	action func(*collective) error
	// setsUp marks the call that makes a plan, in which nothing arrives.
	setsUp bool

	// runner is the waiter of whichever goroutine runs the collective.
	runner job.Waiter
	queued bool
	done   job.Event
	// mu decides whether the caller or the runner recycles the collective.
	mu        sync.Mutex
	abandoned bool
}

var collectives = sync.Pool{New: func() any {
	k := new(collective)
	k.operation = k
	return k
}}

// collective begins a call. The caller binds its buffers, may add to its Terms, and
// then calls do or post.
func (c *Comm) collective(f *form, root int) *collective {
	var k *collective
	s := c.admit()
	if s != nil && s.idleCollective != nil {
		k, s.idleCollective = s.idleCollective, nil
	} else {
		k = collectives.Get().(*collective)
	}
	if !k.open(c, s) {
		return k
	}
	k.waiter.Peer, k.waiter.Passive = transport.Nobody, true
	k.runner.Link, k.runner.Captured = c.group, false
	k.Terms.Bad = k.Begin(&c.member, f, root)
	k.Terms.Private = c.cancelable != nil && !k.Nonblocking
	return k
}

// blocking is the body of every blocking collective that takes buffers.
func blocking[T any, S pipe.SendBuffer[T], R pipe.RecvBuffer[T]](c *Comm, f *form, send S, recv R, op Op[T], root int) error {
	k := c.collective(f, root)
	defer k.release()
	k.Op = op.resolve()
	coll.Bind(&k.Part, send, recv)
	return k.do()
}

// nonblocking is the body of their nonblocking twins.
func nonblocking[T any, S pipe.SendBuffer[T], R pipe.RecvBuffer[T]](c *Comm, f *form, send S, recv R, op Op[T], root int) operation {
	k := c.collective(f, root)
	k.Op = op.resolve()
	coll.Bind(&k.Part, send, recv)
	return k.post()
}

// enterOrder has the communicator watch for other goroutines that call collectives
// before this call returns. Free is exempt: it makes its own check, and must work on
// a communicator whose collectives are out of order. A plan's communicator has only one call.
func (k *collective) enterOrder() {
	if k.Form() != freeForm && k.Terms.Plan == nil {
		k.EnterOrder(&k.comm.member.Order)
	}
}

// run does the part that involves the other ranks.
func (k *collective) run() error {
	if err := k.Agree(&k.runner); err != nil {
		if f, ok := errors.AsType[*coll.Failure](err); ok {
			return &Error{Call: f.Call, Ranks: f.Ranks, Err: f.Err}
		}
		return err
	}
	if k.action != nil {
		return k.action(k)
	}
	return k.Execute()
}

func (k *collective) finish() (Status, error) {
	if k.err != nil {
		return Status{}, k.err
	}
	k.comm.process.Completed()
	if k.setsUp {
		return Status{}, nil
	}
	n, err := k.Finish()
	return Status{Count: n}, err
}

func (k *collective) bytes() int {
	if !k.ready() {
		return 0
	}
	return k.Bytes()
}

func (k *collective) release() {
	k.LeaveOrder()
	k.close()
	if k.queued {
		if k.Terms.Private {
			// The call may still be running, on its copies.
			k.Disown()
		}
		// Once k is abandoned it belongs to the runner, so the slot is given up first.
		if k.leave(); k.abandon() {
			return
		}
	}
	k.recycle()
}

func (k *collective) drop() { k.release() }

func (k *collective) recycle() {
	if k.stopped() {
		k.leave()
		return
	}
	k.Release()
	k.action, k.runner.Link, k.setsUp, k.queued, k.abandoned = nil, nil, false, false, false
	if k.ownsSlot() && k.slot.idleCollective == nil {
		k.slot.idleCollective = k
		k.resetAndLeave()
	} else {
		k.resetAndLeave()
		collectives.Put(k)
	}
}
