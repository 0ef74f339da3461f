package comm

import (
	coll "github.com/mpipe-go/mpipe/internal/collective"
	"github.com/mpipe-go/mpipe/internal/transport"
	"github.com/mpipe-go/mpipe/pipe"
)

var (
	neighborAllgatherForm, ineighborAllgatherForm   = coll.NewNeighborForms("NeighborAllgather", transport.Allgather, false)
	neighborAllgathervForm, ineighborAllgathervForm = coll.NewNeighborForms("NeighborAllgatherv", transport.Allgather, true)
	neighborAlltoallForm, ineighborAlltoallForm     = coll.NewNeighborForms("NeighborAlltoall", transport.Alltoall, false)
	neighborAlltoallvForm, ineighborAlltoallvForm   = coll.NewNeighborForms("NeighborAlltoallv", transport.Alltoall, true)
)

// A Topology is a communicator that has neighbours: a *[Cart], or a *[Comm] that comes from
// [Comm.Graph] or from a Cart.
type Topology interface{ communicator() *Comm }

func (c *Comm) communicator() *Comm { return c }

func (g *Cart) communicator() *Comm {
	if g == nil {
		return nil
	}
	return g.Comm
}

func commOf(t Topology) *Comm {
	if t == nil {
		return nil
	}
	return t.communicator()
}

// NeighborAllgather sends send, which has one length on all ranks, to each destination. recv
// has a block for each source, in the order of [Comm.Neighbors]. A block whose source is
// [ProcNull] stays as it is. It is collective over all the ranks.
func NeighborAllgather[T any, S pipe.SendBuffer[T], R pipe.RecvBuffer[T]](t Topology, send S, recv R) error {
	return blocking(commOf(t), neighborAllgatherForm, send, recv, nil, 0)
}

// IneighborAllgather starts a [NeighborAllgather].
func IneighborAllgather[T any, S pipe.SendBuffer[T], R pipe.RecvBuffer[T]](t Topology, send S, recv R) *Request {
	return &Request{op: ineighbor(t, ineighborAllgatherForm, send, recv)}
}

// NeighborAllgatherv is [NeighborAllgather] for blocks of any length. recv gives their
// lengths with views.Counts, or learns them with views.AutoCounts or views.Resize.
func NeighborAllgatherv[T any, S pipe.SendBuffer[T], R pipe.RecvBuffer[T]](t Topology, send S, recv R) error {
	return blocking(commOf(t), neighborAllgathervForm, send, recv, nil, 0)
}

// IneighborAllgatherv starts a [NeighborAllgatherv].
func IneighborAllgatherv[T any, S pipe.SendBuffer[T], R pipe.RecvBuffer[T]](t Topology, send S, recv R) *Request {
	return &Request{op: ineighbor(t, ineighborAllgathervForm, send, recv)}
}

// NeighborAlltoall is [NeighborAllgather] with a block of send for each destination. It
// may be in place.
func NeighborAlltoall[T any, S pipe.SendBuffer[T], R pipe.RecvBuffer[T]](t Topology, send S, recv R) error {
	return blocking(commOf(t), neighborAlltoallForm, send, recv, nil, 0)
}

// IneighborAlltoall starts a [NeighborAlltoall].
func IneighborAlltoall[T any, S pipe.SendBuffer[T], R pipe.RecvBuffer[T]](t Topology, send S, recv R) *Request {
	return &Request{op: ineighbor(t, ineighborAlltoallForm, send, recv)}
}

// NeighborAlltoallv is [NeighborAlltoall] for blocks of any length, which both buffers give
// or learn as in [Alltoallv].
func NeighborAlltoallv[T any, S pipe.SendBuffer[T], R pipe.RecvBuffer[T]](t Topology, send S, recv R) error {
	return blocking(commOf(t), neighborAlltoallvForm, send, recv, nil, 0)
}

// IneighborAlltoallv starts a [NeighborAlltoallv].
func IneighborAlltoallv[T any, S pipe.SendBuffer[T], R pipe.RecvBuffer[T]](t Topology, send S, recv R) *Request {
	return &Request{op: ineighbor(t, ineighborAlltoallvForm, send, recv)}
}

// ineighbor keeps its callers short enough to inline, so that their Requests stay on the stack.
func ineighbor[T any, S pipe.SendBuffer[T], R pipe.RecvBuffer[T]](t Topology, f *form, send S, recv R) operation {
	return nonblocking(commOf(t), f, send, recv, nil, 0)
}
