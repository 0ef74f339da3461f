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
	// overflow holds what is too long for the slot of the same index.
	overflow [ringSlots]*[transport.EagerBytes]byte

	_ [2 * cacheLine]byte
	// tail is the next position to fill. Positions below limit are known to be free.
	tail, limit atomic.Uint64

	_    [2 * cacheLine]byte
	mu   sync.Mutex
	head atomic.Uint64
	// matched has the messages whose delivery waits until the mutex is released.
	matched transport.Deliveries[body]
	// links has the rank's links that have not been freed.
	links map[*link]struct{}

	_     [2 * cacheLine]byte
	offer copyOffer
	_     [2 * cacheLine]byte
}

func newMailbox(w *world, rank int) *mailbox {
	box := &mailbox{world: w, ring: new([ringSlots]slot), links: map[*link]struct{}{}}
	box.Rank, box.Size, box.Engine, box.LongWait = rank, w.config.Ranks, engine{w, box}, yieldPolls
	return box
}

// bytesAt returns the n bytes of the message at a position, whose slot the caller has.
func (b *mailbox) bytesAt(at uint64, n int) []byte {
	if at %= ringSlots; n <= slotBytes {
		return b.ring[at].data[:n]
	} else if b.overflow[at] == nil {
		b.overflow[at] = new([transport.EagerBytes]byte)
	}
	return b.overflow[at][:n]
}

// put copies a short message from the host to the ring, if there is room.
func (b *mailbox) put(to *link, source, tag int, r *mem.Region) bool {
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
			r.Pack(b.bytesAt(at, n))
			s.to, s.elem, s.envelope = to, r.Elem, (uint64(source)<<tagBits|uint64(tag))<<sizeBits|uint64(n)
			s.turn.Store(at + 1)
			b.Wake()
			return true
		}
	}
}

// progress helps with a copy, and empties the ring.
func (b *mailbox) progress() bool {
	helped := b.offer.state.Load() == offered && b.offer.take()
	if head := b.head.Load(); b.ring[head%ringSlots].turn.Load() != head+1 {
		return helped
	}
	b.mu.Lock()
	b.drain(0)
	b.unlock(b)
	return true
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
		source, tag, bytes := int(s.envelope>>(sizeBits+tagBits)), int(s.envelope>>sizeBits%(1<<tagBits)), int(s.envelope%(1<<sizeBits))
		header := transport.Header{Envelope: transport.Envelope{Source: source, Tag: tag}, Elem: s.elem, Bytes: bytes}
		s.to.arriveShort(&header, b.bytesAt(head, bytes))
		head++
		publish.Uint64(&b.head, head)
	}
}

// queueDelivery has a matched message delivered by unlock. Its send can no
// longer be canceled.
func (b *mailbox) queueDelivery(a *arrival) {
	if sender := a.Body.sender; sender != nil {
		sender.State = nil
	}
	b.matched.Push(a)
}

// unlock releases the mutex, and then does the copying that it has put off.
// by is the rank whose goroutine this is.
func (b *mailbox) unlock(by *mailbox) {
	matched := b.matched
	b.matched = transport.Deliveries[body]{}
	b.mu.Unlock()
	for a := matched.Pop(); a != nil; a = matched.Pop() {
		b.deliver(a, by)
	}
}
