package comm

import (
	"strings"
	"sync"
	"sync/atomic"

	"github.com/zeebo/xxh3"

	"github.com/mpipe-go/mpipe/internal/bind"
	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/mem/elem"
	"github.com/mpipe-go/mpipe/internal/transport"
	"github.com/mpipe-go/mpipe/pipe"
)

// A form is one of the collective functions, short forms aside.
type form struct {
	name        string
	hash        uint64
	kind        transport.Kind
	varying     bool
	nonblocking bool
}

func newForm(name string, kind transport.Kind) *form {
	return &form{name: name, hash: xxh3.HashString(name) | 1, kind: kind}
}

func newForms(name string, kind transport.Kind, varying bool) (blocking, nonblocking *form) {
	blocking, nonblocking = newForm(name, kind), newForm("I"+strings.ToLower(name[:1])+name[1:], kind)
	blocking.varying, nonblocking.varying, nonblocking.nonblocking = varying, varying, true
	return blocking, nonblocking
}

// A collective is one rank's part in a collective call, blocking or not. It is
// prepared and finished on the caller's goroutine, and run in its turn.
type collective struct {
	call
	transport.Collective
	form            *form
	send, recv      bind.Buffer
	sends, receives bool
	elem            *elem.Type
	// count is the length of a block if all are alike, or −1 while unknown.
	count int
	// infers says that this rank must learn counts from the others.
	infers bool
	// keepsOwn marks the root of a Scatter in place, which receives nothing.
	keepsOwn bool
	// private says that the caller may give up, so the transport gets copies.
	private bool
	// late receives for a private call that must first learn its counts.
	late mem.Region
	// detail is whatever else the ranks must agree on.
	detail string
	// action replaces the movement of data, as in Split.
	action func(*collective) error

	// bad is what is wrong on this rank, and other a rank that it concerns.
	bad   error
	other int

	agreement, second agreement
	aux               transport.Collective
	// ints has the send and receive counts and displacements, and two spares.
	ints [6][]int

	// runner is the waiter of whichever goroutine runs the collective.
	runner job.Waiter
	queued bool
	done   atomic.Bool
	// mu decides whether the caller or the runner recycles the collective.
	mu        sync.Mutex
	abandoned bool
}

var collectives = sync.Pool{New: func() any {
	k := new(collective)
	k.operation = k
	return k
}}

// collective begins a call. The caller binds its buffers, and then calls do or post.
func (c *Comm) collective(f *form, root int) *collective {
	k := collectives.Get().(*collective)
	k.form, k.Kind, k.Varying, k.Nonblocking, k.Root = f, f.kind, f.varying, f.nonblocking, root
	k.sends, k.receives, k.other = false, false, -1
	if !k.open(c, c.admit()) {
		return k
	}
	k.waiter.Peer, k.waiter.Passive = transport.Nobody, true
	k.runner.Link, k.runner.Captured = c.link, false
	k.private = c.cancelable != nil && !f.nonblocking
	if uint(root) >= uint(c.size) {
		k.bad = badArgument("there is no rank %d to be the root: the communicator has ranks 0 to %d", root, c.size-1)
	} else if f.kind != transport.Barrier {
		k.sends = !f.kind.FromRoot() || c.rank == root
		k.receives = (!f.kind.ToRoot() || c.rank == root) && (f.kind != transport.Bcast || c.rank != root)
	}
	return k
}

// ranksIf returns the size of the communicator for a side with a block for each rank.
func (k *collective) ranksIf(blocked bool) int {
	if blocked && k.comm != nil {
		return k.comm.size
	}
	return 0
}

// bindBuffers takes the buffers that matter on this rank.
func bindBuffers[T any, S pipe.SendBuffer[T], R pipe.RecvBuffer[T]](k *collective, send S, recv R, op Op[T]) *collective {
	k.Op = op.resolve()
	if k.sends {
		bind.Send(&k.send, send, k.ranksIf(k.Kind.Deals()))
	}
	if k.receives {
		bind.Recv(&k.recv, recv, k.ranksIf(k.Kind.Collects()))
	} else if _, slice := any(recv).(pipe.Slice[T]); !slice && k.comm != nil && !k.comm.checked {
		// With no agreement, only this buffer shows whether the receivers infer.
		bind.Inspect[T](&k.recv, recv, k.ranksIf(k.Kind.Collects()))
	}
	return k
}

// blocking is the body of every blocking collective that takes buffers.
func blocking[T any, S pipe.SendBuffer[T], R pipe.RecvBuffer[T]](c *Comm, f *form, send S, recv R, op Op[T], root int) error {
	k := c.collective(f, root)
	defer k.release()
	return bindBuffers(k, send, recv, op).do()
}

// nonblocking is the body of their nonblocking twins.
func nonblocking[T any, S pipe.SendBuffer[T], R pipe.RecvBuffer[T]](c *Comm, f *form, send S, recv R, op Op[T], root int) operation {
	return bindBuffers(c.collective(f, root), send, recv, op).post()
}

// run does the part that involves the other ranks.
func (k *collective) run() error {
	if k.comm.checked {
		return k.runChecked()
	}
	switch {
	case k.bad != nil:
		return k.bad
	case k.action != nil:
		return k.action(k)
	case k.infers && k.Varying:
		if err := k.exchangeCounts(); err != nil {
			return err
		}
	case k.infers && k.Kind.FromRoot():
		if err := k.broadcastCount(); err != nil {
			return err
		}
	}
	if k.sizeRecv(); k.bad != nil {
		return k.bad
	}
	return k.comm.link.Collective(&k.runner, &k.Collective)
}

func (k *collective) finish() (Status, error) {
	if k.err != nil {
		return Status{}, k.err
	}
	k.send.Observe(&k.Send)
	if !k.receives || k.keepsOwn {
		return Status{}, nil
	}
	if k.Kind == transport.Exscan && k.comm.rank == 0 {
		k.Op.Identity(k.Recv.Ptr, k.count)
	}
	if k.late.Loan != nil {
		if err := k.deliverLate(); err != nil {
			return Status{}, err
		}
	}
	k.recv.Observe(&k.Recv)
	n := k.extent()
	return Status{Count: n}, k.recv.Commit(n)
}

func (k *collective) bytes() (n int) {
	if k.queued && !k.done.Load() {
		return 0
	}
	for _, b := range []*bind.Buffer{&k.send, &k.recv} {
		if b.User.Len > 0 && !b.Deferred() {
			n += b.User.Size()
		}
	}
	return n
}

func (k *collective) release() {
	k.close()
	k.leave()
	if !k.queued || !k.abandon() {
		k.recycle()
	}
}

func (k *collective) drop() { k.release() }

func (k *collective) recycle() {
	if k.stopped() {
		return
	}
	k.send.Release()
	k.recv.Release()
	if k.late.Loan != nil {
		k.late.Return()
		k.late = mem.Region{}
	}
	k.Collective = transport.Collective{}
	k.elem, k.detail, k.action, k.bad, k.runner.Link = nil, "", nil, nil, nil
	k.infers, k.keepsOwn, k.queued, k.abandoned = false, false, false, false
	k.reset()
	collectives.Put(k)
}
