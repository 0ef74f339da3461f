package comm

import (
	"sync/atomic"
	"time"

	"github.com/mpipe-go/mpipe/internal/job"
)

// A collectiveQueue runs a communicator's collectives one at a time, in the order
// of their calls. A blocking one runs on its caller's goroutine if none is ahead of
// it. The others queue. A goroutine is started to run them, so that they go on
// while their caller computes, but a caller that comes to wait first runs them itself.
type collectiveQueue struct {
	// backlog counts the collectives that are running or queued.
	backlog atomic.Int32
	// queue[served:] are the collectives that wait their turn. The communicator's
	// mutex guards both fields.
	queue  []*collective
	served int
	// needsRunner says that nobody is running the queue, and runnerStarting that a
	// goroutine is on its way to do so.
	needsRunner, runnerStarting atomic.Bool
	// runner is that goroutine's function, made once so that go does not allocate.
	runner func()
}

// do runs a blocking call to its end. The caller releases k.
func (k *collective) do() error {
	c := k.comm
	if c == nil {
		return k.wrap(k.err)
	}
	k.Prepare(false)
	k.enterOrder()
	if !k.Terms.Private && c.backlog.CompareAndSwap(0, 1) {
		k.runOnCaller()
	} else {
		k.submit()
		if err := k.await(); err != nil {
			return k.wrap(err)
		}
	}
	if _, err := k.finish(); err != nil {
		return k.wrap(err)
	}
	return nil
}

// runOnCaller runs a collective that has none ahead of it, and then starts the runner
// for any that have queued meanwhile.
func (k *collective) runOnCaller() {
	c := k.comm.core
	defer func() {
		if c.backlog.Add(-1) != 0 {
			c.startRunner()
		}
	}()
	if k.action == nil {
		defer k.failOnPanic(&k.err)
	}
	k.err = k.run()
}

// post starts a nonblocking call.
func (k *collective) post() operation {
	if k.comm == nil {
		k.remember()
	} else {
		k.Prepare(true)
		k.enterOrder()
		k.submit()
		k.LeaveOrder()
	}
	return k.detach()
}

// submit adds k to the queue. Its runner reports waits under the caller's line.
func (k *collective) submit() {
	c := k.comm.core
	k.remember()
	k.runner.Stack, k.runner.Captured, k.waiter.Delegate = k.waiter.Stack, true, &k.runner
	k.queued = true
	k.done.Reset()
	c.mu.Lock()
	c.queue = append(c.queue, k)
	c.mu.Unlock()
	if c.backlog.Add(1) == 1 {
		c.startRunner()
	}
}

func (c *core) startRunner() {
	c.needsRunner.Store(true)
	if !c.runnerStarting.Load() && !c.runnerStarting.Swap(true) {
		go c.runner()
	}
}

func (c *core) runInBackground() {
	c.runnerStarting.Store(false)
	c.runQueue(nil)
}

// await runs the queue as far as k, unless another goroutine is running it or the
// caller must stay free to give up.
func (k *collective) await() error {
	if !k.ready() && k.waiter.Ctx == nil {
		k.comm.runQueue(k)
	}
	return k.waitUntilReady()
}

func (k *collective) ready() bool { return !k.queued || k.done.Happened() }

func (k *collective) events() [2]*job.Event { return [2]*job.Event{&k.done} }

// runQueue runs the queue, if nobody else is doing so, to its end or as far as last.
func (c *core) runQueue(last *collective) {
	for more := c.needsRunner.Swap(false); more; {
		k := c.dequeue()
		err := c.process.Err()
		if err == nil && last == nil && k.Nonblocking && c.world.tracer != nil {
			start := time.Now()
			err = k.runGuarded()
			c.world.tracer.RecordBackground(k.runner.Stack, start)
		} else if err == nil {
			err = k.runGuarded()
		}
		k.mu.Lock()
		abandoned := k.abandoned
		more = c.backlog.Add(-1) != 0
		k.err = err
		c.process.Signal(&k.done)
		k.mu.Unlock()
		if abandoned {
			k.runner.Abandoned.Store(false)
			k.recycle()
			c.world.abandonedEnded()
		}
		if more && k == last {
			c.startRunner()
			return
		}
	}
}

func (c *core) dequeue() *collective {
	c.mu.Lock()
	defer c.mu.Unlock()
	k := c.queue[c.served]
	c.queue[c.served] = nil
	if c.served++; 2*c.served >= len(c.queue) {
		c.queue, c.served = c.queue[:copy(c.queue, c.queue[c.served:])], 0
	}
	return k
}

func (k *collective) runGuarded() (err error) {
	defer k.failOnPanic(&err)
	return k.run()
}

// failOnPanic makes a panic in the user's reduction or container the rank's failure. If the program could
// recover, the other ranks would take its next call for the rest of this one.
func (k *collective) failOnPanic(err *error) {
	if r := recover(); r != nil {
		p := k.comm.process
		*err = job.Panicked(r)
		p.Engine.Fail(job.Failure(p.Rank, 1, *err))
	}
}

// abandon leaves an unfinished collective to be recycled when it ends, and
// reports whether it was unfinished.
func (k *collective) abandon() bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.abandoned = !k.done.Happened(); k.abandoned {
		k.runner.Abandoned.Store(true)
		k.comm.world.numAbandoned.Add(1)
	}
	return k.abandoned
}
