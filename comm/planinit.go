package comm

import (
	"github.com/mpipe-go/mpipe/internal/bind"
	"github.com/mpipe-go/mpipe/internal/transport"
	"github.com/mpipe-go/mpipe/pipe"
)

// SendInit returns a [Plan] of [Send]. Its messages match any receive.
func SendInit[T any, S pipe.SendBuffer[T]](c *Comm, buf S, to int, tag Tag[T]) (*Plan, error) {
	return planMessage(func() *transfer {
		t := c.transfer(transport.Standard, to, int(tag))
		bind.Send(&t.buffer, buf, bind.OneBlock)
		return t
	})
}

// RecvInit returns a [Plan] of [Recv]. Its buffer may size itself.
func RecvInit[T any, R pipe.RecvBuffer[T]](c *Comm, buf R, from int, tag Tag[T]) (*Plan, error) {
	return planMessage(func() *transfer {
		t := c.transfer(transport.Receive, from, int(tag))
		bind.Recv(&t.buffer, buf, bind.OneBlock)
		return t
	})
}

// BarrierInit returns a [Plan] of [Barrier].
func BarrierInit(c *Comm) (*Plan, error) {
	return planCollective(c, ibarrierForm, pipe.Of[byte](nil), pipe.Of[byte](nil), nil, 0)
}

// BcastInit returns a [Plan] of [Bcast].
func BcastInit[T any, B pipe.SendRecvBuffer[T]](c *Comm, buf B, root int) (*Plan, error) {
	return planCollective(c, ibcastForm, buf, buf, nil, root)
}

// GatherInit returns a [Plan] of [Gather].
func GatherInit[T any, S pipe.SendBuffer[T], R pipe.RecvBuffer[T]](c *Comm, send S, recv R, root int) (*Plan, error) {
	return planCollective(c, igatherForm, send, recv, nil, root)
}

// GathervInit returns a [Plan] of [Gatherv].
func GathervInit[T any, S pipe.SendBuffer[T], R pipe.RecvBuffer[T]](c *Comm, send S, recv R, root int) (*Plan, error) {
	return planCollective(c, igathervForm, send, recv, nil, root)
}

// ScatterInit returns a [Plan] of [Scatter].
func ScatterInit[T any, S pipe.SendBuffer[T], R pipe.RecvBuffer[T]](c *Comm, send S, recv R, root int) (*Plan, error) {
	return planCollective(c, iscatterForm, send, recv, nil, root)
}

// ScattervInit returns a [Plan] of [Scatterv].
func ScattervInit[T any, S pipe.SendBuffer[T], R pipe.RecvBuffer[T]](c *Comm, send S, recv R, root int) (*Plan, error) {
	return planCollective(c, iscattervForm, send, recv, nil, root)
}

// AllgatherInit returns a [Plan] of [Allgather].
func AllgatherInit[T any, S pipe.SendBuffer[T], R pipe.RecvBuffer[T]](c *Comm, send S, recv R) (*Plan, error) {
	return planCollective(c, iallgatherForm, send, recv, nil, 0)
}

// AllgathervInit returns a [Plan] of [Allgatherv].
func AllgathervInit[T any, S pipe.SendBuffer[T], R pipe.RecvBuffer[T]](c *Comm, send S, recv R) (*Plan, error) {
	return planCollective(c, iallgathervForm, send, recv, nil, 0)
}

// AlltoallInit returns a [Plan] of [Alltoall].
func AlltoallInit[T any, S pipe.SendBuffer[T], R pipe.RecvBuffer[T]](c *Comm, send S, recv R) (*Plan, error) {
	return planCollective(c, ialltoallForm, send, recv, nil, 0)
}

// AlltoallvInit returns a [Plan] of [Alltoallv].
func AlltoallvInit[T any, S pipe.SendBuffer[T], R pipe.RecvBuffer[T]](c *Comm, send S, recv R) (*Plan, error) {
	return planCollective(c, ialltoallvForm, send, recv, nil, 0)
}

// ReduceInit returns a [Plan] of [Reduce].
func ReduceInit[T any, S pipe.SendBuffer[T], R pipe.RecvBuffer[T]](c *Comm, send S, recv R, op Op[T], root int) (*Plan, error) {
	return planCollective(c, ireduceForm, send, recv, op, root)
}

// AllreduceInit returns a [Plan] of [Allreduce].
func AllreduceInit[T any, S pipe.SendBuffer[T], R pipe.RecvBuffer[T]](c *Comm, send S, recv R, op Op[T]) (*Plan, error) {
	return planCollective(c, iallreduceForm, send, recv, op, 0)
}

// ReduceScatterInit returns a [Plan] of [ReduceScatter].
func ReduceScatterInit[T any, S pipe.SendBuffer[T], R pipe.RecvBuffer[T]](c *Comm, send S, recv R, op Op[T]) (*Plan, error) {
	return planCollective(c, ireduceScatterForm, send, recv, op, 0)
}

// ScanInit returns a [Plan] of [Scan].
func ScanInit[T any, S pipe.SendBuffer[T], R pipe.RecvBuffer[T]](c *Comm, send S, recv R, op Op[T]) (*Plan, error) {
	return planCollective(c, iscanForm, send, recv, op, 0)
}

// ExscanInit returns a [Plan] of [Exscan].
func ExscanInit[T any, S pipe.SendBuffer[T], R pipe.RecvBuffer[T]](c *Comm, send S, recv R, op Op[T]) (*Plan, error) {
	return planCollective(c, iexscanForm, send, recv, op, 0)
}

// NeighborAllgatherInit returns a [Plan] of [NeighborAllgather].
func NeighborAllgatherInit[T any, S pipe.SendBuffer[T], R pipe.RecvBuffer[T]](t Topology, send S, recv R) (*Plan, error) {
	return planCollective(commOf(t), ineighborAllgatherForm, send, recv, nil, 0)
}

// NeighborAllgathervInit returns a [Plan] of [NeighborAllgatherv].
func NeighborAllgathervInit[T any, S pipe.SendBuffer[T], R pipe.RecvBuffer[T]](t Topology, send S, recv R) (*Plan, error) {
	return planCollective(commOf(t), ineighborAllgathervForm, send, recv, nil, 0)
}

// NeighborAlltoallInit returns a [Plan] of [NeighborAlltoall].
func NeighborAlltoallInit[T any, S pipe.SendBuffer[T], R pipe.RecvBuffer[T]](t Topology, send S, recv R) (*Plan, error) {
	return planCollective(commOf(t), ineighborAlltoallForm, send, recv, nil, 0)
}

// NeighborAlltoallvInit returns a [Plan] of [NeighborAlltoallv].
func NeighborAlltoallvInit[T any, S pipe.SendBuffer[T], R pipe.RecvBuffer[T]](t Topology, send S, recv R) (*Plan, error) {
	return planCollective(commOf(t), ineighborAlltoallvForm, send, recv, nil, 0)
}
