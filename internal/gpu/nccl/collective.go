package nccl

import (
	"cmp"

	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/mem/elem"
	"github.com/mpipe-go/mpipe/internal/reduce"
	"github.com/mpipe-go/mpipe/internal/transport"
)

// These are values of ncclDataType_t and ncclRedOp_t.
const bytesType = 1

var (
	dataTypes = map[elem.Number]uintptr{
		elem.Signed + 1: 0, elem.Unsigned + 1: bytesType, elem.Signed + 4: 2, elem.Unsigned + 4: 3, elem.Signed + 8: 4, elem.Unsigned + 8: 5,
		elem.Float + 2: 6, elem.Float + 4: 7, elem.Float + 8: 8, elem.BFloat + 2: 9,
	}
	operations = map[reduce.Code]uintptr{reduce.Sum: 0, reduce.Prod: 1, reduce.Max: 2, reduce.Min: 3}
)

// Gives reports whether NCCL has a collective, and gives mpipe's result. Its least and greatest
// of floats pass over a NaN, where Go's keep it.
func Gives(c *transport.Collective) bool {
	if !c.Kind.Reduces() {
		return c.Kind != transport.Barrier
	}
	code := c.Op.Elementary()
	_, hasType := dataTypes[c.Op.Number]
	_, hasOperation := operations[code]
	return hasType && hasOperation && (c.Op.Number < elem.Float || code == reduce.Sum || code == reduce.Prod) &&
		!c.Kind.Scans() && c.Send.Counts == nil
}

func address(r *mem.Region) uintptr {
	if r.Len == 0 {
		return 0
	}
	return r.Device.Address() + uintptr(r.Offset)
}

// Launch queues one rank's part in a collective on a stream. Its sides are empty, or on the communicator's GPU.
func (n *Comm) Launch(c *transport.Collective, rank, size int, stream uintptr) error {
	send, recv, root := address(&c.Send.Region), address(&c.Recv.Region), uintptr(c.Root)
	switch {
	case c.Kind.Reduces():
		count, t, op := uintptr(c.Send.Count*c.Op.Parts), dataTypes[c.Op.Number], operations[c.Op.Elementary()]
		switch c.Kind {
		case transport.Reduce:
			return check("ncclReduce", api.reduce.Invoke(send, recv, count, t, op, root, n.handle, stream))
		case transport.ReduceScatter:
			return check("ncclReduceScatter", api.reduceScatter.Invoke(send, recv, count, t, op, n.handle, stream))
		}
		return check("ncclAllReduce", api.allReduce.Invoke(send, recv, count, t, op, n.handle, stream))
	case c.Kind == transport.Bcast:
		data, bytes := cmp.Or(send, recv), uintptr(max(c.Send.Size(), c.Recv.Size()))
		return check("ncclBroadcast", api.broadcast.Invoke(data, data, bytes, bytesType, root, n.handle, stream))
	case c.Kind == transport.Allgather && !c.Varying:
		return check("ncclAllGather", api.allGather.Invoke(send, recv, uintptr(c.Send.Count*c.Send.Elem.Size), bytesType, n.handle, stream))
	}
	err := check("ncclGroupStart", api.groupStart.Invoke())
	for peer := 0; peer < size && err == nil; peer++ {
		var out, in mem.Region
		if c.Kind.Reaches(rank, peer, c.Root, size) {
			out = c.Sent(peer)
		}
		if c.Kind.Reaches(peer, rank, c.Root, size) {
			in = c.Received(peer)
		}
		if peer == rank && mem.Same(&out, &in) {
			continue
		}
		if out.Len > 0 {
			err = check("ncclSend", api.send.Invoke(address(&out), uintptr(out.Size()), bytesType, uintptr(peer), n.handle, stream))
		}
		if in.Len > 0 && err == nil {
			err = check("ncclRecv", api.recv.Invoke(address(&in), uintptr(in.Size()), bytesType, uintptr(peer), n.handle, stream))
		}
	}
	return cmp.Or(err, check("ncclGroupEnd", api.groupEnd.Invoke()))
}
