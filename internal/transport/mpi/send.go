package mpi

import (
	"github.com/mpipe-go/mpipe/internal/dl"
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/transport"
)

// isShort reports whether the elements can travel inside an envelope.
func isShort(r *mem.Region) bool { return r.Device == nil && r.Size() <= shortBytes }

// send starts m from an endpoint of the link, and reports whether it is over. A
// checked message is an envelope, and then a payload unless it fits inside. A plain
// endpoint sends only the elements.
func (l *link) send(from *endpoint, m *transport.Message) (over bool) {
	if !from.plain && m.Mode == transport.Standard && l.packIntoRing(from, m) {
		return true
	}
	e, r, op := l.e, &m.Region, newOperation()
	op.pace.step(r.Size())
	op.message = m
	if !from.plain && m.Mode == transport.Standard && isShort(r) {
		return l.sendEnvelope(op, from, m, shortMessage, 0)
	}

	if m.Peer == l.rank && m.Mode == transport.Standard && r.Size() <= transport.EagerBytes {
		// MPICH buffers a short message for every rank but the sender itself.
		buffered := mem.Scratch(r.Elem, r.Len)
		if m.Err = mem.Copy(&buffered, r, r.Len); m.Err != nil {
			buffered.Return()
			e.recycle(op)
			return true
		}
		r, op.message, op.ownsRegion, over = &buffered, nil, true, true
	}
	isend := e.Isend
	if m.Mode == transport.Synchronous {
		isend = e.Issend
	}
	if from.plain {
		return e.sendRegion(op, isend, r, m.Peer, m.Tag, l.comm) || over
	}

	to := destination{isend, l.WorldRank(m.Peer), 1 + int(e.payloads.Add(1)%int64(e.maxTag))}
	if r.Device != nil && l.sendFromDevice(from, m, to) {
		e.recycle(op)
		return false
	}
	op.awaitsPeer, op.payloadTag = true, to.tag
	l.sendEnvelope(newOperation(), from, m, longMessage, to.tag)
	return e.sendRegion(op, isend, r, to.rank, to.tag, e.payloadComm) || over
}

// sendFromDevice starts a checked send of device memory, unless it leaves that to a GPU-aware MPI.
func (l *link) sendFromDevice(from *endpoint, m *transport.Message, to destination) bool {
	e := l.e
	switch {
	case l.export(from, m, to):
		return true
	case e.takesPayload(m.Region.Device, to.rank):
		return false
	}
	p := e.newPipeline(m, mem.Region{}, pieceBytes())
	p.payloadTag, m.State = to.tag, p
	l.sendEnvelope(newOperation(), from, m, messageInPieces, to.tag)
	p.send(&m.Region, to)
	return true
}

// takesPayload reports whether MPI can have device memory in a message to or from a world rank. What a
// rank sends itself, Open MPI may copy as if it were host memory.
func (e *engine) takesPayload(d mem.Device, peer int) bool { return peer != e.Rank && e.reaches(d) }

// sendEnvelope sends an envelope about m from op's buffer, and counts it as sent.
func (l *link) sendEnvelope(op *operation, from *endpoint, m *transport.Message, kind envelopeKind, payloadTag int) (over bool) {
	b, r := &op.buffer, &m.Region
	if kind == shortMessage {
		b.envelope = l.envelopeFor(from, m, kind, r.Size())
		r.Pack(b.rest[:])
	} else {
		b.envelope = l.envelopeFor(from, m, kind, payloadBytes)
		b.setPayload(payloadTag, r.Size())
	}
	return l.sendFilledEnvelope(op, from, m)
}

// sendFilledEnvelope is sendEnvelope for one that lacks only the description of its elements.
func (l *link) sendFilledEnvelope(op *operation, from *endpoint, m *transport.Message) (over bool) {
	op.buffer.describe(m.Region.Elem)
	from.sent.Add(1)
	return l.e.sendToInbox(op, l.WorldRank(m.Peer))
}

func (e *engine) sendToInbox(op *operation, to int) (over bool) {
	if box := e.outbox(to); box != nil {
		return e.sendToRing(op, box)
	}
	b := &op.buffer
	return e.testOrTrack(op, e.Isend, &[7]uintptr{at(b), uintptr(b.size()), e.types.Byte, uintptr(to), 0, e.envelopes, at(&op.handle)})
}

func (e *engine) sendRegion(op *operation, isend dl.Func, r *mem.Region, to, tag int, comm uintptr) (over bool) {
	t := e.types.Of(r, r.Len)
	over = e.testOrTrack(op, isend, &[7]uintptr{e.use(op, r), t.Count, t.Datatype, uintptr(to), uintptr(tag), comm, at(&op.handle)})
	e.types.Release(t)
	return over
}

// testOrTrack starts a send and tests it, since most are complete at once. It reports whether
// this one is. Otherwise the engine takes it over.
func (e *engine) testOrTrack(op *operation, isend dl.Func, args *[7]uintptr) (over bool) {
	done, code := e.startAndTest(&op.request, isend, args)
	if done && int32(code) == 0 {
		e.recycle(op)
		return true
	}
	e.mu.Lock()
	defer e.unlock()
	if done {
		e.complete(op, e.Check(code))
	} else {
		e.track(op)
	}
	return false
}

// notify sends an envelope that is not about any communicator.
func (e *engine) notify(to int, kind envelopeKind) {
	op := newOperation()
	op.buffer.envelope = envelope{kind: kind, worldSource: int32(e.Rank)}
	e.sendToInbox(op, to)
}

// notifyOfPayload sends one about the payload that has a tag, with a number of bytes. It counts as traffic.
func (e *engine) notifyOfPayload(to int, kind envelopeKind, tag, bytes int) {
	op := newOperation()
	op.buffer.envelope = envelope{kind: kind, worldSource: int32(e.Rank), contentsBytes: payloadBytes}
	op.buffer.setPayload(tag, bytes)
	e.sentOfPayloads.Add(1)
	e.sendToInbox(op, to)
}

// cancelSend cannot take a send back: Open MPI is unable to, and MPI 4 deprecates
// it. But a short message has been copied, so its send can succeed now.
func (e *engine) cancelSend(m *transport.Message) (ending bool) {
	e.mu.Lock()
	defer e.unlock()
	e.testOperations()
	if op, _ := m.State.(*operation); op != nil && op.region.Elem == nil {
		op.message, m.State = nil, nil
		e.Signal(&m.Done)
	}
	return m.Done.Happened()
}

// Abandon tells the receiver of a checked send, which then drops the message
// unless it has matched it already.
func (l *link) Abandon(m *transport.Message) {
	e, payloadTag := l.e, 0
	e.mu.Lock()
	over := m.Done.Happened()
	if m.Mode <= transport.Synchronous {
		switch s := m.State.(type) {
		case *operation:
			s.message, s.ownsRegion, payloadTag = nil, true, s.payloadTag
		case *pipeline:
			s.message, s.abandoned, payloadTag = nil, m.Region, s.payloadTag
		case *ipcTransfer:
			s.message, payloadTag = nil, s.peer.tag
		}
	}
	e.mu.Unlock()
	if over {
		m.Region.Return()
	}
	if payloadTag != 0 {
		l.sendEnvelope(newOperation(), l.messages, m, withdrawal, payloadTag)
	}
}
