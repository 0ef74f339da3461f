package comm

import (
	"errors"

	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/transport"
)

var freeForm = newForm("Free", transport.Barrier)

// Free releases a communicator that has no calls or requests under way. It is
// collective. Freeing nil does nothing. MPI has room for only a few thousand
// communicators at once; those that are left are freed when the job ends.
//
// If a message was sent to this rank and never received, Free drops it and returns
// [ErrMismatch], and the job will fail when the rank returns. That does not go for
// one that a receive could have taken, had it not given up.
func (c *Comm) Free() error {
	if c == nil {
		return nil
	}
	k := c.collective(freeForm, 0)
	defer k.release()
	if k.comm == nil {
		return k.do()
	}
	k.Terms.Bad = c.beginFreeing()
	refusedHere := k.Terms.Bad != nil
	k.action = func(k *collective) error {
		c.state.Store(freed)
		return c.free(&k.runner)
	}
	err := k.do()
	if e, ok := errors.AsType[*Error](err); ok && e.Ranks != nil && !refusedHere {
		c.state.Store(inUse)
	} else if !refusedHere {
		c.state.Store(freed)
	}
	return err
}

// beginFreeing holds back new calls, unless c cannot be freed.
func (c *Comm) beginFreeing() error {
	if c.core == c.world.comm.core {
		return badArgument("the world cannot be freed")
	}
	// Holding calls back first means that none can begin after they are counted.
	c.state.Store(freeing)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.requests != nil || c.numActive() > 1 {
		c.state.Store(inUse)
		return badArgument("the communicator is in use: wait for its requests and calls first")
	}
	return nil
}

func (c *core) free(w *job.Waiter) (err error) {
	if c.private != nil {
		err = c.private.free(w)
	}
	c.world.register(c, false)
	lost, freeErr := c.link.Free(w)
	c.world.mu.Lock()
	c.world.lost.Add(lost)
	c.world.mu.Unlock()
	return errors.Join(err, freeErr, lost.Err())
}
