package comm

import (
	"github.com/mpipe-go/mpipe/internal/job"
)

// A communicator's collectives run one at a time, in the order of their calls.
// A blocking one runs on its caller's goroutine if none is ahead of it. The
// others queue, and whoever takes the baton runs the queue: a goroutine that is
// started for it, so that they go on while their caller computes, or the caller
// if it comes to wait first.

// do runs a blocking call to its end. The caller releases k.
func (k *collective) do() error {
	c := k.comm
	if c == nil {
		return k.wrap(k.err)
	}
	k.prepare()
	if k.enterOrder() {
		defer c.order.Leave()
	}
	if !k.private && c.backlog.CompareAndSwap(0, 1) {
		k.runInline()
	} else {
		k.submit()
		k.linger()
		if err := c.process.Wait(&k.waiter, k.ready); err != nil {
			return k.wrap(err)
		}
	}
	if _, err := k.finish(); err != nil {
		return k.wrap(err)
	}
	return nil
}

func (k *collective) runInline() {
	c := k.comm.core
	defer func() {
		if c.backlog.Add(-1) != 0 {
			c.offerBaton()
		}
	}()
	k.err = k.run()
}

// post starts a nonblocking call.
func (k *collective) post() operation {
	if k.comm == nil {
		k.remember()
	} else {
		k.prepare()
		if k.enterOrder() {
			defer k.comm.order.Leave()
		}
		k.submit()
	}
	return k.detach()
}

func (k *collective) submit() {
	c := k.comm.core
	k.remember()
	k.runner.Stack, k.runner.Captured = k.waiter.Stack, true
	k.queued = true
	k.done.Store(false)
	c.mu.Lock()
	c.queue = append(c.queue, k)
	c.mu.Unlock()
	if c.backlog.Add(1) == 1 {
		c.offerBaton()
	}
}

func (c *core) offerBaton() {
	c.baton.Store(true)
	if !c.summoned.Load() && !c.summoned.Swap(true) {
		go c.runner()
	}
}

func (c *core) answerSummons() {
	c.summoned.Store(false)
	c.drain(nil)
}

// linger runs the queue as far as k, unless another goroutine is running it.
func (k *collective) linger() bool {
	if !k.ready() && k.waiter.Ctx == nil {
		k.comm.drain(k)
	}
	return k.ready()
}

func (k *collective) ready() bool { return !k.queued || k.done.Load() }

// drain runs the queue, if the baton is on offer, to its end or as far as last.
func (c *core) drain(last *collective) {
	for more := c.baton.Swap(false); more; {
		c.mu.Lock()
		k := c.queue[c.served]
		c.queue[c.served] = nil
		if c.served++; 2*c.served >= len(c.queue) {
			c.queue, c.served = c.queue[:copy(c.queue, c.queue[c.served:])], 0
		}
		c.mu.Unlock()

		err := c.process.Err()
		if err == nil {
			err = k.runGuarded()
		}
		k.mu.Lock()
		abandoned := k.abandoned
		more = c.backlog.Add(-1) != 0
		k.err = err
		k.done.Store(true)
		k.mu.Unlock()
		if abandoned {
			k.runner.Abandoned.Store(false)
			k.recycle()
		}
		if c.process.Wake(); more && k == last {
			c.offerBaton()
			return
		}
	}
}

// runGuarded makes a panic in the user's reduction or container the rank's failure.
func (k *collective) runGuarded() (err error) {
	defer func() {
		if r := recover(); r != nil {
			p := k.comm.process
			err = job.Panicked(r)
			p.Engine.Fail(job.Failure(p.Rank, 1, err))
		}
	}()
	return k.run()
}

// abandon leaves an unfinished collective to be recycled when it ends, and
// reports whether it was unfinished.
func (k *collective) abandon() bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.abandoned = !k.done.Load(); k.abandoned {
		k.runner.Abandoned.Store(true)
	}
	return k.abandoned
}
