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

// pack puts this rank's pieces for a step in its next buffer.
func (g *Group) pack(c *transport.Collective, cut *cutter, step int) (r transport.Remarks) {
	shows := g.shows(c, cut)
	for i := 0; i < cut.blocks && c.Kind.Sends(g.rank, c.Root); i++ {
		piece, more := cut.piece(&c.Send, i, step)
		if more {
			r = transport.HasMore
		}
		switch {
		case !shows || c.Kind.Scatters() && i == g.rank:
		case cut.byShares:
			g.packShares(&piece)
		default:
			copy(g.next()[i*cut.distance:], piece.Bytes())
		}
	}
	return r
}

// pull has each receiver copy or fold all that is for it. all is what the ranks said of the first step.
func (g *Group) pull(w *job.Waiter, c *transport.Collective, cut *cutter, all transport.Remarks) (err error) {
	for step := 0; err == nil; step++ {
		if c.Kind.Reduces() {
			g.foldPieces(c, cut, step)
		} else {
			g.copyPieces(c, cut, step)
		}
		if all&transport.HasMore == 0 {
			break
		}
		all, err = g.meet(w, g.pack(c, cut, step+1))
	}
	return err
}

// source returns memory that starts with the piece that a rank has for this one in a step.
func (g *Group) source(c *transport.Collective, cut *cutter, from, step int) []byte {
	index := c.Kind.SentIndex(g.rank)
	if from != g.rank {
		return g.filled(from)[index*cut.distance:]
	}
	own, _ := cut.piece(&c.Send, index, step)
	return own.Bytes()
}

func (g *Group) copyPieces(c *transport.Collective, cut *cutter, step int) {
	lo, hi := c.Kind.Sources(g.rank, c.Root, len(g.seats))
	deliver := c.Copier(len(g.seats))
	for i := range hi - lo {
		// Ranks start at different sources, so that they do not all ask one cache at once.
		from := lo + (g.rank+i)%(hi-lo)
		if dst, _ := cut.piece(&c.Recv, c.Kind.ReceivedIndex(from), step); dst.Len > 0 {
			if src := g.source(c, cut, from, step); mem.Start(src) != dst.Ptr {
				deliver(dst.Bytes(), src[:dst.Size()])
			}
		}
	}
}

func (g *Group) foldPieces(c *transport.Collective, cut *cutter, step int) {
	if _, ranks := c.Kind.Sources(g.rank, c.Root, len(g.seats)); ranks > 0 {
		dst, _ := cut.piece(&c.Recv, 0, step)
		c.FoldInto(dst.Bytes(), ranks, func(from int) []byte { return g.source(c, cut, from, step) })
	}
}
