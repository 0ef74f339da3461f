package collective

import (
	"encoding/binary"

	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/mem/elem"
	"github.com/mpipe-go/mpipe/internal/reduce"
	"github.com/mpipe-go/mpipe/internal/transport"
)

// flags are facts that hold for a call if they hold on any of its ranks.
type flags uint32

const (
	// failed says that an argument is bad, or that two ranks disagree.
	failed flags = 1 << iota
	// notInline says that the record does not hold the data.
	notInline
	// learnsCounts says that a receiver is waiting to learn its counts.
	learnsCounts
	// checksCounts says that a receiver might reject the counts that it learns.
	checksCounts
	// huge says that a buffer has more bytes than a C int can count.
	huge
	// functionsDiffer says that the ranks' reduction functions differ in name.
	functionsDiffer
	// newCaller says that a rank's call comes from another goroutine than its last.
	newCaller
	// apart says that a rank's call is not in place.
	apart
	// notOffered says that a rank has not shown its part to the transport.
	notOffered
	// mustMeet says that a rank needs each start of the plan that is being made to begin with a meeting.
	mustMeet
)

// The transport's remarks are the flags from this bit on.
const remarksShift = 16

// A header is what ranks compare about a call.
type header struct {
	// signature must be equal on all ranks.
	signature uint64
	// count must be equal on the ranks where it is not unknown, unless the record
	// sums it.
	count int64
	flags flags
	// function is a hash of the name of a user's reduction function.
	function uint32
}

const (
	headerBytes = 24
	// inlineBytes is the most data, from all ranks together, that a record holds.
	inlineBytes = 2048
)

var le = binary.LittleEndian

func readHeader(b []byte) header {
	b = b[:headerBytes]
	return header{le.Uint64(b), int64(le.Uint64(b[8:])), flags(le.Uint32(b[16:])), le.Uint32(b[20:])}
}

func (h header) write(b []byte) {
	b = b[:headerBytes]
	le.PutUint64(b, h.signature)
	le.PutUint64(b[8:], uint64(h.count))
	le.PutUint32(b[16:], uint32(h.flags))
	le.PutUint32(b[20:], h.function)
}

// A record is a header followed by inline data. [transport.Butterfly] merges the
// records of all the ranks, so that each rank ends with the same header.
type record struct {
	bytes, spare []byte
	// sumsCounts says that merging adds the counts instead of comparing them.
	sumsCounts bool
	// op, if not nil, reduces the data, which is of type elem. Otherwise merging
	// joins the data in rank order.
	op   *reduce.Op
	elem *elem.Type
}

// begin makes the record a header without data.
func (r *record) begin(h header) {
	if r.bytes == nil {
		r.bytes, r.spare = make([]byte, transport.MaxRecord), make([]byte, transport.MaxRecord)
	}
	r.bytes = r.bytes[:headerBytes]
	h.write(r.bytes)
}

func (r *record) header() header { return readHeader(r.bytes) }

func (r *record) data() []byte { return r.bytes[headerBytes:] }

// Record implements [transport.Merger].
func (r *record) Record() []byte { return r.bytes }

// Replace implements [transport.Merger].
func (r *record) Replace(all []byte) { r.bytes = append(r.bytes[:0], all...) }

// Merge implements [transport.Merger].
func (r *record) Merge(other []byte, below bool) {
	h, theirs := r.header(), readHeader(other)
	if h.flags |= theirs.flags; h.function != theirs.function {
		h.flags |= functionsDiffer
	}
	switch {
	case h.signature != theirs.signature:
		h.flags |= failed | notInline
	case r.sumsCounts:
		h.count += theirs.count
	case h.count == unknown:
		h.count = theirs.count
	case h.count != theirs.count && theirs.count != unknown:
		h.flags |= failed | notInline
	}

	own, more := r.data(), other[headerBytes:]
	switch {
	case h.flags&notInline != 0 || r.op == nil && len(own)+len(more) > inlineBytes:
		h.flags |= notInline
		r.bytes = r.bytes[:headerBytes]
	case len(more) == 0:
	case r.op != nil:
		left, right := mem.Start(own), mem.Start(more)
		if below {
			left, right = right, left
		}
		r.op.Fold(mem.Start(own), left, right, r.elem.Count(len(own)))
	case below:
		r.bytes, r.spare = append(append(r.spare[:headerBytes], more...), own...), r.bytes
	default:
		r.bytes = append(r.bytes, more...)
	}
	h.write(r.bytes)
}
