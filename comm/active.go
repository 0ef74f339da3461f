package comm

import (
	"sync/atomic"
	"time"

	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/parallel/publish"
)

// activeCalls counts the calls inside a communicator, so that it is neither freed
// nor closed under them. A call is counted first and then checks that the
// communicator is usable; whoever closes it does the reverse.
//
// Most calls claim one of two fixed slots, which costs one atomic operation. The
// others increment a shared counter. There are two because Sendrecv is two calls.
type activeCalls struct {
	slots [2]callSlot
	// shared stands for the slot of each call that overflow counts.
	shared   callSlot
	overflow atomic.Int32
}

// A callSlot belongs to one call at a time.
type callSlot struct {
	taken atomic.Uint32
	// A call leaves its operation here for the next call of its kind, which is
	// quicker than a sync.Pool. The shared slot holds none.
	idleTransfer   *transfer
	idleCollective *collective
}

func (a *activeCalls) enter() *callSlot {
	for i := range a.slots {
		if s := &a.slots[i]; s.taken.Load() == 0 && s.taken.CompareAndSwap(0, 1) {
			return s
		}
	}
	a.overflow.Add(1)
	return &a.shared
}

func (a *activeCalls) leave(s *callSlot) {
	if s == &a.shared {
		a.overflow.Add(-1)
	} else {
		publish.Uint32(&s.taken, 0)
	}
}

func (a *activeCalls) numActive() int {
	return int(a.slots[0].taken.Load()+a.slots[1].taken.Load()) + int(a.overflow.Load())
}

// The states of a communicator.
const (
	inUse = iota
	// freeing lasts until it is known whether a Free succeeds.
	freeing
	freed
)

var (
	errNil   = job.Errorf(ErrClosed, "the communicator is nil: this rank is not in it")
	errFreed = job.Errorf(ErrClosed, "the communicator has been freed")
	errOver  = job.Errorf(ErrClosed, "the rank's function has returned, and its communicators are closed")
)

func (c *Comm) isNil() bool { return c == nil || c.core == nil }

// usable says why no call can begin, if so. A call that comes during a Free waits
// to see whether that is refused.
func (c *Comm) usable() error {
	if c.isNil() {
		return errNil
	}
	for {
		switch err, state := c.process.Err(), c.state.Load(); {
		case err != nil || state == inUse:
			return err
		case state == freed:
			return errFreed
		case c.ctx.Err() != nil:
			return c.ctx.Err()
		}
		time.Sleep(time.Millisecond)
	}
}

// admit counts a call as active, and returns its slot for [call.open]. If c is nil,
// so is the slot.
func (c *Comm) admit() *callSlot {
	if c.isNil() {
		return nil
	}
	return c.enter()
}
