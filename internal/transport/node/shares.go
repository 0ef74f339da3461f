package node

import (
	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/parallel"
	"github.com/mpipe-go/mpipe/internal/transport"
)

// byShares reports whether the ranks divide the work of a reduction on the host. That takes one more
// Butterfly than if each receiver folds all the operands itself. But it gives all ranks one result even if
// their functions differ.
func byShares(c *transport.Collective, ranks int) bool {
	const extraBytes = 16 << 10
	return c.Kind.Reduces() && !c.Kind.Scatters() &&
		((ranks-2)*c.Send.Count*c.Send.Elem.Size > extraBytes || c.Kind == transport.Allreduce && c.Op.FromUser)
}

func (b *buffer) results() []byte { return b[bufferBytes/2:] }

// share returns which bytes of a piece of n elements a rank computes.
func (g *Group) share(n, size, rank int) (lo, hi int) {
	lo, hi = parallel.Share(n, rank, len(g.seats))
	return lo * size, hi * size
}

// packShares leaves out the rank's own, which no other reads.
func (g *Group) packShares(piece mem.Region) {
	lo, hi := g.share(piece.Len, piece.Elem.Size, g.rank)
	copy(g.next()[:], piece.Bytes()[:lo])
	copy(g.next()[hi:], piece.Bytes()[hi:])
}

// reduceByShares has each rank compute a share of each piece for all, which they collect a step later.
func (g *Group) reduceByShares(w *job.Waiter, c *transport.Collective, cut *cutter) error {
	ranks, size, deliver := len(g.seats), c.Send.Elem.Size, c.Copier(len(g.seats))
	// Only in a scan does each rank have a result of its own.
	offset := func(to, n int) int {
		if c.Kind.Scans() {
			return to * n
		}
		return 0
	}
	for step, more := 0, true; more; step++ {
		var n int
		var results []byte
		if _, n, more = cut.span(&c.Send, 0, step); c.Kind.Receives(g.rank, c.Root) {
			r := cut.piece(&c.Recv, 0, step)
			results = r.Bytes()
		}
		lo, hi := g.share(n, size, g.rank)
		own := g.source(c, cut, g.rank, step, n)
		out := g.next().results()
		c.FoldShare(g.rank, ranks, hi-lo, func(from int) []byte {
			if from == g.rank {
				return own.Bytes()[lo:]
			}
			return g.filled(from)[lo:]
		}, func(to int) []byte {
			switch {
			case to == g.rank:
				return results[lo:]
			case c.Kind == transport.Allreduce && to != (g.rank+1)%ranks:
				return nil
			}
			return out[offset(to, hi-lo):]
		})
		if _, err := g.packAndMeet(w, c, cut, step+1); err != nil {
			return err
		}
		for i := 1; i < ranks && results != nil; i++ {
			from := (g.rank + i) % ranks
			lo, hi := g.share(n, size, from)
			deliver(results[lo:hi], g.filled(from).results()[offset(g.rank, hi-lo):][:hi-lo])
		}
	}
	return nil
}
