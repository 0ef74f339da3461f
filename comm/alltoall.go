package comm

import (
	coll "github.com/mpipe-go/mpipe/internal/collective"
	"github.com/mpipe-go/mpipe/internal/transport"
	"github.com/mpipe-go/mpipe/pipe"
)

var (
	alltoallForm, ialltoallForm   = newForms("Alltoall", transport.Alltoall, false)
	alltoallvForm, ialltoallvForm = newForms("Alltoallv", transport.Alltoall, true)
)

// Alltoall sends block j of rank i's send to block i of rank j's recv. All the
// blocks have one length. It may be in place.
func Alltoall[T any, S pipe.SendBuffer[T], R pipe.RecvBuffer[T]](c *Comm, send S, recv R) error {
	return blocking(c, alltoallForm, send, recv, nil, 0)
}

// Ialltoall starts an [Alltoall].
func Ialltoall[T any, S pipe.SendBuffer[T], R pipe.RecvBuffer[T]](c *Comm, send S, recv R) *Request {
	return &Request{op: nonblocking(c, ialltoallForm, send, recv, nil, 0)}
}

// Alltoallv is [Alltoall] for blocks of any length. send gives their lengths
// with views.Counts or views.Flatten. recv gives them with views.Counts, or
// learns them with views.AutoCounts or views.Resize.
func Alltoallv[T any, S pipe.SendBuffer[T], R pipe.RecvBuffer[T]](c *Comm, send S, recv R) error {
	return blocking(c, alltoallvForm, send, recv, nil, 0)
}

// Ialltoallv starts an [Alltoallv].
func Ialltoallv[T any, S pipe.SendBuffer[T], R pipe.RecvBuffer[T]](c *Comm, send S, recv R) *Request {
	return &Request{op: nonblocking(c, ialltoallvForm, send, recv, nil, 0)}
}

// AlltoallSlices sends buckets[j] to rank j, and returns what this rank gets,
// joined in rank order. It reuses dst, which may be nil, if its capacity is enough.
func AlltoallSlices[T any](c *Comm, dst []T, buckets [][]T) ([]T, error) {
	k := c.collective(alltoallvForm, 0)
	defer k.release()
	coll.BindBuckets(&k.Part, buckets)
	return collect(k, dst)
}
