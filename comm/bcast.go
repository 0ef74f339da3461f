package comm

import (
	"github.com/mpipe-go/mpipe/internal/bind"
	"github.com/mpipe-go/mpipe/internal/transport"
	"github.com/mpipe-go/mpipe/pipe"
)

var bcastForm, ibcastForm = newForms("Bcast", transport.Bcast, false)

// Bcast copies the root's buf to every other rank's, which has the same length
// or sizes itself.
func Bcast[T any, B pipe.SendRecvBuffer[T]](c *Comm, buf B, root int) error {
	return blocking(c, bcastForm, buf, buf, nil, root)
}

// Ibcast starts a [Bcast].
func Ibcast[T any, B pipe.SendRecvBuffer[T]](c *Comm, buf B, root int) *Request {
	return &Request{op: nonblocking(c, ibcastForm, buf, buf, nil, root)}
}

// BcastValue returns the root's x.
func BcastValue[T any](c *Comm, x T, root int) (T, error) {
	k := c.collective(bcastForm, root)
	defer k.release()
	bind.Value(&k.SendBuffer.Buffer, x)
	got, err := single[T](k)
	if k.SendBuffer.Used && err == nil {
		got = x
	}
	return got, err
}

// BcastSlice returns the root's s. The other ranks' s may be nil, and is reused
// if its capacity is enough.
func BcastSlice[T any](c *Comm, s []T, root int) ([]T, error) {
	k := c.collective(bcastForm, root)
	defer k.release()
	bind.Slice(&k.SendBuffer.Buffer, s)
	got, err := collect(k, s)
	if k.SendBuffer.Used {
		got = s
	}
	return got, err
}
