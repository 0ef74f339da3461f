package node

import (
	"fmt"
	"slices"
	"unsafe"

	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/transport"
)

// A rank that has a long block for each other, or expects one from each, would take long to copy them all
// through the buffers by itself. So it puts their addresses in its buffer instead, which is called lending, and
// each other rank has the kernel copy its own block, once. The ranks then meet again, so that the lender knows
// when it has its memory back.
//
// A rank marks its area if its blocks go that way. In a Gather the senders choose, and the root lends if any may.

// lendBytes is the least length of a block that is worth a system call.
const lendBytes = 128 << 10

// direct is that mark, in the word that says in which area a rank's data is.
const direct = 1 << 31

// goesDirect reports whether this rank's part in a collective on the host bypasses the buffers.
func (g *Group) goesDirect(c *transport.Collective) bool {
	long := func(n int) bool { return n*c.Send.Elem.Size >= lendBytes }
	switch {
	case !g.memory.reachable || len(g.seats) <= 2:
		// With one other rank, the two copies overlap and take less time than the kernel's one.
		return false
	case c.Kind == transport.Gather && g.rank == c.Root:
		return long(c.Recv.Count) && c.Recv.Counts == nil || slices.ContainsFunc(c.Recv.Counts, long)
	case c.Kind == transport.Gather:
		return c.Send.Plain() && long(c.Send.Len)
	case c.Kind == transport.Scatter:
		return c.Send.Plain() && long(c.Send.Len/len(g.seats))
	}
	// In an Alltoall all the ranks pack at once, so lending gains less.
	return c.Kind == transport.Alltoall && c.Send.Plain() && long(c.Send.Len/len(g.seats)/2)
}

// addresses returns the table with which a lender's buffer begins.
func (g *Group) addresses(b *buffer) []uintptr {
	return unsafe.Slice((*uintptr)(unsafe.Pointer(b)), len(g.seats))
}

// lent returns the side of a rank that goes direct which has a block for each rank, or nil.
func (g *Group) lent(c *transport.Collective) *transport.Side {
	switch {
	case c.Kind != transport.Gather:
		return &c.Send
	case g.rank == c.Root:
		return &c.Recv
	}
	return nil
}

// canLend reports whether the kernel can copy that side's memory for another process. It cannot if a driver
// has mapped it.
func (g *Group) canLend(c *transport.Collective) bool {
	side := g.lent(c)
	return side == nil || g.seats[g.rank].part.process.Read(g.probe[:], uintptr(side.Ptr)) == nil
}

// lend marks the rank's area, and lends that side. Its caller keeps it alive, on the heap, where it does not move.
func (g *Group) lend(c *transport.Collective) {
	table := g.addresses(g.nextMarked(direct))
	if side := g.lent(c); side != nil {
		for rank := range table {
			table[rank] = uintptr(mem.Start(side.BlockBytes(rank)))
		}
	}
}

// wentDirect reports whether a rank marked its area for the latest Butterfly.
func (g *Group) wentDirect(rank int) bool { return g.seats[rank].area[g.epoch%2].Load()&direct != 0 }

// copyDirect copies a whole block between two ranks, of which this is one and the sender has gone direct.
func (g *Group) copyDirect(c *transport.Collective, from, to int) (err error) {
	switch {
	case from == to:
		first, _ := c.Send.Span(c.Kind.SentIndex(to))
		if dst := c.Received(from); !c.Send.Plain() {
			return mem.CopyFrom(&dst, &c.Send.Region, first)
		} else if src := c.Sent(to); src.Ptr != dst.Ptr {
			c.Copier(len(g.seats))(dst.Bytes(), src.Bytes())
		}
	case c.Kind != transport.Gather:
		err = g.seats[from].part.process.Read(c.Recv.BlockBytes(c.Kind.ReceivedIndex(from)), g.addresses(g.filled(from))[to])
	case from == g.rank:
		err = g.seats[to].part.process.Write(g.addresses(g.filled(to))[from], c.Send.Bytes())
	}
	if err != nil {
		return fmt.Errorf("the system could not copy from the memory of rank %d to that of rank %d: %w", from, to, err)
	}
	return nil
}
