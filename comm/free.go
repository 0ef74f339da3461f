package comm

import (
	"errors"

	"github.com/mpipe-go/mpipe/internal/transport"
)

var freeForm = newForm("Free", transport.Barrier)

// Free releases a communicator that has no calls or requests under way. It is
// collective. Freeing nil does nothing. MPI has room for only about a thousand
// communicators at once; those that are left are freed when the job ends.
func (c *Comm) Free() error {
	if c == nil {
		return nil
	}
	k := c.collective(freeForm, 0)
	defer k.release()
	if k.comm == nil {
		return k.do()
	}
	// Refusing calls first means that none can begin after they are counted.
	c.freed.Store(true)
	c.mu.Lock()
	busy := c.requests != nil || c.occupants() > 1
	c.mu.Unlock()
	switch {
	case c.core == c.world.comm.core:
		k.bad = badArgument("the world cannot be freed")
	case busy:
		k.bad = badArgument("the communicator is in use: wait for its requests and calls first")
	}
	k.action = func(*collective) error { return c.free() }
	err := k.do()
	if errors.Is(err, ErrArgument) || errors.Is(err, ErrMismatch) {
		c.freed.Store(false)
	}
	return err
}

func (c *core) free() (err error) {
	if c.private != nil {
		err = c.private.free()
	}
	c.world.register(c, false)
	return errors.Join(err, c.link.Free())
}
