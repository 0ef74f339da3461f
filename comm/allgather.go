package comm

import (
	"github.com/mpipe-go/mpipe/internal/bind"
	"github.com/mpipe-go/mpipe/internal/transport"
	"github.com/mpipe-go/mpipe/pipe"
)

var (
	allgatherForm, iallgatherForm   = newForms("Allgather", transport.Allgather, false)
	allgathervForm, iallgathervForm = newForms("Allgatherv", transport.Allgather, true)
)

// Allgather puts each rank's send, all of one length, in every rank's recv, in
// rank order. In place, a rank passes one buffer with its own block already there.
func Allgather[T any, S pipe.SendBuffer[T], R pipe.RecvBuffer[T]](c *Comm, send S, recv R) error {
	return blocking(c, allgatherForm, send, recv, nil, 0)
}

// Iallgather starts an [Allgather].
func Iallgather[T any, S pipe.SendBuffer[T], R pipe.RecvBuffer[T]](c *Comm, send S, recv R) *Request {
	return &Request{op: nonblocking(c, iallgatherForm, send, recv, nil, 0)}
}

// Allgatherv is [Allgather] for blocks of any length. recv gives their lengths
// with views.Counts, or learns them with views.AutoCounts or views.Resize.
func Allgatherv[T any, S pipe.SendBuffer[T], R pipe.RecvBuffer[T]](c *Comm, send S, recv R) error {
	return blocking(c, allgathervForm, send, recv, nil, 0)
}

// Iallgatherv starts an [Allgatherv].
func Iallgatherv[T any, S pipe.SendBuffer[T], R pipe.RecvBuffer[T]](c *Comm, send S, recv R) *Request {
	return &Request{op: nonblocking(c, iallgathervForm, send, recv, nil, 0)}
}

// AllgatherValue returns each rank's x. It reuses dst, which may be nil, if its
// capacity is enough.
func AllgatherValue[T any](c *Comm, dst []T, x T) ([]T, error) {
	k := c.collective(allgatherForm, 0)
	defer k.release()
	bind.Value(&k.SendBuffer.Buffer, x)
	return collect(k, dst)
}

// AllgatherSlice returns the ranks' slices, of any lengths, joined. It reuses
// dst, which may be nil, if its capacity is enough.
func AllgatherSlice[T any](c *Comm, dst, send []T) ([]T, error) {
	k := c.collective(allgathervForm, 0)
	defer k.release()
	bind.Slice(&k.SendBuffer.Buffer, send)
	return collect(k, dst)
}
