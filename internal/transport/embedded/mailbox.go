package embedded

import (
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/mem/elem"
	"github.com/mpipe-go/mpipe/internal/parallel/publish"
	"github.com/mpipe-go/mpipe/internal/transport"
)

const (
	cacheLine = 64
	ringSlots = 32
	slotBytes = 2*cacheLine - 32
)

// A slot holds a whole short message, which moves as one cache line up to 32 bytes.
type slot struct {
	// turn is the slot's position in the stream, plus one, once it is filled.
	turn atomic.Uint64
	to   *link
	elem *elem.Type
	// envelope is the source, the tag and the length in bytes, from high bits to low.
	envelope uint64
	data     [slotBytes]byte
}

const sizeBits, tagBits = 16, 24

// A mailbox is everything that is sent to one rank. Short messages come through
// a ring that senders fill without a lock. Whoever holds the mutex empties the
// ring and matches messages with receives: usually the rank itself, but a
// sender of anything longer does not wait for it.
type mailbox struct {
	job.Process
	world *world
	ring  *[ringSlots]slot
	// annexes hold what is too long for the slot of the same index.
	annexes  [ringSlots]*[transport.EagerBytes]byte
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

func newMailbox(j *world, rank int) *mailbox {
	box := &mailbox{world: j, ring: new([ringSlots]slot)}
	box.Rank, box.Engine, box.LongWait = rank, j, yieldLaps
	return box
}

// room returns the n bytes of the message at a position, whose slot the caller has.
func (b *mailbox) room(at uint64, n int) []byte {
	if at %= ringSlots; n <= slotBytes {
		return b.ring[at].data[:n]
	} else if b.annexes[at] == nil {
		b.annexes[at] = new([transport.EagerBytes]byte)
	}
	return b.annexes[at][:n]
}

// drop puts a short message from the host in the ring, if there is room.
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
			n := r.Size()
			r.Pack(b.room(at, n))
			s.to, s.elem, s.envelope = to, r.Elem, (uint64(source)<<tagBits|uint64(tag))<<sizeBits|uint64(n)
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
		data := mem.Over(b.room(head, int(s.envelope%(1<<sizeBits))), s.elem)
		s.to.arrive(int(s.envelope>>(sizeBits+tagBits)), int(s.envelope>>sizeBits%(1<<tagBits)), &data, nil)
		head++
		publish.Uint64(&b.head, head)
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
	m.Done.RaiseNow()
	b.Wake()
}
