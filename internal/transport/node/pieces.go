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
	// A sender has some blocks, and room in its buffer for a piece of each.
	blocks, room int
	// size is that of an element.
	size int
	// overlaps says that some ranks only fill buffers and others only read them, so that shorter pieces let
	// the readers start sooner.
	overlaps bool
	byShares bool
	ranks    int
}

func newCutter(c *transport.Collective, ranks int) cutter {
	cut := cutter{blocks: 1, room: bufferBytes, size: c.Send.Elem.Size, byShares: byShares(c, ranks), ranks: ranks}
	cut.overlaps = !cut.byShares && (!c.Kind.AllToAll() || c.Kind.Scans())
	switch {
	case c.Kind.Scatters():
		cut.blocks, cut.room = ranks, bufferBytes/ranks&^(mem.CacheLine-1)
	case cut.byShares:
		// With equal shares, a result for each rank fits in the buffer.
		cut.room = bufferBytes / 2 / (ranks * cut.size) * (ranks * cut.size)
	}
	return cut
}

// piece returns that of a step, which may be empty, and whether the block goes on after it.
func (c *cutter) piece(block []byte, step int) (piece []byte, more bool) {
	n := c.room
	if c.overlaps {
		n = min(n, max(len(block)/4, c.ranks*leastPiece, c.size))
	}
	if len(block) > n {
		n -= n % c.size
	}
	return block[min(step*n, len(block)):min((step+1)*n, len(block))], (step+1)*n < len(block)
}

// leastPiece, for each rank, takes longer to copy than the ranks take to meet.
const leastPiece = 4 << 10

// byShares reports whether the ranks divide the work of a reduction. That takes one more Butterfly
// than if each receiver folds all the operands itself. But it gives all ranks one result even if their
// functions differ.
func byShares(c *transport.Collective, ranks int) bool {
	const extraBytes = 16 << 10
	return c.Kind.Reduces() && !c.Kind.Scatters() &&
		((ranks-2)*c.Send.Count*c.Send.Elem.Size > extraBytes || c.Kind == transport.Allreduce && c.Op.FromUser)
}

// suits reports whether shared memory can serve a rank's part in c, and is quicker than MPI.
func suits(c *transport.Collective, ranks int) bool {
	cut := newCutter(c, ranks)
	if !c.Send.Plain() || !c.Recv.Plain() || cut.room < cut.size {
		return false
	}
	if !c.Kind.Scatters() || c.Send.Counts == nil {
		return true
	}
	// A few long blocks among many ranks would take many steps that each move little.
	steps := slices.Max(c.Send.Counts) * cut.size / cut.room
	return lo.Sum(c.Send.Counts)*cut.size >= steps*ranks*leastPiece/2
}
