package mpi

import (
	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/transport"
)

// inPlace reports whether this rank's own block is already where it is going.
func (l *link) inPlace(c *transport.Collective) bool {
	if !mem.Overlap(&c.Send.Region, &c.Recv.Region) {
		return false
	}
	sent, received := c.Sent(l.rank), c.Received(l.rank)
	return sent.Len > 0 && mem.Same(&sent, &received)
}

// differsInPlace reports whether this rank would break MPI's rule that, in a call without a root,
// all ranks pass MPI_IN_PLACE or none does. Open MPI chooses its algorithm by that argument, so
// ranks that differ would run different ones.
func (l *link) differsInPlace(c *transport.Collective) bool {
	return c.Kind.AllToAll() && !c.Kind.Scatters() && c.Send.BlockLen(0) > 0 && l.inPlace(c) != c.InPlace
}

// runFromCopy runs such a call from a copy of the rank's own block, which is in place if the others' are.
func (l *link) runFromCopy(w *job.Waiter, c *transport.Collective) (err error) {
	whole, own, moved := c.Send.Region, c.Sent(l.rank), c.Received(l.rank)
	if !c.InPlace {
		if moved, err = mem.ScratchFor(&own, true); err != nil {
			return err
		}
		defer moved.Return()
	}
	if err := mem.Copy(&moved, &own, own.Len); err != nil {
		return err
	}
	c.Send.Region = moved
	defer func() { c.Send.Region = whole }()
	return l.runAsGiven(w, c)
}
