package comm

import (
	"github.com/mpipe-go/mpipe/internal/mem/elem"
	"github.com/mpipe-go/mpipe/internal/transport"
)

// Probe blocks until a message could be received, and describes it, counting in
// whole elements of T. Another goroutine may receive it first; to receive a
// message of unknown length, use [RecvSlice] or views.Resize instead.
func Probe[T any](c *Comm, from int, tag Tag[T]) (Status, error) {
	t := c.probe(elem.Of[T](), from, int(tag))
	defer t.release()
	return t.do()
}

// Iprobe is [Probe], but reports at once whether there is a message.
func Iprobe[T any](c *Comm, from int, tag Tag[T]) (status Status, found bool, err error) {
	return c.probeOnce(elem.Of[T](), from, int(tag), true)
}

// probeOnce looks for a message without waiting. If it finds none and byUser is set,
// it yields the processor, and tells the watcher that the program is polling.
func (c *Comm) probeOnce(of *elem.Type, from, tag int, byUser bool) (status Status, found bool, err error) {
	t := c.probe(of, from, tag)
	defer t.release()
	// A receive that is deferred may yet take the message.
	behind := t.check() && t.mustDefer()
	if t.message.Polls = true; !behind && t.prepare(false) {
		t.start()
	}
	if behind || !t.ready() && !t.withdraw() {
		if byUser {
			c.process.PolledInVain(&t.waiter)
		}
		return Status{}, false, nil
	}
	status, err = t.wait()
	return status, err == nil, err
}

func (c *Comm) probe(of *elem.Type, from, tag int) *transfer {
	t := c.transfer(transport.Probe, from, tag)
	t.buffer.Empty(of)
	return t
}
