package mpi

import (
	"sync/atomic"
	"unsafe"

	"github.com/mpipe-go/mpipe/internal/mem/elem"
	"github.com/mpipe-go/mpipe/internal/transport"
)

// An inbox takes the envelopes that reach the process. Its methods need the
// engine's mutex.
type inbox struct {
	// envelopes and payloadComm are private duplicates of the world.
	envelopes, payloadComm uintptr
	// joined says that those exist, and that the inbox is open.
	joined   atomic.Bool
	incoming *envelopeBuffer
	receive  request
	// posted says that receive is under way.
	posted bool
	// arrived counts the envelopes that have come as traffic, and sentByClosed
	// those that were sent from endpoints that are now closed.
	arrived, sentByClosed int64
	// sentOfPayloads counts those that are about a payload, and belong to no endpoint.
	sentOfPayloads atomic.Int64

	// endpoints has an entry for each context that is in use or has a message,
	// which may come before this rank has made the communicator.
	endpoints    map[uint64]*endpoint
	lastEndpoint *endpoint
	// unfetched has the long messages that wait for a receive.
	unfetched map[payloadKey]*arrival
	// elems describes the other ranks' element types, by hash.
	elems    map[uint64]*elem.Type
	lastElem *elem.Type

	// askers have asked whether this rank has finished. finished has an entry for
	// each rank that it has asked, which is true once that has answered.
	askers   []int
	finished map[int]bool
}

type payloadKey struct{ source, tag int }

func (in *inbox) initInbox() {
	in.incoming, in.lastElem, in.lastEndpoint = newBuffers[envelopeBuffer](), elem.Byte, new(endpoint)
	in.endpoints, in.unfetched = map[uint64]*endpoint{}, map[payloadKey]*arrival{}
	in.elems, in.finished = map[uint64]*elem.Type{}, map[int]bool{}
}

func (in *inbox) endpoint(context uint64) *endpoint {
	if in.lastEndpoint.context != context {
		if in.lastEndpoint = in.endpoints[context]; in.lastEndpoint == nil {
			in.lastEndpoint = &endpoint{context: context}
			in.endpoints[context] = in.lastEndpoint
		}
	}
	return in.lastEndpoint
}

func (in *inbox) closeEndpoint(context uint64) {
	if closed := in.endpoints[context]; closed != nil {
		in.sentByClosed += closed.sent.Load()
		delete(in.endpoints, context)
	}
}

// sent counts the envelopes of this process that must arrive before the job can end.
func (in *inbox) sent() int64 {
	n := in.sentByClosed + in.sentOfPayloads.Load()
	for _, from := range in.endpoints {
		n += from.sent.Load()
	}
	return n
}

func (in *inbox) elemOf(b *envelope) *elem.Type {
	if in.lastElem.Hash != b.elemHash {
		if in.lastElem = in.elems[b.elemHash]; in.lastElem == nil {
			in.lastElem = b.elem()
			in.elems[b.elemHash] = in.lastElem
		}
	}
	return in.lastElem
}

// openInbox makes the receive for envelopes. It is persistent, so MPI need not make
// and free a request for each message.
func (e *engine) openInbox() error {
	size := unsafe.Sizeof(*e.incoming)
	err := e.Check(e.RecvInit.Call(at(e.incoming), size, e.types.Byte, e.anySource, 0, e.envelopes, at(&e.receive.handle)))
	e.joined.Store(err == nil)
	return err
}

// pollInbox takes one envelope, if one has come. It leaves starting the receive again
// to the next poll, so that this envelope's receiver is not kept waiting.
func (e *engine) pollInbox() bool {
	var done bool
	var code uintptr
	if e.posted {
		done, code = e.done(&e.receive)
	} else {
		done, code = e.startAndTest(&e.receive, e.Start, &[7]uintptr{at(&e.receive.handle)})
	}
	if e.posted = !done; !done {
		return false
	}
	if int32(code) != 0 {
		e.failOn(e.Check(code))
		return false
	}
	e.readEnvelope(&e.incoming.envelope)
	return true
}

// readEnvelope passes an envelope that has arrived to its endpoint.
func (e *engine) readEnvelope(b *envelope) {
	sender := int(b.worldSource)
	switch b.kind {
	case question:
		e.askers = append(e.askers, sender)
		return
	case answer:
		e.finished[sender] = true
		return
	case receipt, nextPart:
		e.readIPCEnvelope(b)
		return
	}
	to := e.endpoint(b.context)
	e.arrived++
	to.arrived++
	h := transport.Header{Envelope: transport.Envelope{Source: int(b.source), Tag: int(b.tag)}, Elem: e.elemOf(b), Bytes: int(b.contentsBytes)}
	if b.kind == shortMessage {
		e.arriveShort(to, &h, b.contents())
		return
	}
	var payload payloadKey
	if payload, h.Bytes = b.payload(); b.kind != withdrawal {
		e.arriveLong(to, &h, payload, b)
	} else if a := e.unfetched[payload]; a != nil {
		to.matcher.Remove(a)
		e.drop(a)
	}
}

// closeInbox is called once no more messages can come.
func (e *engine) closeInbox() {
	if !e.joined.Swap(false) {
		return
	}
	if e.posted {
		e.Cancel.Call(at(&e.receive.handle))
		for done := false; !done; {
			done, _ = e.done(&e.receive)
		}
	}
	e.RequestFree.Call(at(&e.receive.handle))
}
