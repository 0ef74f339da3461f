package comm

import (
	"sync/atomic"

	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/parallel/publish"
)

// A room knows how many calls are inside a communicator, so that it is neither
// freed nor closed under them. A call enters first and then checks that the
// communicator is usable; whoever closes it does the reverse.
type room struct {
	// A seat takes one atomic write to use, and standing two. Sendrecv needs a pair.
	seats    [2]seat
	floor    seat
	standing atomic.Int32
}

// A seat belongs to one call at a time.
type seat struct {
	taken atomic.Uint32
	// idle is left by one call for the next, which spares both the pool.
	idle *transfer
}

func (r *room) enter() *seat {
	for i := range r.seats {
		if s := &r.seats[i]; s.taken.Load() == 0 && s.taken.CompareAndSwap(0, 1) {
			return s
		}
	}
	r.standing.Add(1)
	return &r.floor
}

func (r *room) leave(s *seat) {
	if s == &r.floor {
		r.standing.Add(-1)
	} else {
		publish.Uint32(&s.taken, 0)
	}
}

func (r *room) occupants() int {
	return int(r.seats[0].taken.Load()+r.seats[1].taken.Load()) + int(r.standing.Load())
}

var (
	errNil   = job.Errorf(ErrClosed, "the communicator is nil: this rank is not in it")
	errFreed = job.Errorf(ErrClosed, "the communicator has been freed")
	errOver  = job.Errorf(ErrClosed, "the rank's function has returned, and its communicators are closed")
)

func (c *Comm) isNil() bool { return c == nil || c.core == nil }

// usable says why no call can begin, if so.
func (c *Comm) usable() error {
	if c.isNil() {
		return errNil
	}
	err := c.process.Err()
	if err == nil && c.freed.Load() {
		err = errFreed
	}
	return err
}

// admit enters c, unless it is nil. The seat is for [call.open].
func (c *Comm) admit() *seat {
	if c.isNil() {
		return nil
	}
	return c.enter()
}
