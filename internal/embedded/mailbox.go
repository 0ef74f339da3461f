package embedded

import (
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/mpipe-go/mpipe/internal/elem"
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/transport"
)

const (
	cacheLine = 64
	ringSlots = 32
	slotBytes = 2*cacheLine - 32
)

// A slot holds a whole short message, so that passing it moves one cache line.
type slot struct {
	// turn is the slot's position in the stream, plus one, once it is filled.
	turn   atomic.Uint64
	to     *link
	elem   *elem.Type
	source int32
	// tagAndSize is the tag above eight bits of length in bytes.
	tagAndSize uint32
	data       [slotBytes]byte
}

// A mailbox is everything that is sent to one rank. Short messages come through
// a ring that senders fill without a lock. Whoever holds the mutex empties the
// ring and matches messages with receives: usually the rank itself, but a
// sender of anything longer does not wait for it.
type mailbox struct {
	transport.Process
	job      *job
	ring     *[ringSlots]slot
	returned atomic.Bool

	_ [2 * cacheLine]byte
	// tail is the next position to fill. Positions below limit are known to be free.
	tail, limit atomic.Uint64

	_    [2 * cacheLine]byte
	mu   sync.Mutex
	head atomic.Uint64
	// matched has letters whose delivery waits until the mutex is released.
	matched letters

	_     [2 * cacheLine]byte
	chore chore
	_     [2 * cacheLine]byte
}

func newMailbox(j *job, rank int) *mailbox {
	box := &mailbox{job: j, ring: new([ringSlots]slot)}
	box.Rank, box.Engine, box.LongWait = rank, j, yieldLaps
	return box
}

// drop puts a short plain message in the ring, if there is room.
func (b *mailbox) drop(to *link, source, tag int, r *mem.Region) bool {
	for {
		at := b.tail.Load()
		if at >= b.limit.Load() {
			limit := b.head.Load() + ringSlots
			if at >= limit {
				return false
			}
			b.limit.Store(limit)
		}
		if b.tail.CompareAndSwap(at, at+1) {
			s := &b.ring[at%ringSlots]
			n := copy(s.data[:], r.Bytes())
			s.to, s.elem, s.source, s.tagAndSize = to, r.Elem, int32(source), uint32(tag<<8|n)
			s.turn.Store(at + 1)
			b.Wake()
			return true
		}
	}
}

// poll helps with a copy, and empties the ring, if there is need.
func (b *mailbox) poll() {
	if b.chore.state.Load() == offered {
		b.chore.take()
	}
	if head := b.head.Load(); b.ring[head%ringSlots].turn.Load() == head+1 {
		b.mu.Lock()
		b.drain(0)
		b.unlock(b)
	}
}

// drain takes the filled slots, and waits for any below position through that
// a sender is still filling.
func (b *mailbox) drain(through uint64) {
	for head := b.head.Load(); ; {
		s := &b.ring[head%ringSlots]
		if s.turn.Load() != head+1 {
			if head >= through {
				return
			}
			runtime.Gosched()
			continue
		}
		data := mem.Over(s.data[:uint8(s.tagAndSize)], s.elem)
		s.to.arrive(int(s.source), int(s.tagAndSize>>8), &data, nil)
		head++
		b.head.Store(head)
	}
}

// unlock releases the mutex, and then does the copying that it has put off.
// by is the rank whose goroutine this is.
func (b *mailbox) unlock(by *mailbox) {
	next := b.matched.head
	if next == nil {
		b.mu.Unlock()
		return
	}
	b.matched = letters{}
	b.mu.Unlock()
	for next != nil {
		t := next
		next = t.next
		t.deliver(b, by)
	}
}

// finish ends one of the rank's messages.
func (b *mailbox) finish(m *transport.Message) {
	m.Done.Store(true)
	b.Wake()
}
