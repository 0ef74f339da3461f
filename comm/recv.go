package comm

import (
	"github.com/mpipe-go/mpipe/internal/bind"
	"github.com/mpipe-go/mpipe/internal/transport"
	"github.com/mpipe-go/mpipe/pipe"
)

// Recv blocks until a message from a rank, or [AnySource], with a tag, or
// [AnyTag], is in buf. Messages from one rank arrive in the order of sending.
// One that is longer than buf is [ErrTruncated], unless buf sizes itself.
func Recv[T any, R pipe.RecvBuffer[T]](c *Comm, buf R, from int, tag Tag[T]) (Status, error) {
	t := c.transfer(transport.Receive, from, int(tag))
	defer t.release()
	bind.Recv(&t.buffer, buf, bind.OneBlock)
	return t.do()
}

// Irecv starts a [Recv], and returns at once even if buf sizes itself.
// Receives match messages in the order in which they were started.
func Irecv[T any, R pipe.RecvBuffer[T]](c *Comm, buf R, from int, tag Tag[T]) *Request {
	return &Request{op: irecv(c, buf, from, tag)}
}

// RecvValue receives a message of exactly one element.
func RecvValue[T any](c *Comm, from int, tag Tag[T]) (T, Status, error) {
	t := c.transfer(transport.Receive, from, int(tag))
	defer t.release()
	bind.Value(&t.buffer, *new(T))
	status, err := t.do()
	if err == nil && status.Count == 0 && from != ProcNull {
		err = t.wrap(mismatch("rank %d sent an empty message with tag %d, not a value", status.Source, status.Tag))
	}
	return bind.ValueOf[T](&t.buffer, err), status, err
}

// RecvSlice receives a message of any length. It reuses dst, which may be nil,
// if its capacity is enough.
func RecvSlice[T any](c *Comm, dst []T, from int, tag Tag[T]) ([]T, Status, error) {
	t := c.transfer(transport.Receive, from, int(tag))
	defer t.release()
	bind.Growable(&t.buffer, dst)
	status, err := t.do()
	return bind.Grown(&t.buffer, dst, err), status, err
}

func irecv[T any, R pipe.RecvBuffer[T]](c *Comm, buf R, from int, tag Tag[T]) operation {
	t := c.transfer(transport.Receive, from, int(tag))
	bind.Recv(&t.buffer, buf, bind.OneBlock)
	return t.post()
}
