package comm

import (
	"github.com/mpipe-go/mpipe/internal/transport"
	"github.com/mpipe-go/mpipe/pipe"
)

var (
	reduceForm, ireduceForm               = newForms("Reduce", transport.Reduce, false)
	allreduceForm, iallreduceForm         = newForms("Allreduce", transport.Allreduce, false)
	reduceScatterForm, ireduceScatterForm = newForms("ReduceScatter", transport.ReduceScatter, false)
)

// Reduce combines the ranks' send, element by element, into the root's recv.
// Only the root's recv is used. It may be in place.
func Reduce[T any, S pipe.SendBuffer[T], R pipe.RecvBuffer[T]](c *Comm, send S, recv R, op Op[T], root int) error {
	return blocking(c, reduceForm, send, recv, op, root)
}

// Ireduce starts a [Reduce].
func Ireduce[T any, S pipe.SendBuffer[T], R pipe.RecvBuffer[T]](c *Comm, send S, recv R, op Op[T], root int) *Request {
	return &Request{op: nonblocking(c, ireduceForm, send, recv, op, root)}
}

// Allreduce combines the ranks' send, element by element, into every rank's
// recv. It may be in place.
func Allreduce[T any, S pipe.SendBuffer[T], R pipe.RecvBuffer[T]](c *Comm, send S, recv R, op Op[T]) error {
	return blocking(c, allreduceForm, send, recv, op, 0)
}

// Iallreduce starts an [Allreduce].
func Iallreduce[T any, S pipe.SendBuffer[T], R pipe.RecvBuffer[T]](c *Comm, send S, recv R, op Op[T]) *Request {
	return &Request{op: nonblocking(c, iallreduceForm, send, recv, op, 0)}
}

// ReduceScatter combines the ranks' send, element by element, and gives block i
// of the result to rank i. The blocks are equal, unless send has views.Counts,
// the same on all ranks. In place, the block comes to the front of the buffer.
func ReduceScatter[T any, S pipe.SendBuffer[T], R pipe.RecvBuffer[T]](c *Comm, send S, recv R, op Op[T]) error {
	return blocking(c, reduceScatterForm, send, recv, op, 0)
}

// IreduceScatter starts a [ReduceScatter].
func IreduceScatter[T any, S pipe.SendBuffer[T], R pipe.RecvBuffer[T]](c *Comm, send S, recv R, op Op[T]) *Request {
	return &Request{op: nonblocking(c, ireduceScatterForm, send, recv, op, 0)}
}

// ReduceValue returns the reduction of each rank's x on the root, and zero elsewhere.
func ReduceValue[T any](c *Comm, x T, op Op[T], root int) (T, error) {
	return reduceValue(c, reduceForm, x, op, root)
}

// AllreduceValue returns the reduction of each rank's x.
func AllreduceValue[T any](c *Comm, x T, op Op[T]) (T, error) {
	return reduceValue(c, allreduceForm, x, op, 0)
}
