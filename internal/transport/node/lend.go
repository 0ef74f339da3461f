package node

import (
	"fmt"
	"unsafe"

	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/transport"
)

// A sender that has a long block for each rank would take long to copy them all to its buffers, while each
// receiver reads only its own. So it puts their addresses there instead, and each receiver has the kernel copy
// its block from the sender's memory. That is called lending. The ranks then meet once more, so that the sender
// knows when it has its memory back.

// lendBytes is the least mean length of such blocks. Shorter ones are not worth a system call.
const lendBytes = 32 << 10

// lends marks the word that says in which area a rank's data is.
const lends = 1 << 31

// wouldLend reports whether this rank lends its blocks in a collective on the host.
func (g *Group) wouldLend(c *transport.Collective) bool {
	// In an Alltoall all the ranks pack at once, so lending pays only for blocks that are too long for the caches.
	least := lendBytes
	if c.Kind.AllToAll() {
		least *= 8
	}
	return c.Kind.Scatters() && !c.Kind.Reduces() && c.Send.Plain() && c.Send.Size() >= least*len(g.seats) && g.memory.reachable
}

// addresses returns the table with which a lender's buffer begins.
func (g *Group) addresses(b *buffer) []uintptr {
	return unsafe.Slice((*uintptr)(unsafe.Pointer(b)), len(g.seats))
}

// lend fills the rank's next buffer. Its caller keeps the blocks alive, on the heap, where they do not move.
func (g *Group) lend(c *transport.Collective) {
	table := g.addresses(g.nextMarked(lends))
	for to := range table {
		table[to] = uintptr(mem.Start(c.Send.BlockBytes(to)))
	}
}

// hasLent reports whether a rank did so for the latest Butterfly.
func (g *Group) hasLent(rank int) bool { return g.seats[rank].area[g.epoch%2].Load()&lends != 0 }

// fetch copies the block that a rank has lent to this one.
func (g *Group) fetch(c *transport.Collective, from int) error {
	dst := c.Recv.BlockBytes(c.Kind.ReceivedIndex(from))
	if from == g.rank {
		if src := c.Send.BlockBytes(from); mem.Start(src) != mem.Start(dst) {
			c.Copier(len(g.seats))(dst, src)
		}
		return nil
	}
	if err := g.seats[from].part.process.Read(dst, g.addresses(g.filled(from))[g.rank]); err != nil {
		return fmt.Errorf("the system could not copy from the memory of rank %d: %w", from, err)
	}
	return nil
}
