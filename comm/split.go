package comm

import (
	"errors"
	"math"

	"github.com/mpipe-go/mpipe/internal/transport"
)

var (
	dupForm         = newForm("Dup", transport.Barrier)
	splitForm       = newForm("Split", transport.Barrier)
	splitSharedForm = newForm("SplitShared", transport.Barrier)
	freeForm        = newForm("Free", transport.Barrier)
)

// create completes a collective call that makes a communicator.
func (k *collective) create(make func(transport.Link, *transport.Waiter) (transport.Link, error)) (*Comm, error) {
	defer k.release()
	c := k.comm
	var made *Comm
	k.action = func(k *collective) error {
		link, err := make(c.link, &k.runner)
		if err == nil && link != nil {
			made = c.derive(link)
		}
		return err
	}
	if err := k.do(); err != nil {
		return nil, err
	}
	return made, nil
}

func (k *collective) split(color, key int) (*Comm, error) {
	if color > math.MaxInt32 || key != int(int32(key)) {
		k.bad = badArgument("color %d and key %d must each fit in 32 bits", color, key)
	}
	return k.create(func(l transport.Link, w *transport.Waiter) (transport.Link, error) { return l.Split(w, color, key) })
}

// Dup returns a communicator of the same ranks, whose messages never match c's.
// It is collective.
func (c *Comm) Dup() (*Comm, error) { return c.collective(dupForm, 0).create(transport.Link.Dup) }

// Split returns a communicator of the ranks that pass the same color, ordered
// by key and then by rank. A negative color gives nil. It is collective.
func (c *Comm) Split(color, key int) (*Comm, error) {
	return c.collective(splitForm, 0).split(color, key)
}

// SplitShared returns a communicator of the ranks that can share memory, which
// are those of one machine. It is collective.
func (c *Comm) SplitShared() (*Comm, error) {
	return c.collective(splitSharedForm, 0).create(transport.Link.SplitShared)
}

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
