package embedded

import (
	"runtime"
	"sync/atomic"

	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/mem/strided"
)

// shareBytes is the least copy that two ranks do quicker than one.
const shareBytes = 16 << 10

// The states of a chore.
const (
	vacant = iota
	claimed
	offered
	taken
	finished
)

// A chore is a long copy, half of which is offered to a rank that waits for it.
type chore struct {
	state atomic.Uint32
	// theirs is the half on offer.
	theirs   int
	dst, src [2]mem.Region
	shapes   [2][2]strided.Shape
}

func (c *chore) copy(half int) {
	_ = mem.Copy(&c.dst[half], &c.src[half], c.src[half].Len) // host copies cannot fail
}

func (c *chore) take() {
	if c.state.CompareAndSwap(offered, taken) {
		c.copy(c.theirs)
		c.state.Store(finished)
	}
}

// share copies a long letter on both its ranks' cores, and reports whether it
// could. by is the rank that calls. The lower rank takes the front, so that each
// half of a buffer that goes back and forth stays in one cache.
func (t *letter) share(to, by *mailbox) bool {
	dst, src := &t.receiver.Region, &t.data
	if t.sender == nil || t.from == to || to.world.spins == 0 || src.Size() < shareBytes || dst.Device != nil || src.Device != nil {
		return false
	}
	mine, helper := 0, t.from
	if by != to {
		helper = to
	}
	if helper.Rank < by.Rank {
		mine = 1
	}
	c := &helper.chore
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
		for lap := 1; c.state.Load() != finished; lap++ {
			if lap%yieldLaps == 0 {
				runtime.Gosched()
			}
		}
	}
	c.dst, c.src = [2]mem.Region{}, [2]mem.Region{}
	c.state.Store(vacant)
	return ok
}
