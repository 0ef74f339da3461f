package comm

import (
	"github.com/mpipe-go/mpipe/internal/transport"
	"github.com/mpipe-go/mpipe/pipe"
)

var (
	scanForm, iscanForm     = newForms("Scan", transport.Scan, false)
	exscanForm, iexscanForm = newForms("Exscan", transport.Exscan, false)
)

// Scan gives rank i the reduction of the send of ranks 0 to i. It may be in place.
func Scan[T any, S pipe.SendBuffer[T], R pipe.RecvBuffer[T]](c *Comm, send S, recv R, op Op[T]) error {
	return blocking(c, scanForm, send, recv, op, 0)
}

// Iscan starts a [Scan].
func Iscan[T any, S pipe.SendBuffer[T], R pipe.RecvBuffer[T]](c *Comm, send S, recv R, op Op[T]) *Request {
	return &Request{op: nonblocking(c, iscanForm, send, recv, op, 0)}
}

// Exscan gives rank i the reduction of the send of ranks 0 to i−1. Rank 0 gets
// the reduction's identity: 0 for Sum, 1 for Prod, the type's greatest value for
// Min, with index −1 for MinLoc, and so on. For a [Func] it gets the zero value.
// It may be in place.
func Exscan[T any, S pipe.SendBuffer[T], R pipe.RecvBuffer[T]](c *Comm, send S, recv R, op Op[T]) error {
	return blocking(c, exscanForm, send, recv, op, 0)
}

// Iexscan starts an [Exscan].
func Iexscan[T any, S pipe.SendBuffer[T], R pipe.RecvBuffer[T]](c *Comm, send S, recv R, op Op[T]) *Request {
	return &Request{op: nonblocking(c, iexscanForm, send, recv, op, 0)}
}

// ScanValue returns the reduction of x over ranks 0 to this one.
func ScanValue[T any](c *Comm, x T, op Op[T]) (T, error) {
	return reduceValue(c, scanForm, x, op, 0)
}

// ExscanValue returns the reduction of x over the ranks before this one, as [Exscan] does.
func ExscanValue[T any](c *Comm, x T, op Op[T]) (T, error) {
	return reduceValue(c, exscanForm, x, op, 0)
}
