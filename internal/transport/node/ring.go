package node

import (
	"sync/atomic"
	"unsafe"

	"github.com/mpipe-go/mpipe/internal/parallel/publish"
)

// A Ring passes records from any number of writers to one reader, in the order in which they were
// reserved. Positions count lines since the start of the job. A record begins on a line with a stamp,
// which has its position and its length, so a short one reaches the reader in one transfer.
type Ring struct{ *ringMemory }

// MaxRecord is the most bytes that a record has.
const MaxRecord = 65 << 10

const (
	ringLines  = 256 << 10 / line
	lengthBits = 17
	stampBytes = 8
)

type ringMemory struct {
	// tail is the next position to reserve. Positions below limit are known to be free.
	tail, limit atomic.Uint64
	_           [line - 16]byte
	// head is the next position to read.
	head atomic.Uint64
	_    [line - 8]byte
	// A record that starts near the end runs on into the extra lines, and leaves as many unused at the start.
	lines [ringLines + (MaxRecord+stampBytes)/line + 1][line / 8]atomic.Uint64
}

func (r *Ring) reset() {
	r.tail.Store(0)
	r.limit.Store(0)
	r.head.Store(0)
	for at := range uint64(ringLines) {
		publish.Uint64(r.stamp(at), 0)
	}
}

func (r *Ring) stamp(at uint64) *atomic.Uint64 { return &r.lines[at%ringLines][0] }

// marks reports whether a word is the stamp of a record at a position.
func marks(word, at uint64) bool { return word>>lengthBits<<lengthBits == (at+1)<<lengthBits }

func (r *Ring) record(at uint64, n int) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(&r.lines[at%ringLines][1])), n)
}

func linesFor(n int) uint64 { return uint64(stampBytes+n+line-1) / line }

// Reserve returns memory for a record of n bytes and its position, or nil if the ring is too full. The
// reader cannot pass the record until [Ring.Publish] has been called.
func (r *Ring) Reserve(n int) (record []byte, at uint64) {
	for {
		at = r.tail.Load()
		end := at + linesFor(n)
		if end > r.limit.Load() {
			limit := r.head.Load() + ringLines
			if end > limit {
				return nil, 0
			}
			r.limit.Store(limit)
		}
		if r.tail.CompareAndSwap(at, end) {
			return r.record(at, n), at
		}
	}
}

// Publish hands a record that has been filled to the reader.
func (r *Ring) Publish(record []byte, at uint64) {
	publish.Uint64(r.stamp(at), (at+1)<<lengthBits|uint64(len(record)))
}

// Peek returns the reader's next record, or nil.
func (r *Ring) Peek() []byte {
	head := r.head.Load()
	if stamp := r.stamp(head).Load(); marks(stamp, head) {
		return r.record(head, int(stamp%(1<<lengthBits)))
	}
	return nil
}

// Drop frees the record that Peek has returned. It wipes any of its words that would pass for a stamp
// the next time round.
func (r *Ring) Drop(record []byte) {
	head := r.head.Load()
	end := head + linesFor(len(record))
	for at := head + 1; at < end; at++ {
		if word := r.stamp(at); marks(word.Load(), at+ringLines) {
			word.Store(0)
		}
	}
	publish.Uint64(&r.head, end)
}
