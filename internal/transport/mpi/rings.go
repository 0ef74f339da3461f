package mpi

import (
	"slices"
	"sync/atomic"

	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/transport"
	"github.com/mpipe-go/mpipe/internal/transport/node"
)

// Between the processes of a machine, envelopes pass through rings in shared memory instead of MPI.
// All those from one process to another go the same way, and so stay in order.

// ringBytes is the longest message that follows its envelope through a ring. MPI copies longer ones
// once, not twice.
const ringBytes = 64 << 10

// rings are a process's ends of those. They are set before its first message.
type rings struct {
	// own is nil if the machine has none.
	own *node.Ring
	// outboxes has one for each world rank of this machine, from firstLocal on, and nil for any others between.
	outboxes   []*outbox
	firstLocal int
	// allLocal says that no envelope comes through MPI.
	allLocal bool

	// backedUp has the outboxes whose queues are not empty. The engine's mutex guards it.
	backedUp []*outbox
}

// An outbox is the way to one process.
type outbox struct {
	ring *node.Ring
	// queue has the envelopes that wait for room in the ring. The engine's mutex guards it.
	queue []*operation
	// queued says that there are some, which no other may overtake.
	queued atomic.Bool
}

func (e *engine) openRings(memory *node.Memory, machine *link) {
	e.mu.Lock()
	defer e.mu.Unlock()
	first, last := int(slices.Min(machine.worldRanks)), int(slices.Max(machine.worldRanks))
	e.rings = rings{own: memory.Ring(machine.rank), outboxes: make([]*outbox, last+1-first), firstLocal: first, allLocal: machine.size == e.Size}
	for rank := range machine.size {
		e.outboxes[machine.WorldRank(rank)-first] = &outbox{ring: memory.Ring(rank)}
	}
}

// outbox returns that for a world rank, or nil.
func (r *rings) outbox(rank int) *outbox {
	if i := rank - r.firstLocal; uint(i) < uint(len(r.outboxes)) {
		return r.outboxes[i]
	}
	return nil
}

// packIntoRing sends a standard message whole, with no other copy, and reports whether it could.
func (l *link) packIntoRing(from *endpoint, m *transport.Message) bool {
	r, box := &m.Region, l.e.outbox(l.WorldRank(m.Peer))
	if box == nil || r.Device != nil || r.Size() > ringBytes || box.queued.Load() {
		return false
	}
	header := l.envelopeFor(from, m, shortMessage, r.Size())
	record, at := box.ring.Reserve(header.size())
	if record == nil {
		return false
	}
	from.sent.Add(1)
	b := (*envelope)(mem.Start(record))
	r.Pack(record[envelopeBytes:])
	*b = header
	b.describe(r.Elem)
	box.ring.Publish(record, at)
	return true
}

// put copies an envelope to the ring, if that has room.
func (o *outbox) put(b *envelope) bool {
	record, at := o.ring.Reserve(b.size())
	if record != nil {
		copy(record, b.bytes())
		o.ring.Publish(record, at)
	}
	return record != nil
}

// sendToRing sends op's envelope, and reports whether that is over. Otherwise the engine takes it over.
func (e *engine) sendToRing(op *operation, box *outbox) (over bool) {
	if !box.queued.Load() && box.put(&op.buffer.envelope) {
		e.recycle(op)
		return true
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if op.message != nil {
		op.message.State = op
	}
	if box.queue = append(box.queue, op); !box.queued.Swap(true) {
		e.backedUp = append(e.backedUp, box)
	}
	e.underWay.Add(1)
	return false
}

// pollRings sends the envelopes for which there is now room, and takes one that has come. It needs
// the engine's mutex.
func (e *engine) pollRings() (found bool) {
	for i, box := range slices.Backward(e.backedUp) {
		for len(box.queue) > 0 && box.put(&box.queue[0].buffer.envelope) {
			e.underWay.Add(-1)
			e.complete(box.queue[0], nil)
			box.queue[0], box.queue, found = nil, box.queue[1:], true
		}
		if len(box.queue) == 0 {
			box.queued.Store(false)
			e.backedUp = slices.Delete(e.backedUp, i, i+1)
		}
	}
	record := e.own.Peek()
	if record == nil {
		return found
	}
	e.readEnvelope((*envelope)(mem.Start(record)))
	e.own.Drop(record)
	return true
}
