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
	t := c.probe(elem.Of[T](), from, int(tag))
	defer t.release()
	if status, found, err = t.peek(); !found && err == nil {
		c.process.PolledInVain(&t.waiter)
	}
	return status, found, err
}

// peek runs a probe without waiting. Unlike Iprobe, it keeps the processor.
func (t *transfer) peek() (status Status, found bool, err error) {
	if t.message.Polls = true; t.prepare(false) {
		t.start()
	}
	if !t.ready() && !t.withdraw() {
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
