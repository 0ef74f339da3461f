package node

import (
	"slices"

	"github.com/samber/lo"

	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/transport"
)

// A cutter divides the blocks of a collective into pieces. A block's pieces depend only on its own
// length, since that is all that its sender and its receiver both know.
type cutter struct {
	ranks int
	// A sender has some blocks, whose pieces lie some bytes apart in its buffer. A piece has at most room elements.
	blocks, distance, room int
	// least is not zero if some ranks only fill buffers and others only read them. Shorter pieces, down to that
	// many elements, then let the readers start sooner.
	least              int
	byShares, onDevice bool
	// The last two are this rank's own choice. packsOwn says that its send side is not contiguous, so that
	// it reads even its own pieces from its buffer. For direct, see lend.go.
	packsOwn, direct bool
}

// leastBytes for each rank take longer to copy than the ranks take to meet.
const leastBytes = 4 << 10

// newCutter returns the one for host memory.
func (g *Group) newCutter(c *transport.Collective) cutter {
	ranks := len(g.seats)
	cut, t := divide(c, ranks, bufferBytes), c.Send.Elem
	cut.packsOwn, cut.direct = !c.Send.Plain(), g.goesDirect(c)
	if cut.byShares = byShares(c, ranks); cut.byShares {
		// With equal shares, a result for each rank fits in half of the buffer.
		cut.room = cut.room / 2 / ranks * ranks
	} else if !c.Kind.AllToAll() || c.Kind.Scans() {
		cut.least = max(1, t.Count(ranks*leastBytes))
	}
	return cut
}

func newDeviceCutter(c *transport.Collective, ranks int) cutter {
	cut := divide(c, ranks, deviceBufferBytes())
	cut.onDevice = true
	return cut
}

func divide(c *transport.Collective, ranks, bytes int) cutter {
	cut := cutter{ranks: ranks, blocks: 1, distance: bytes}
	if c.Kind.Scatters() {
		cut.blocks, cut.distance = ranks, bytes/ranks&^(mem.CacheLine-1)
	}
	cut.room = c.Send.Elem.Count(cut.distance)
	return cut
}

// piece returns that of a contiguous side's i-th block for a step. It may be empty.
func (c *cutter) piece(s *transport.Side, i, step int) mem.Region {
	lo, n, _ := c.span(s, i, step)
	return s.Sub(lo, n)
}

// span returns where in any side that piece starts, its length, and whether the block goes on after it.
func (c *cutter) span(s *transport.Side, i, step int) (lo, n int, more bool) {
	first, length := s.Span(i)
	n = c.room
	if c.least != 0 {
		n = min(n, max(length/4, c.least))
	}
	done := min(step*n, length)
	return first + done, min(n, length-done), done+n < length
}

// suits reports whether pieces can serve a rank's part in a collective, and are quicker than MPI.
func (c *cutter) suits(part *transport.Collective) bool {
	counts := part.Send.Counts
	if c.room == 0 || !part.Kind.Scatters() || counts == nil || c.direct {
		return c.room > 0
	}
	// A few long blocks among many ranks would take many steps that each move little.
	return lo.Sum(counts)*part.Send.Elem.Size >= slices.Max(counts)/c.room*c.ranks*leastBytes/2
}
