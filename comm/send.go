package comm

import (
	"github.com/mpipe-go/mpipe/internal/bind"
	"github.com/mpipe-go/mpipe/internal/transport"
	"github.com/mpipe-go/mpipe/pipe"
)

// Send sends buf to a rank, and returns when buf may be changed. A short
// message may be buffered, but any may block until its receive is posted, so
// two ranks that send to each other need [Sendrecv] or [Isend].
func Send[T any, S pipe.SendBuffer[T]](c *Comm, buf S, to int, tag Tag[T]) error {
	return send(c, buf, to, tag, transport.Standard)
}

// Ssend is [Send], but returns only once the receive has begun.
func Ssend[T any, S pipe.SendBuffer[T]](c *Comm, buf S, to int, tag Tag[T]) error {
	return send(c, buf, to, tag, transport.Synchronous)
}

// Isend starts a [Send].
func Isend[T any, S pipe.SendBuffer[T]](c *Comm, buf S, to int, tag Tag[T]) *Request {
	return &Request{op: isend(c, buf, to, tag, transport.Standard)}
}

// Issend starts an [Ssend].
func Issend[T any, S pipe.SendBuffer[T]](c *Comm, buf S, to int, tag Tag[T]) *Request {
	return &Request{op: isend(c, buf, to, tag, transport.Synchronous)}
}

// SendValue sends one element.
func SendValue[T any](c *Comm, x T, to int, tag Tag[T]) error {
	t := c.transfer(transport.Standard, to, int(tag))
	defer t.release()
	bind.Value(&t.buffer, x)
	_, err := t.do()
	return err
}

// SendSlice sends the elements of s.
func SendSlice[T any](c *Comm, s []T, to int, tag Tag[T]) error {
	return Send(c, pipe.Of(s), to, tag)
}

func send[T any, S pipe.SendBuffer[T]](c *Comm, buf S, to int, tag Tag[T], mode transport.Mode) error {
	t := c.transfer(mode, to, int(tag))
	defer t.release()
	bind.Send(&t.buffer, buf, bind.OneBlock)
	_, err := t.do()
	return err
}

// isend leaves making the Request to its caller, which the compiler inlines, so
// that a Request that is waited for in the same function stays on the stack.
func isend[T any, S pipe.SendBuffer[T]](c *Comm, buf S, to int, tag Tag[T], mode transport.Mode) operation {
	t := c.transfer(mode, to, int(tag))
	bind.Send(&t.buffer, buf, bind.OneBlock)
	return t.post()
}
