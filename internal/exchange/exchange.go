// Package exchange runs sets of messages that were planned and checked once, for packages
// halo and layout. Both ends of a pair of ranks list their messages in one order.
package exchange

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/internal/compound"
	"github.com/mpipe-go/mpipe/internal/transport"
)

// A Round is one set of messages.
type Round interface {
	// start posts the messages. After an error it has posted none. waits says that wait follows at once.
	start(r *Runner, waits bool) error
	// wait completes them. If the context ends first it is not done, and is called again.
	wait(r *Runner) (done bool, err error)
}

// A Runner runs one round at a time, on a communicator of its own. One goroutine at a time may use it.
type Runner struct {
	comm *comm.Comm
	link transport.Link
	call compound.Call
	// name is the package's, for errors.
	name     string
	channels []Channels

	// round is the one under way, or nil.
	round Round
	freed bool
	// gaveUp says that a Wait has given up on the round, and ignoresContext that it is
	// being completed all the same.
	gaveUp, ignoresContext bool
	// atShutdown says that finishAbandoned will be called at shutdown.
	atShutdown bool
}

// NewRunner returns a runner on a duplicate of c, for the package of that name. It takes over
// the channels. It is collective, and must be the last step of a compound collective.
func NewRunner(name string, c *comm.Comm, channels ...Channels) (*Runner, error) {
	own, err := c.Dup()
	if err != nil {
		return nil, err
	}
	return &Runner{comm: own, link: linkOf(own), call: compound.Impl.NewCall(own), name: name, channels: channels}, nil
}

// Start begins a round, for the user's call of that name.
func (r *Runner) Start(call string, round Round) error { return r.start(call, round, false) }

func (r *Runner) start(call string, round Round, waits bool) error {
	if err := r.idle(call); err != nil {
		return err
	}
	err := compound.Err(r.comm)
	if err == nil {
		err = round.start(r, waits)
	}
	if err != nil {
		return fmt.Errorf("%s: %s: %w", r.name, call, err)
	}
	r.round = round
	return nil
}

// Run is Start and then Wait.
func (r *Runner) Run(call string, round Round) error {
	if err := r.start(call, round, true); err != nil {
		return err
	}
	return r.Wait()
}

// Wait completes the round, if there is one. If the context ends first, the round stays under way.
func (r *Runner) Wait() error {
	if r.round == nil {
		return nil
	}
	done, err := r.round.wait(r)
	if r.gaveUp = !done; done {
		r.round = nil
	} else if !r.atShutdown {
		r.atShutdown = true
		r.comm.AtShutdown(r.finishAbandoned)
	}
	return err
}

// waitAll returns the first error of some requests, or the context's as soon as that ends.
func (r *Runner) waitAll(requests []comm.Request) (first error) {
	for i := range requests {
		if r.ignoresContext {
			compound.IgnoreContext(&requests[i])
		}
		_, err := requests[i].Wait()
		if r.contextEnded(err) {
			return err
		}
		first = cmp.Or(first, err)
	}
	return first
}

func (r *Runner) contextEnded(err error) bool {
	return err != nil && errors.Is(err, r.comm.Context().Err())
}

// finishAbandoned completes a round that Wait gave up on, if there is one,
// whatever the context says. The other ranks need this one's part of it.
func (r *Runner) finishAbandoned() error {
	if !r.gaveUp {
		return nil
	}
	r.ignoresContext = true
	defer func() { r.ignoresContext = false }()
	return r.Wait()
}

// Free completes a round that was given up, and frees the communicator and the channels.
func (r *Runner) Free() error {
	if err := cmp.Or(r.finishAbandoned(), r.idle("Free")); err != nil {
		return err
	}
	// The communicator is closed already if a rank gave up on making it.
	var err error
	if !errors.Is(compound.Err(r.comm), comm.ErrClosed) {
		err = r.comm.Free()
	}
	if r.freed = err == nil || r.contextEnded(err); r.freed {
		for _, c := range r.channels {
			c.Close()
		}
	}
	return err
}

func (r *Runner) idle(call string) error {
	switch {
	case r.freed:
		return fmt.Errorf("%s: %s: %w: the exchange has been freed", r.name, call, comm.ErrClosed)
	case r.round != nil:
		return fmt.Errorf("%s: %s: %w: the exchange is under way, so call Wait first", r.name, call, comm.ErrArgument)
	}
	return nil
}

// FirstError returns nil on all ranks if own is nil on all. Otherwise it returns on all the
// lowest rank's, as an error of a class, from a call such as "halo: New".
func FirstError(c *comm.Comm, call string, class, own error) error {
	if own != nil {
		own = fmt.Errorf("on rank %d, %w", c.Rank(), own)
	}
	return FirstMessage(c, call, class, own)
}

// FirstMessage is [FirstError] without the rank's number.
func FirstMessage(c *comm.Comm, call string, class, own error) error {
	rank := c.Size()
	if own != nil {
		rank = c.Rank()
	}
	rank, err := comm.AllreduceValue(c, rank, comm.Min)
	if err != nil || rank == c.Size() {
		return err
	}
	why, err := comm.BcastSlice(c, fmt.Append(nil, own), rank)
	if err != nil {
		return err
	}
	return fmt.Errorf("%s: %w: %s", call, class, why)
}
