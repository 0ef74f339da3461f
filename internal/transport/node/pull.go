package node

import (
	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/transport"
)

// shows reports whether other ranks read this one's buffers.
func (g *Group) shows(c *transport.Collective, cut *cutter) bool {
	switch {
	case cut.byShares:
		return true
	case c.Kind.ToRoot():
		return g.rank != c.Root
	case c.Kind.Scans():
		return g.rank != len(g.seats)-1
	}
	return c.Kind.Sends(g.rank, c.Root)
}

// place returns where a piece of a rank's i-th block lies for the other ranks. That is in this rank's next
// buffer, and in the one that any other has filled.
func (g *Group) place(cut *cutter, rank, i int, piece *mem.Region) mem.Region {
	r, epoch := mem.Region{Len: piece.Len, Elem: piece.Elem}, g.epoch
	switch {
	case cut.onDevice:
		if rank == g.rank {
			epoch++
		}
		r.Device, r.Offset = g.devices[rank], int(epoch%2)*deviceBufferBytes+i*cut.distance
	case rank == g.rank:
		r.Ptr = mem.Start(g.next()[i*cut.distance:])
	default:
		r.Ptr = mem.Start(g.filled(rank)[i*cut.distance:])
	}
	return r
}

// pack puts this rank's pieces for a step in its next buffer.
func (g *Group) pack(c *transport.Collective, cut *cutter, step int) (r transport.Remarks, err error) {
	shows := g.shows(c, cut)
	for i := 0; i < cut.blocks && err == nil && c.Kind.Sends(g.rank, c.Root); i++ {
		piece, more := cut.piece(&c.Send, i, step)
		if more {
			r = transport.HasMore
		}
		switch {
		case !shows || c.Kind.Scatters() && i == g.rank:
		case cut.byShares:
			g.packShares(&piece)
		default:
			place := g.place(cut, g.rank, i, &piece)
			err = mem.Copy(&place, &piece, piece.Len)
		}
	}
	return r, err
}

func (g *Group) packAndMeet(w *job.Waiter, c *transport.Collective, cut *cutter, step int) (transport.Remarks, error) {
	own, err := g.pack(c, cut, step)
	if err != nil {
		return 0, err
	}
	return g.meet(w, own)
}

// pull has each receiver copy or fold all that is for it. all is what the ranks said of the first step.
func (g *Group) pull(w *job.Waiter, c *transport.Collective, cut *cutter, all transport.Remarks) (err error) {
	for step := 0; err == nil; step++ {
		if c.Kind.Reduces() {
			err = g.foldPieces(c, cut, step)
		} else {
			err = g.copyPieces(c, cut, step)
		}
		if err != nil || all&transport.HasMore == 0 {
			break
		}
		all, err = g.packAndMeet(w, c, cut, step+1)
	}
	return err
}

// source returns the piece that a rank has for dst in a step.
func (g *Group) source(c *transport.Collective, cut *cutter, from, step int, dst *mem.Region) mem.Region {
	if from != g.rank {
		return g.place(cut, from, c.Kind.SentIndex(g.rank), dst)
	}
	own, _ := cut.piece(&c.Send, c.Kind.SentIndex(g.rank), step)
	return own
}

func (g *Group) copyPieces(c *transport.Collective, cut *cutter, step int) (err error) {
	lo, hi := c.Kind.Sources(g.rank, c.Root, len(g.seats))
	deliver := c.Copier(len(g.seats))
	for i := 0; i < hi-lo && err == nil; i++ {
		// Ranks start at different sources, so that they do not all ask one cache at once.
		from := lo + (g.rank+i)%(hi-lo)
		dst, _ := cut.piece(&c.Recv, c.Kind.ReceivedIndex(from), step)
		if dst.Len == 0 {
			continue
		}
		switch src := g.source(c, cut, from, step, &dst); {
		case mem.Same(&dst, &src):
		case cut.onDevice:
			err = mem.Copy(&dst, &src, dst.Len)
		default:
			deliver(dst.Bytes(), src.Bytes())
		}
	}
	return err
}

func (g *Group) foldPieces(c *transport.Collective, cut *cutter, step int) error {
	_, ranks := c.Kind.Sources(g.rank, c.Root, len(g.seats))
	if ranks == 0 {
		return nil
	}
	dst, _ := cut.piece(&c.Recv, 0, step)
	if dst.Len == 0 {
		return nil
	}
	if cut.onDevice {
		f := transport.NewFolder(c.Op, &mem.Region{Device: g.devices[g.rank]})
		f.Total(dst, ranks, func(from int) mem.Region { return g.source(c, cut, from, step, &dst) })
		return f.Close()
	}
	// Finding the operands once spares doing so for each part of the piece.
	g.operands = g.operands[:0]
	for from := range ranks {
		operand := g.source(c, cut, from, step, &dst)
		g.operands = append(g.operands, operand.Bytes())
	}
	c.FoldInto(dst.Bytes(), ranks, func(from int) []byte { return g.operands[from] })
	clear(g.operands)
	return nil
}
