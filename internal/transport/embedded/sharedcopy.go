package embedded

import (
	"runtime"
	"sync/atomic"

	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/mem/strided"
)

// shareBytes is the least copy that two ranks do quicker than one.
const shareBytes = 16 << 10

// The states of a copyOffer.
const (
	vacant = iota
	claimed
	offered
	taken
	finished
)

// A copyOffer is a long copy, half of which a rank that waits for it may do.
type copyOffer struct {
	state atomic.Uint32
	// theirs is the half on offer.
	theirs   int
	dst, src [2]mem.Region
	shapes   [2][2]strided.Shape
}

func (c *copyOffer) copy(half int) {
	_ = mem.Copy(&c.dst[half], &c.src[half], c.src[half].Len) // host copies cannot fail
}

// take does the half on offer, and reports whether nobody else had.
func (c *copyOffer) take() bool {
	if !c.state.CompareAndSwap(offered, taken) {
		return false
	}
	c.copy(c.theirs)
	c.state.Store(finished)
	return true
}

// shareCopy copies a long message for b on both its ranks' cores, and reports
// whether it could. by is the rank that calls. The lower rank takes the front, so
// that each half of a buffer that goes back and forth stays in one cache.
func (b *mailbox) shareCopy(a *arrival, by *mailbox) bool {
	sent := &a.Body
	dst, src := &a.Receiver.Region, &sent.data
	if sent.sender == nil || sent.from == b || b.world.spinPolls == 0 || src.Size() < shareBytes || dst.Device != nil || src.Device != nil {
		return false
	}
	mine, helper := 0, sent.from
	if by != b {
		helper = b
	}
	if helper.Rank < by.Rank {
		mine = 1
	}
	c := &helper.offer
	if !c.state.CompareAndSwap(vacant, claimed) {
		return false
	}
	grain := max(src.Grain(), dst.Grain())
	at := src.Len / 2 / grain * grain
	ok := at > 0 && src.Cut(at, src.Len, &c.src, &c.shapes[0]) && dst.Cut(at, src.Len, &c.dst, &c.shapes[1])
	if ok {
		c.theirs = 1 - mine
		c.state.Store(offered)
		c.copy(mine)
		c.take()
		for polls := 1; c.state.Load() != finished; polls++ {
			if polls%yieldPolls == 0 {
				runtime.Gosched()
			}
		}
	}
	c.dst, c.src = [2]mem.Region{}, [2]mem.Region{}
	c.state.Store(vacant)
	return ok
}
