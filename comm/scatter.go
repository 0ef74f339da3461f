package comm

import (
	"github.com/mpipe-go/mpipe/internal/bind"
	coll "github.com/mpipe-go/mpipe/internal/collective"
	"github.com/mpipe-go/mpipe/internal/transport"
	"github.com/mpipe-go/mpipe/pipe"
)

var (
	scatterForm, iscatterForm   = newForms("Scatter", transport.Scatter, false)
	scattervForm, iscattervForm = newForms("Scatterv", transport.Scatter, true)
)

// Scatter deals the root's send, in equal blocks, to the ranks' recv. Only the
// root's send is used. In place, the root passes one buffer, which stays as it is.
func Scatter[T any, S pipe.SendBuffer[T], R pipe.RecvBuffer[T]](c *Comm, send S, recv R, root int) error {
	return blocking(c, scatterForm, send, recv, nil, root)
}

// Iscatter starts a [Scatter].
func Iscatter[T any, S pipe.SendBuffer[T], R pipe.RecvBuffer[T]](c *Comm, send S, recv R, root int) *Request {
	return &Request{op: nonblocking(c, iscatterForm, send, recv, nil, root)}
}

// Scatterv is [Scatter] for blocks of any length, which the root's send gives
// with views.Counts or views.Flatten. recv has its block's length, or sizes itself.
func Scatterv[T any, S pipe.SendBuffer[T], R pipe.RecvBuffer[T]](c *Comm, send S, recv R, root int) error {
	return blocking(c, scattervForm, send, recv, nil, root)
}

// Iscatterv starts a [Scatterv].
func Iscatterv[T any, S pipe.SendBuffer[T], R pipe.RecvBuffer[T]](c *Comm, send S, recv R, root int) *Request {
	return &Request{op: nonblocking(c, iscattervForm, send, recv, nil, root)}
}

// ScatterValue returns the root's values[rank].
func ScatterValue[T any](c *Comm, values []T, root int) (T, error) {
	k := c.collective(scatterForm, root)
	defer k.release()
	bind.Slice(&k.SendBuffer.Buffer, values)
	return single[T](k)
}

// ScatterSlices returns the root's buckets[rank]. It reuses dst, which may be
// nil, if its capacity is enough.
func ScatterSlices[T any](c *Comm, dst []T, buckets [][]T, root int) ([]T, error) {
	k := c.collective(scattervForm, root)
	defer k.release()
	coll.BindBuckets(&k.Part, buckets)
	return collect(k, dst)
}
