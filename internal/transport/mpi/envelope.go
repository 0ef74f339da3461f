package mpi

import (
	"sync/atomic"
	"unsafe"

	"github.com/mpipe-go/mpipe/internal/mem/elem"
	"github.com/mpipe-go/mpipe/internal/transport"
)

// Every checked message, whatever its communicator, begins with an envelope that
// goes to one receive of the destination process: its inbox. A short message
// follows its envelope in the same send. A long or synchronous one is a payload,
// sent on a second communicator under a tag of its own, and received only once
// its envelope has been matched, when its length is known.
//
// So no message can overrun a buffer, a receive that waits costs MPI nothing, and
// a rank knows every message that has reached it. MPI keeps the envelopes from
// one rank to another in order, which is all that matching needs.

// An envelope is followed by the message if it is short, and then by the name of
// its element type. All ranks have one byte order.
type envelope struct {
	// context names the communicator, in which source and tag count.
	context     uint64
	elemHash    uint64
	bytes       int64
	source, tag int32
	worldSource int32
	payloadTag  int32
	elemSize    uint32
	kind        envelopeKind
	nameBytes   uint8
}

type envelopeKind uint8

const (
	shortMessage envelopeKind = iota
	longMessage
	// A withdrawal says that the send of the payload with payloadTag has given up.
	withdrawal
	// A question asks for an answer once its receiver has finished. Neither counts
	// as traffic.
	question
	answer
)

const (
	// shortBytes keeps an envelope under the eager limit of every MPI's
	// shared-memory path, and lets it carry any record of an agreement.
	shortBytes   = transport.MaxRecord
	maxNameBytes = 96
)

type envelopeBuffer struct {
	envelope
	rest [shortBytes + maxNameBytes]byte
}

// describe completes an envelope that is followed by a message of inline bytes,
// and returns the number of bytes to send.
func (b *envelopeBuffer) describe(t *elem.Type, inline int) int {
	b.elemHash, b.elemSize = t.Hash, uint32(t.Size)
	b.nameBytes = uint8(copy(b.rest[inline:inline+maxNameBytes], t.Name))
	return int(unsafe.Sizeof(b.envelope)) + inline + int(b.nameBytes)
}

// data returns the bytes of a short message.
func (b *envelopeBuffer) data() []byte {
	if b.kind != shortMessage {
		return nil
	}
	return b.rest[:b.bytes]
}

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
	// arrived counts what the other ranks' engine.sent does.
	arrived int64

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

func (in *inbox) elemOf(b *envelopeBuffer) *elem.Type {
	if in.lastElem.Hash != b.elemHash {
		if in.lastElem = in.elems[b.elemHash]; in.lastElem == nil {
			name := b.rest[len(b.data()):][:b.nameBytes]
			in.lastElem = &elem.Type{Size: max(1, int(b.elemSize)), Name: string(name), Hash: b.elemHash}
			in.elems[b.elemHash] = in.lastElem
		}
	}
	return in.lastElem
}

// pollInbox takes one envelope, if one has come. The receive for the next is left
// to the next poll, when nobody is waiting to use this one.
func (e *engine) pollInbox() bool {
	if !e.posted {
		size := unsafe.Sizeof(*e.incoming)
		code := e.call(e.Irecv, at(e.incoming), size, e.types.Byte, e.anySource, 0, e.envelopes, at(&e.receive.handle))
		if e.posted = int32(code) == 0; !e.posted {
			e.failOn(e.Check(code))
			return false
		}
	}
	done, code := e.done(&e.receive)
	if !done {
		return false
	}
	if e.posted = false; int32(code) != 0 {
		e.failOn(e.Check(code))
		return false
	}
	e.open(e.incoming)
	return true
}

func (e *engine) open(b *envelopeBuffer) {
	sender := int(b.worldSource)
	switch b.kind {
	case question:
		e.askers = append(e.askers, sender)
		return
	case answer:
		e.finished[sender] = true
		return
	}
	to, payload := e.endpoint(b.context), payloadKey{sender, int(b.payloadTag)}
	e.arrived++
	to.arrived++
	if b.kind == withdrawal {
		if a := e.unfetched[payload]; a != nil {
			to.matcher.Remove(a)
			e.drop(a)
		}
		return
	}
	h := transport.Header{Envelope: transport.Envelope{Source: int(b.source), Tag: int(b.tag)}, Elem: e.elemOf(b), Bytes: int(b.bytes)}
	if b.kind == shortMessage {
		e.arriveShort(to, &h, b.data())
	} else {
		e.arriveLong(to, &h, payload)
	}
}

// closeInbox is called once no more messages can come.
func (e *engine) closeInbox() {
	if e.joined.Store(false); e.posted {
		e.Cancel.Call(at(&e.receive.handle))
		for done := false; !done; {
			done, _ = e.done(&e.receive)
		}
	}
}
