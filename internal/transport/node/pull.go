package node

import (
	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/transport"
)

// fills reports whether this rank puts anything in its buffers.
func (g *Group) fills(c *transport.Collective, cut *cutter) bool {
	switch {
	case cut.byShares || cut.packsOwn || cut.direct:
		return true
	case c.Kind.ToRoot():
		return g.rank != c.Root
	case c.Kind.Scans():
		return g.rank != len(g.seats)-1
	}
	return c.Kind.Sends(g.rank, c.Root)
}

// place returns where n elements of a rank's i-th block lie in one of its buffers: the one that it has
// filled, or this rank's next.
func (g *Group) place(c *transport.Collective, cut *cutter, rank, i, n int, next bool) mem.Region {
	r, epoch := mem.Region{Len: n, Elem: c.Send.Elem}, g.epoch
	switch {
	case cut.onDevice:
		if next {
			epoch++
		}
		r.Device, r.Offset = g.devices[rank], int(epoch%2)*deviceBufferBytes()+i*cut.distance
	case next:
		r.Ptr = mem.Start(g.next()[i*cut.distance:])
	default:
		r.Ptr = mem.Start(g.filled(rank)[i*cut.distance:])
	}
	return r
}

// pack puts this rank's pieces for a step in its next buffer.
func (g *Group) pack(c *transport.Collective, cut *cutter, step int) (r transport.Remarks, err error) {
	if cut.direct {
		g.lend(c)
		return transport.Direct, nil
	}
	fills := g.fills(c, cut)
	for i := 0; i < cut.blocks && err == nil && c.Kind.Sends(g.rank, c.Root); i++ {
		lo, n, more := cut.span(&c.Send, i, step)
		if more {
			r = transport.HasMore
		}
		switch {
		case !fills || c.Kind.Scatters() && i == g.rank && !cut.packsOwn:
		case cut.byShares && !cut.packsOwn:
			g.packShares(c.Send.Sub(lo, n))
		default:
			place := g.place(c, cut, g.rank, i, n, true)
			err = mem.CopyFrom(&place, &c.Send.Region, lo)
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
			err = g.copyPieces(c, cut, step, all&transport.Direct != 0)
		}
		if err == nil && step == 0 && all&(transport.HasMore|transport.Direct) == transport.Direct {
			_, err = g.meet(w, 0)
		}
		if err != nil || all&transport.HasMore == 0 {
			break
		}
		all, err = g.packAndMeet(w, c, cut, step+1)
	}
	return err
}

// source returns the n elements that a rank has for this one in a step.
func (g *Group) source(c *transport.Collective, cut *cutter, from, step, n int) mem.Region {
	if from != g.rank || cut.packsOwn {
		return g.place(c, cut, from, c.Kind.SentIndex(g.rank), n, false)
	}
	return cut.piece(&c.Send, c.Kind.SentIndex(g.rank), step)
}

func (g *Group) copyPieces(c *transport.Collective, cut *cutter, step int, anyDirect bool) (err error) {
	if cut.direct && step == 0 && !c.Kind.Receives(g.rank, c.Root) {
		return g.copyDirect(c, g.rank, c.Root)
	}
	lo, hi := c.Kind.Sources(g.rank, c.Root, len(g.seats))
	deliver := c.Copier(len(g.seats))
	for i := 0; i < hi-lo && err == nil; i++ {
		// Ranks start at different sources, so that they do not all ask one cache at once.
		from := lo + (g.rank+i)%(hi-lo)
		dst := cut.piece(&c.Recv, c.Kind.ReceivedIndex(from), step)
		if dst.Len == 0 {
			continue
		}
		if anyDirect && g.wentDirect(from) {
			if step == 0 {
				err = g.copyDirect(c, from, g.rank)
			}
			continue
		}
		switch src := g.source(c, cut, from, step, dst.Len); {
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
	dst := cut.piece(&c.Recv, 0, step)
	if dst.Len == 0 {
		return nil
	}
	if cut.onDevice {
		f := transport.NewFolder(c.Op, &mem.Region{Device: g.devices[g.rank]})
		f.Total(dst, ranks, func(from int) mem.Region { return g.source(c, cut, from, step, dst.Len) })
		return f.Close()
	}
	// Finding the operands once spares doing so for each part of the piece.
	g.operands = g.operands[:0]
	for from := range ranks {
		operand := g.source(c, cut, from, step, dst.Len)
		g.operands = append(g.operands, operand.Bytes())
	}
	c.FoldInto(dst.Bytes(), ranks, func(from int) []byte { return g.operands[from] })
	clear(g.operands)
	return nil
}
