package comm

import (
	"context"
	"errors"
	"sync"

	"github.com/mpipe-go/mpipe/internal/bind"
	"github.com/mpipe-go/mpipe/internal/compound"
	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/transport"
)

// This file implements package compound, whose comment has the design.

var (
	typedOpeningForm   = newForm("a typed opening", transport.Barrier)
	summaryOpeningForm = newForm("a summary opening", transport.Allreduce)
	mergeSummaries     = ownFunc(compound.Merge)
)

func init() { compound.Impl = compounds{} }

type compounds struct{}

func (compounds) Err(c compound.Comm) error { return c.(*Comm).usable() }

func (compounds) Link(c compound.Comm) any { return c.(*Comm).link }

func (compounds) IgnoreContext(request any) {
	if r := request.(*Request); r.op != nil {
		r.op.common().waiter.Ctx = nil
	}
}

func (compounds) Listen(request any) {
	if r := request.(*Request); r.op != nil {
		r.op.common().waiter.Listening = true
	}
}

func (compounds) CanGiveUp(c compound.Comm) bool {
	comm := c.(*Comm)
	return comm != nil && comm.cancelable != nil
}

func (compounds) Open(c compound.Comm, opening compound.Opening) (compound.Summary, error) {
	k := c.(*Comm).opening(opening)
	defer k.release()
	if opening.Elem != nil {
		// Without an action, unchecked ranks would make a barrier that Queue does not.
		k.action = func(*collective) error { return nil }
		return compound.Summary{}, k.do()
	}
	return single[compound.Summary](k)
}

func (compounds) Queue(c compound.Comm, opening compound.Opening, body func(compound.Comm, compound.Summary) error) error {
	k := c.(*Comm).opening(opening)
	defer k.release()
	if opening.Elem == nil {
		bind.Value(&k.RecvBuffer.Buffer, compound.Summary{})
	}
	var own error
	err := k.doWithBody(func(who *caller) error {
		var all compound.Summary
		if opening.Elem == nil {
			// An action replaces the reduction, so this one has to do it.
			if err := k.Execute(); err != nil {
				return err
			}
			all = *(*compound.Summary)(k.Recv.Ptr)
		}
		err := body(who.inner(who.comm.link), all)
		if _, ofACall := errors.AsType[*Error](err); !ofACall {
			// The body made this error, so it must reach the user as it is.
			own, err = err, nil
		}
		return err
	})
	if err != nil {
		return err
	}
	return own
}

// opening begins the first step of a compound collective.
func (c *Comm) opening(o compound.Opening) (k *collective) {
	if o.Elem != nil {
		k = c.collective(typedOpeningForm, 0)
		k.Terms.Elem, k.Terms.Bad = o.Elem, job.Argument(o.Elem.Err)
	} else {
		k = c.collective(summaryOpeningForm, 0)
		k.Op = mergeSummaries.resolve()
		bind.Value(&k.SendBuffer.Buffer, o.Summary)
	}
	k.Terms.Detail = o.Name
	// A wait would capture too deep a stack to reach the user's line.
	k.runner.Stack.Capture()
	k.runner.Captured = true
	return k
}

// doWithBody is do, with body as k's action. Under a context that can end, body
// runs in the background, whether or not the caller is still there.
func (k *collective) doWithBody(body func(*caller) error) error {
	if k.comm == nil {
		return k.do()
	}
	who := k.caller()
	defer who.stay()
	k.action = func(*collective) error {
		err := body(who)
		// A call in the background finds no user's line on its stack. do adds it.
		if e, ok := errors.AsType[*Error](err); ok && e.Ranks == nil {
			return e.Err
		}
		return err
	}
	return k.do()
}

// A caller is the goroutine that waits for a compound collective. As a context
// it ends when the communicator's does, unless stay has been called before.
type caller struct {
	context.Context
	// comm is the communicator that the user passed.
	comm *Comm
	gone chan struct{}
	// stay reports whether the caller is still waiting. If so, the caller can no
	// longer give up, and is sure to get the result.
	stay func() bool
}

// callerKey finds the caller in the context of an inner communicator.
type callerKey struct{}

// caller returns whoever waits for k, or for the body that k is a step of.
func (k *collective) caller() *caller {
	c := k.comm
	if who, ok := c.ctx.Value(callerKey{}).(*caller); ok {
		return who
	}
	who := &caller{Context: c.ctx, comm: c, stay: func() bool { return true }}
	if c.cancelable != nil {
		who.gone = make(chan struct{})
		who.stay = sync.OnceValue(context.AfterFunc(c.ctx, func() { close(who.gone) }))
		k.waiter.Ctx = who
	}
	return who
}

func (who *caller) Done() <-chan struct{} { return who.gone }

func (who *caller) Err() error {
	select {
	case <-who.gone:
		return who.Context.Err()
	default:
		return nil
	}
}

// inner returns a communicator over link for a body's own calls. It has a queue
// of its own, as the body holds up the user's, and a context that never ends.
// Its world is apart too, so that traces and shutdown see only the user's call.
func (who *caller) inner(link transport.Link) *Comm {
	apart := &world{comm: who.comm.World(), cores: map[*core]bool{}}
	ctx := context.WithValue(context.Background(), callerKey{}, who)
	return (&Comm{core: &core{world: apart}, ctx: ctx}).derive(link)
}
