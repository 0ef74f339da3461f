package exchange

import (
	"sync/atomic"
	"unsafe"

	"github.com/samber/lo"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/internal/compound"
	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/mem/shared"
	"github.com/mpipe-go/mpipe/internal/parallel/publish"
	"github.com/mpipe-go/mpipe/internal/transport"
	"github.com/mpipe-go/mpipe/pipe"
)

// A channel takes the place of a round's messages from one rank to another on its machine. The
// sender packs straight into shared memory, and the receiver unpacks straight from it, with
// no request and no matching.
//
// Its memory is a count of the rounds that the receiver has taken, and then some slots, which
// the rounds use in turn. A slot is a stamp, which has the round's number and tag, and then the
// elements. A sender's Wait ends only when the slot for its next round is free, so Start never waits.
type channel struct {
	peer    int
	segment *shared.Segment
	memory  []byte
	// size is that of the elements, of which there are slots copies.
	size, slots int
	// rounds counts those that this end has done. known is the most that the sender has seen taken.
	rounds, known uint64
}

const (
	// line keeps what two ranks write apart, in the pairs of cache lines that processors fetch.
	line    = 2 * mem.CacheLine
	tagBits = 8
)

func newChannel(peer, size int) *channel {
	// More slots let the sender of a short message look at the receiver's count less often.
	return &channel{peer: peer, size: size, slots: min(max(32<<10/size, 2), 8)}
}

func (c *channel) slotBytes() int { return line + (c.size+line-1)/line*line }
func (c *channel) bytes() int     { return line + c.slots*c.slotBytes() }

func (c *channel) taken() *atomic.Uint64 { return (*atomic.Uint64)(unsafe.Pointer(&c.memory[0])) }

// slot returns the stamp and the elements of the round that follows some others.
func (c *channel) slot(rounds uint64) (*atomic.Uint64, []byte) {
	slot := c.memory[line+int(rounds%uint64(c.slots))*c.slotBytes():]
	return (*atomic.Uint64)(unsafe.Pointer(&slot[0])), slot[line:][:c.size]
}

// send packs the regions into the next slot.
func (c *channel) send(link transport.Link, regions []*mem.Region, tag int) error {
	stamp, rest := c.slot(c.rounds)
	for _, r := range regions {
		packed := mem.Region{Ptr: mem.Start(rest), Len: r.Len, Elem: r.Elem}
		if err := mem.Copy(&packed, r, r.Len); err != nil {
			return err
		}
		rest = rest[r.Size():]
	}
	c.rounds++
	publish.Uint64(stamp, c.rounds<<tagBits|uint64(tag))
	link.Wake(c.peer)
	return nil
}

// hasRoom reports whether the sender knows that the slot for its next round is free.
func (c *channel) hasRoom() bool { return c.rounds < c.known+uint64(c.slots) }

// awaitRoom waits until that slot is free.
func (c *channel) awaitRoom(link transport.Link, w *job.Waiter) error {
	err := link.Await(w, c.peer, c.taken(), c.rounds+1-uint64(c.slots))
	c.known = c.taken().Load()
	return err
}

// receive waits for the next round, and unpacks it into the regions.
func (c *channel) receive(link transport.Link, w *job.Waiter, regions []*mem.Region, tag int) (err error) {
	stamp, rest := c.slot(c.rounds)
	if err := link.Await(w, c.peer, stamp, (c.rounds+1)<<tagBits); err != nil {
		return err
	}
	if stamp.Load()%(1<<tagBits) != uint64(tag) {
		err = job.Errorf(job.ErrMismatch, "rank %d passed another reduction", c.peer)
	}
	for i := 0; i < len(regions) && err == nil; i++ {
		r := regions[i]
		packed := mem.Region{Ptr: mem.Start(rest), Len: r.Len, Elem: r.Elem}
		err, rest = mem.Copy(r, &packed, r.Len), rest[r.Size():]
	}
	c.rounds++
	publish.Uint64(c.taken(), c.rounds)
	link.Wake(c.peer)
	return err
}

// Channels are one rank's for one direction of a plan, by peer.
type Channels struct {
	out, in map[int]*channel
	copies  [2]map[int]*remoteCopy
}

// An offer tells a receiver where its channel lies in the sender's segment.
type offer struct {
	segment      shared.Name
	offset, size int
}

// connect offers some peers a channel for the given bytes. It is collective. Pairs that get
// none use messages: those on different machines, and those whose receiver does not accept.
func connect(c *comm.Comm, sizes map[int]int, accepts bool) (Channels, error) {
	all, info := Channels{out: map[int]*channel{}, in: map[int]*channel{}}, linkOf(c).Info()
	if !info.Checked {
		return all, nil
	}
	offers, size := make([]offer, c.Size()), 0
	for peer, bytes := range sizes {
		all.out[peer], offers[peer] = newChannel(peer, bytes), offer{offset: size, size: bytes}
		size += all.out[peer].bytes()
	}
	var own *shared.Segment
	if size > 0 {
		own = shared.New(size, info.OneProcess)
	}
	defer own.Unlist()
	for peer, ch := range all.out {
		if own != nil {
			ch.segment, ch.memory, offers[peer].segment = own, own.Bytes[offers[peer].offset:], own.Name
		}
	}
	if err := comm.Alltoall(c, pipe.Of(offers), pipe.Of(offers)); err != nil {
		return all, err
	}

	accepted := make([]bool, c.Size())
	for peer, o := range offers {
		if !accepts || o.segment.Size == 0 {
			continue
		}
		if segment := shared.Open(o.segment); segment != nil {
			ch := newChannel(peer, o.size)
			ch.segment, ch.memory, all.in[peer], accepted[peer] = segment, segment.Bytes[o.offset:], ch, true
		}
	}
	err := comm.Alltoall(c, pipe.Of(accepted), pipe.Of(accepted))
	if all.out = lo.PickBy(all.out, func(peer int, _ *channel) bool { return accepted[peer] }); own != nil && len(all.out) == 0 {
		own.Close()
	}
	return all, err
}

// Close gives back the memory of channels that will not be used again.
func (all Channels) Close() {
	for _, c := range append(lo.Values(all.out), lo.Values(all.in)...) {
		c.segment.Close()
	}
}

// These are the most bytes for a channel. A transport can copy plain memory once where a channel
// copies it twice, and embedded ranks do so for strided memory too. What a stage must pack is
// copied twice either way.
const (
	maxEmbedded = 4 << 10
	maxPlain    = 128 << 10
	maxLazy     = 4 << 20
)

// suitsChannel reports whether a channel is quicker than messages for some regions.
func suitsChannel(c *comm.Comm, size int, lazy bool) bool {
	switch {
	case lazy:
		return size <= maxLazy
	case linkOf(c).Info().OneProcess:
		return size <= maxEmbedded
	}
	return size <= maxPlain
}

func linkOf(c *comm.Comm) transport.Link { return compound.Impl.Link(c).(transport.Link) }
