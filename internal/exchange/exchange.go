// Package exchange runs sets of messages that were planned and checked once, for packages
// halo and layout. Both ends of a pair of ranks list their messages in one order.
package exchange

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/internal/compound"
)

// A Round is one set of messages.
type Round interface {
	// start posts the messages. After an error it has posted none.
	start(r *Runner) error
	// finish is called when they are all complete, with their first error.
	finish(err error) error
}

// A Runner runs one round at a time, on a communicator of its own. One goroutine at a time may use it.
type Runner struct {
	Comm *comm.Comm
	// Package begins its errors.
	Package string

	// round is the one under way, or nil.
	round Round
	// requests holds values, since keeping the pointers would allocate.
	requests []comm.Request
	freed    bool
	// gaveUp says that a Wait has given up on the round.
	gaveUp bool
	// atShutdown says that finishAbandoned will be called at shutdown.
	atShutdown bool
}

// Start begins a round, for the user's call of that name.
func (r *Runner) Start(call string, round Round) error {
	if err := r.idle(call); err != nil {
		return err
	}
	r.requests = r.requests[:0]
	err := compound.Err(r.Comm)
	if err == nil {
		err = round.start(r)
	}
	if err != nil {
		return fmt.Errorf("%s: %s: %w", r.Package, call, err)
	}
	r.round = round
	return nil
}

// Run is Start and then Wait.
func (r *Runner) Run(call string, round Round) error {
	if err := r.Start(call, round); err != nil {
		return err
	}
	return r.Wait()
}

// Wait completes the round, if there is one. If the context ends first, the round stays under way.
func (r *Runner) Wait() error {
	if r.round == nil {
		return nil
	}
	var first error
	for i := range r.requests {
		_, err := r.requests[i].Wait()
		if r.contextEnded(err) {
			if r.gaveUp = true; !r.atShutdown {
				r.atShutdown = true
				r.Comm.AtShutdown(r.finishAbandoned)
			}
			return err
		}
		first = cmp.Or(first, err)
	}
	round := r.round
	r.round, r.gaveUp = nil, false
	return round.finish(first)
}

func (r *Runner) contextEnded(err error) bool {
	return err != nil && errors.Is(err, r.Comm.Context().Err())
}

// finishAbandoned completes a round that Wait gave up on, if there is one,
// whatever the context says. The other ranks need this one's part of it.
func (r *Runner) finishAbandoned() error {
	if !r.gaveUp {
		return nil
	}
	for i := range r.requests {
		compound.IgnoreContext(&r.requests[i])
	}
	return r.Wait()
}

// Free completes a round that was given up, and frees the communicator.
func (r *Runner) Free() error {
	if err := cmp.Or(r.finishAbandoned(), r.idle("Free")); err != nil {
		return err
	}
	// The communicator is closed already if a rank gave up on making it.
	var err error
	if !errors.Is(compound.Err(r.Comm), comm.ErrClosed) {
		err = r.Comm.Free()
	}
	r.freed = err == nil || r.contextEnded(err)
	return err
}

func (r *Runner) idle(call string) error {
	switch {
	case r.freed:
		return fmt.Errorf("%s: %s: %w: the exchange has been freed", r.Package, call, comm.ErrClosed)
	case r.round != nil:
		return fmt.Errorf("%s: %s: %w: the exchange is under way, so call Wait first", r.Package, call, comm.ErrArgument)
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
