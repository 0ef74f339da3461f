package comm

import (
	"github.com/mpipe-go/mpipe/internal/bind"
	"github.com/mpipe-go/mpipe/internal/transport"
	"github.com/mpipe-go/mpipe/pipe"
)

var (
	gatherForm, igatherForm   = newForms("Gather", transport.Gather, false)
	gathervForm, igathervForm = newForms("Gatherv", transport.Gather, true)
)

// Gather puts each rank's send, all of one length, in the root's recv, in rank
// order. Only the root's recv is used. In place, the root passes one buffer
// with its own block already there.
func Gather[T any, S pipe.SendBuffer[T], R pipe.RecvBuffer[T]](c *Comm, send S, recv R, root int) error {
	return blocking(c, gatherForm, send, recv, nil, root)
}

// Igather starts a [Gather].
func Igather[T any, S pipe.SendBuffer[T], R pipe.RecvBuffer[T]](c *Comm, send S, recv R, root int) *Request {
	return &Request{op: nonblocking(c, igatherForm, send, recv, nil, root)}
}

// Gatherv is [Gather] for blocks of any length. The root's recv gives their
// lengths with views.Counts, or learns them with views.AutoCounts or views.Resize.
func Gatherv[T any, S pipe.SendBuffer[T], R pipe.RecvBuffer[T]](c *Comm, send S, recv R, root int) error {
	return blocking(c, gathervForm, send, recv, nil, root)
}

// Igatherv starts a [Gatherv].
func Igatherv[T any, S pipe.SendBuffer[T], R pipe.RecvBuffer[T]](c *Comm, send S, recv R, root int) *Request {
	return &Request{op: nonblocking(c, igathervForm, send, recv, nil, root)}
}

// GatherValue returns each rank's x on the root, and nothing elsewhere. It
// reuses dst, which may be nil, if its capacity is enough.
func GatherValue[T any](c *Comm, dst []T, x T, root int) ([]T, error) {
	k := c.collective(gatherForm, root)
	defer k.release()
	bind.Value(&k.SendBuffer.Buffer, x)
	return collect(k, dst)
}

// GatherSlice returns the ranks' slices, of any lengths, joined on the root,
// and nothing elsewhere. It reuses dst, which may be nil, if its capacity is enough.
func GatherSlice[T any](c *Comm, dst, send []T, root int) ([]T, error) {
	k := c.collective(gathervForm, root)
	defer k.release()
	bind.Slice(&k.SendBuffer.Buffer, send)
	return collect(k, dst)
}
