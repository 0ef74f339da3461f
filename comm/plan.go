package comm

import (
	"context"

	coll "github.com/mpipe-go/mpipe/internal/collective"
	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/pipe"
)

// A Plan is a call that has been set up and checked once, to be started many times with no
// allocation. Each start reads its containers anew. One goroutine at a time may use a Plan.
//
// Setting up a collective is itself collective, and moves no data. Its plan has a communicator of
// its own, so ranks may start several in different orders. Its buffers must keep their lengths.
type Plan struct {
	// begin returns the call, with its buffers bound.
	begin   func() startable
	request Request
	// own has no context. It is nil for a message.
	own   *Comm
	freed bool
}

// A startable is a transfer or a collective that has yet to be started.
type startable interface {
	operation
	post() operation
	// block runs the call to its end.
	block() (Status, error)
}

func (t *transfer) block() (Status, error) { return t.do() }

func (k *collective) block() (Status, error) {
	k.Terms.Private = k.comm != nil && k.comm.cancelable != nil
	return Status{}, k.do()
}

func planMessage(begin func() *transfer) (*Plan, error) {
	t := begin()
	defer t.release()
	if !t.check() {
		return nil, t.wrap(t.err)
	}
	return &Plan{begin: func() startable { return begin() }}, nil
}

func planCollective[T any, S pipe.SendBuffer[T], R pipe.RecvBuffer[T]](c *Comm, f *form, send S, recv R, op Op[T], root int) (*Plan, error) {
	own, err := c.Dup()
	if err != nil {
		return nil, err
	}
	terms, resolved := &coll.Plan{MayGiveUp: own.cancelable != nil}, op.resolve()
	begin := func(c *Comm) *collective {
		k := c.collective(f, root)
		k.Op, k.Terms.Plan = resolved, terms
		coll.Bind(&k.Part, send, recv)
		return k
	}
	// All the ranks have come, so the rest need not heed the context.
	patient := own.WithContext(context.Background())
	if err := begin(patient).setUp(); err != nil {
		_ = patient.Free() // the first error says more
		return nil, err
	}
	return &Plan{begin: func() startable { return begin(own) }, own: patient}, nil
}

func (k *collective) setUp() error {
	defer k.release()
	k.setsUp, k.action = true, func(k *collective) error {
		k.Settle()
		return nil
	}
	return k.do()
}

// Start begins the call, as its nonblocking form does. The request is the plan's own, and must be
// completed before the next start.
func (p *Plan) Start() *Request {
	if err := p.idle(); err != nil {
		return &Request{err: err}
	}
	p.request = Request{op: p.begin().post()}
	return &p.request
}

// Run makes the call, as its blocking form does.
func (p *Plan) Run() (Status, error) {
	if err := p.idle(); err != nil {
		return Status{}, err
	}
	op := p.begin()
	defer op.release()
	return op.block()
}

// Free releases the communicator of a collective's plan, for which it is collective, even if the
// context has ended. A plan that lasts as long as the job needs no Free.
func (p *Plan) Free() error {
	if err := p.idle(); err != nil {
		return err
	}
	p.freed = true
	return p.own.Free()
}

func (p *Plan) idle() error {
	var err error
	switch {
	case p == nil || p.begin == nil:
		err = badArgument("the plan has not been set up")
	case p.freed:
		err = job.Errorf(ErrClosed, "the plan has been freed")
	case p.request.isPending():
		err = badArgument("the plan is under way: complete its request first")
	default:
		return nil
	}
	return new(call).wrap(err)
}
