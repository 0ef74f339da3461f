package mpi

import (
	"encoding/binary"
	"reflect"
	"slices"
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

// An envelope is followed by its contents: a short message, or the place of a
// payload. Last come the size and name of the element type, unless Go predeclares
// it. All ranks have one byte order.
type envelope struct {
	// context names the communicator, in which source and tag count.
	context       uint64
	elemHash      uint64
	source, tag   int32
	worldSource   int32
	contentsBytes uint16
	kind          envelopeKind
	typeBytes     uint8
}

type envelopeKind uint8

const (
	shortMessage envelopeKind = iota
	longMessage
	// A withdrawal says that the send of a payload has given up.
	withdrawal
	// A question asks for an answer once its receiver has finished. Neither counts
	// as traffic.
	question
	answer
)

const (
	// shortBytes keeps an envelope under the eager limit of every MPI's
	// shared-memory path, and lets it carry any record of an agreement.
	shortBytes   = max(3840, transport.MaxRecord)
	maxTypeBytes = 96
)

var le = binary.LittleEndian

type envelopeBuffer struct {
	envelope
	rest [shortBytes + maxTypeBytes]byte
}

func (b *envelopeBuffer) contents() []byte { return b.rest[:b.contentsBytes] }

// size returns the number of bytes to send.
func (b *envelopeBuffer) size() uintptr {
	return unsafe.Sizeof(b.envelope) + uintptr(b.contentsBytes) + uintptr(b.typeBytes)
}

func (b *envelopeBuffer) setPayload(tag, bytes int) {
	b.contentsBytes = uint16(len(le.AppendUint64(le.AppendUint64(b.rest[:0], uint64(tag)), uint64(bytes))))
}

func (b *envelopeBuffer) payload() (key payloadKey, bytes int) {
	return payloadKey{int(b.worldSource), int(le.Uint64(b.rest[:]))}, int(le.Uint64(b.rest[8:]))
}

// setElem writes the element type after the contents, which must have been set.
func (b *envelopeBuffer) setElem(t *elem.Type) {
	if b.elemHash = t.Hash; predeclared[t.Kind] != t {
		description := b.rest[b.contentsBytes:][:maxTypeBytes]
		le.PutUint64(description, uint64(t.Size))
		b.typeBytes = uint8(8 + copy(description[8:], t.Name))
	}
}

func (b *envelopeBuffer) elem() *elem.Type {
	if b.typeBytes == 0 {
		return predeclared[slices.IndexFunc(predeclared[:], func(t *elem.Type) bool { return t != nil && t.Hash == b.elemHash })]
	}
	description := b.rest[b.contentsBytes:][:b.typeBytes]
	return &elem.Type{Size: int(le.Uint64(description)), Name: string(description[8:]), Hash: b.elemHash}
}

// predeclared has the commonest types by kind. They need no description, which
// lets a short message fit in a cache line.
var predeclared = [reflect.Struct + 1]*elem.Type{
	reflect.Bool: elem.Of[bool](), reflect.Uint8: elem.Byte, reflect.Uint64: elem.Of[uint64](),
	reflect.Int: elem.Of[int](), reflect.Int32: elem.Of[int32](), reflect.Int64: elem.Of[int64](),
	reflect.Float32: elem.Of[float32](), reflect.Float64: elem.Of[float64](),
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
	// arrived counts the envelopes that have reached any endpoint, and sentByClosed
	// those that were sent from endpoints that are now closed.
	arrived, sentByClosed int64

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
	n := in.sentByClosed
	for _, from := range in.endpoints {
		n += from.sent.Load()
	}
	return n
}

func (in *inbox) elemOf(b *envelopeBuffer) *elem.Type {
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
	e.readEnvelope(e.incoming)
	return true
}

// readEnvelope passes an envelope that has arrived to its endpoint.
func (e *engine) readEnvelope(b *envelopeBuffer) {
	sender := int(b.worldSource)
	switch b.kind {
	case question:
		e.askers = append(e.askers, sender)
		return
	case answer:
		e.finished[sender] = true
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
	if payload, h.Bytes = b.payload(); b.kind == longMessage {
		e.arriveLong(to, &h, payload)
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
