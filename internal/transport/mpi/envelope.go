package mpi

import (
	"encoding/binary"
	"reflect"
	"slices"
	"unsafe"

	"github.com/mpipe-go/mpipe/internal/mem/elem"
	"github.com/mpipe-go/mpipe/internal/transport"
)

// Every checked message, whatever its communicator, begins with an envelope that
// goes to the destination process: through its ring within a machine (rings.go), and
// otherwise to one receive of MPI's (inbox.go). A short message follows its envelope
// in the same send. A long or synchronous one is a payload,
// sent on a second communicator under a tag of its own, and received only once
// its envelope has been matched, when its length is known.
//
// So no message can overrun a buffer, a receive that waits costs MPI nothing, and
// a rank knows every message that has reached it. Both ways keep the envelopes from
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
	contentsBytes uint32
	kind          envelopeKind
	typeBytes     uint8
}

type envelopeKind uint8

const (
	shortMessage envelopeKind = iota
	longMessage
	// The payloads of these two are in device memory: see pipeline.go and ipc.go.
	messageInPieces
	offeredMessage
	// A withdrawal says that the send of a payload has given up.
	withdrawal
	// A receipt answers the offer of a payload, and nextPart goes on with it.
	receipt
	nextPart
	// A question asks for an answer once its receiver has finished. Neither counts
	// as traffic.
	question
	answer
)

const (
	// Up to shortBytes, two more copies take less time than a second message on a network. An envelope
	// can carry any record of an agreement too.
	shortBytes   = max(8<<10, transport.MaxRecord)
	maxTypeBytes = 96
)

var le = binary.LittleEndian

const envelopeBytes = int(unsafe.Sizeof(envelope{}))

// An envelopeBuffer has room for all that follows an envelope through MPI.
type envelopeBuffer struct {
	envelope
	rest [shortBytes + maxTypeBytes]byte
}

// envelopeFor returns one about m, for some bytes of contents.
func (l *link) envelopeFor(from *endpoint, m *transport.Message, kind envelopeKind, contentsBytes int) envelope {
	t := m.Region.Elem
	b := envelope{
		context: from.context, elemHash: t.Hash, source: int32(l.rank), tag: int32(m.Tag), worldSource: int32(l.e.Rank),
		contentsBytes: uint32(contentsBytes), kind: kind,
	}
	if predeclared[t.Kind] != t {
		b.typeBytes = uint8(min(8+len(t.Name), maxTypeBytes))
	}
	return b
}

// size returns the number of bytes to send.
func (b *envelope) size() int { return envelopeBytes + int(b.contentsBytes) + int(b.typeBytes) }

// The methods below are for an envelope that lies in an envelopeBuffer, or in a ring.

func (b *envelope) bytes() []byte { return unsafe.Slice((*byte)(unsafe.Pointer(b)), b.size()) }

func (b *envelope) contents() []byte { return b.bytes()[envelopeBytes:][:b.contentsBytes] }

func (b *envelope) description() []byte { return b.bytes()[envelopeBytes+int(b.contentsBytes):] }

// payloadBytes is the length of the contents that give the place of a payload.
const payloadBytes = 16

func (b *envelope) setPayload(tag, bytes int) {
	le.PutUint64(b.contents(), uint64(tag))
	le.PutUint64(b.contents()[8:], uint64(bytes))
}

func (b *envelope) payload() (key payloadKey, bytes int) {
	return payloadKey{int(b.worldSource), int(le.Uint64(b.contents()))}, int(le.Uint64(b.contents()[8:]))
}

// describe writes the element type after the contents, if it needs that.
func (b *envelope) describe(t *elem.Type) {
	if b.typeBytes != 0 {
		le.PutUint64(b.description(), uint64(t.Size))
		copy(b.description()[8:], t.Name)
	}
}

func (b *envelope) elem() *elem.Type {
	if b.typeBytes == 0 {
		return predeclared[slices.IndexFunc(predeclared[:], func(t *elem.Type) bool { return t != nil && t.Hash == b.elemHash })]
	}
	return &elem.Type{Size: int(le.Uint64(b.description())), Name: string(b.description()[8:]), Hash: b.elemHash}
}

// predeclared has the commonest types by kind. They need no description, which
// lets a short message fit in a cache line.
var predeclared = [reflect.Struct + 1]*elem.Type{
	reflect.Bool: elem.Of[bool](), reflect.Uint8: elem.Byte, reflect.Uint64: elem.Of[uint64](),
	reflect.Int: elem.Of[int](), reflect.Int32: elem.Of[int32](), reflect.Int64: elem.Of[int64](),
	reflect.Float32: elem.Of[float32](), reflect.Float64: elem.Of[float64](),
}
