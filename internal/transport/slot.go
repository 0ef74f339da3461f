package transport

import (
	"sync/atomic"
	"unsafe"

	"github.com/mpipe-go/mpipe/internal/parallel/publish"
)

// Ranks that share memory pass the records of a Butterfly through slots. Each
// round has two, used in turn: a rank that has finished one Butterfly knows that
// every rank has finished reading the one before.

// SlotsEach returns how many slots a rank needs among size ranks.
func SlotsEach(size int) int { return 2 * Rounds(size) }

// An Epoch counts a link's Butterflies.
type Epoch uint64

// Slot counts a new Butterfly if step begins one, and returns the step's slot.
func (e *Epoch) Slot(step *Step) (index int) {
	if step.First {
		*e++
	}
	return 2*step.Round + int(*e&1)
}

// Stamp returns the least that a slot's first word is once the epoch's record has been posted.
func (e Epoch) Stamp() uint64 { return uint64(e) << lengthBits }

// A Slot is memory in which a rank posts a record for its partner. Its first
// word is a stamp of the epoch and the record's length. The record follows, so a
// short one reaches the reader in the stamp's cache line.
type Slot []atomic.Uint64

const lengthBits = 16

// SlotWords returns the length of a slot for records of up to n bytes, in whole
// pairs of cache lines, which is how processors fetch them.
func SlotWords(n int) int { return (8 + n + 127) / 128 * 16 }

func (s Slot) data() []byte { return unsafe.Slice((*byte)(unsafe.Pointer(&s[1])), 8*len(s)-8) }

// Fits reports whether the slot can hold a record.
func (s Slot) Fits(record []byte) bool { return len(record) <= 8*len(s)-8 }

// Post publishes a record, with no fence after it.
func (s Slot) Post(epoch Epoch, record []byte) {
	publish.Uint64(&s[0], epoch.Stamp()|uint64(copy(s.data(), record)))
}

// Has reports whether the record of an epoch has been posted.
func (s Slot) Has(epoch Epoch) bool { return Epoch(s[0].Load()>>lengthBits) == epoch }

// Record returns what was last posted.
func (s Slot) Record() []byte { return s.data()[:s[0].Load()%(1<<lengthBits)] }

// Clear readies memory that may hold anything.
func (s Slot) Clear() { s[0].Store(0) }
