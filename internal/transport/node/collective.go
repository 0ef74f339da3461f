package node

import (
	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/parallel"
	"github.com/mpipe-go/mpipe/internal/parallel/publish"
	"github.com/mpipe-go/mpipe/internal/transport"
)

// A collective goes in steps. In each, the senders put the next piece of their blocks in a buffer,
// all ranks meet in a Butterfly, and the receivers copy or fold the pieces from the senders' buffers.
// The agreement is the first of those Butterflies. A rank that has finished one knows that all have
// finished reading the step before, so two buffers are enough, and one is filled while the other is read.

// A buffer holds a piece of each of a rank's blocks, at equal distances. In a reduction by shares, its
// second half has what the rank has computed from the step before.
type buffer [bufferBytes]byte

func (b *buffer) results() []byte { return b[bufferBytes/2:] }

// bufferBytes is more than most second-level caches keep, and the last level serves another core sooner.
const bufferBytes = 512 << 10

// remarks merges those of the ranks. It implements transport.Merger.
type remarks [1]byte

func (r *remarks) Record() []byte             { return r[:] }
func (r *remarks) Merge(other []byte, _ bool) { r[0] |= other[0] }
func (r *remarks) Replace(all []byte)         { r[0] = all[0] }

// Whole reports whether all the ranks have seats on this machine, which Offer and Collective need.
// A nil group has not.
func (g *Group) Whole() bool { return g != nil && g.whole }

// Offer is [transport.Collector.Offer]. It puts the pieces of the first step in place.
func (g *Group) Offer(c *transport.Collective) transport.Remarks {
	if c.Kind == transport.Barrier {
		return 0
	}
	if !suits(c, len(g.seats)) {
		return transport.Declines
	}
	if g.area == none && g.shows(c) {
		if g.area = g.memory.borrow(g); g.area == none {
			return transport.Declines
		}
	}
	return g.pack(c, 0)
}

// Collective is [transport.Collector.Collective], unless a rank declines. All ranks have then come, and
// it reports false on all.
func (g *Group) Collective(w *job.Waiter, c *transport.Collective) (done bool, err error) {
	all := c.Remarks
	if !c.Met {
		all, err = g.meet(w, g.Offer(c))
	}
	switch done = all&transport.Declines == 0; {
	case err != nil || !done || c.Kind == transport.Barrier:
	case byShares(c, len(g.seats)):
		err = g.reduceByShares(w, c)
	default:
		err = g.pull(w, c, all)
	}
	if err != nil {
		return true, err
	}
	publish.Uint64(&g.seats[g.rank].read, uint64(g.epoch))
	if g.area != none {
		g.memory.giveBack(g.area, g.epoch)
		g.area = none
	}
	return done, nil
}

func (g *Group) meet(w *job.Waiter, own transport.Remarks) (transport.Remarks, error) {
	g.remarks[0] = byte(own)
	err := transport.Butterfly(g.swapper, w, &g.remarks)
	return transport.Remarks(g.remarks[0]), err
}

// next returns the buffer that this rank fills for the coming Butterfly.
func (g *Group) next() *buffer {
	own, turn := &g.seats[g.rank], (g.epoch+1)%2
	// A store would evict the word from the other ranks' caches.
	if word := &own.area[turn]; word.Load() != uint32(g.area) {
		word.Store(uint32(g.area))
	}
	return &own.part.areas[g.area][turn]
}

// filled returns the buffer that a rank filled for the latest Butterfly.
func (g *Group) filled(rank int) *buffer {
	s, turn := &g.seats[rank], g.epoch%2
	return &s.part.areas[s.area[turn].Load()][turn]
}

// shows reports whether other ranks read this one's buffers.
func (g *Group) shows(c *transport.Collective) bool {
	switch {
	case byShares(c, len(g.seats)):
		return true
	case c.Kind.ToRoot():
		return g.rank != c.Root
	case c.Kind.Scans():
		return g.rank != len(g.seats)-1
	}
	return c.Kind.Sends(g.rank, c.Root)
}

// pack puts this rank's pieces for a step in its next buffer.
func (g *Group) pack(c *transport.Collective, step int) (r transport.Remarks) {
	if !c.Kind.Sends(g.rank, c.Root) {
		return 0
	}
	cut, shows := newCutter(c, len(g.seats)), g.shows(c)
	for i := range cut.blocks {
		piece, more := cut.piece(c.Send.BlockBytes(i), step)
		if more {
			r = transport.HasMore
		}
		switch {
		case !shows || c.Kind.Scatters() && i == g.rank:
		case cut.byShares:
			// Nobody else reads the rank's own share.
			lo, hi := g.share(c, piece, g.rank)
			copy(g.next()[:], piece[:lo])
			copy(g.next()[hi:], piece[hi:])
		default:
			copy(g.next()[i*cut.room:], piece)
		}
	}
	return r
}

// pull has each receiver copy or fold all that is for it. all is what the ranks said of the first step.
func (g *Group) pull(w *job.Waiter, c *transport.Collective, all transport.Remarks) (err error) {
	cut, index := newCutter(c, len(g.seats)), c.Kind.SentIndex(g.rank)
	lo, hi := c.Kind.Sources(g.rank, c.Root, len(g.seats))
	deliver := c.Copier(len(g.seats))
	for step := 0; err == nil; step++ {
		source := func(from int) []byte {
			if from != g.rank {
				return g.filled(from)[index*cut.room:]
			}
			own, _ := cut.piece(c.Send.BlockBytes(index), step)
			return own
		}
		if c.Kind.Reduces() && lo < hi {
			dst, _ := cut.piece(c.Recv.BlockBytes(0), step)
			c.FoldInto(dst, hi, source)
		}
		for i := 0; i < hi-lo && !c.Kind.Reduces(); i++ {
			// Ranks start at different sources, so that they do not all ask one cache at once.
			from := lo + (g.rank+i)%(hi-lo)
			if dst, _ := cut.piece(c.Recv.BlockBytes(c.Kind.ReceivedIndex(from)), step); len(dst) > 0 {
				if src := source(from); mem.Start(dst) != mem.Start(src) {
					deliver(dst, src[:len(dst)])
				}
			}
		}
		if all&transport.HasMore == 0 {
			break
		}
		all, err = g.meet(w, g.pack(c, step+1))
	}
	return err
}

// share returns which bytes of a piece a rank computes.
func (g *Group) share(c *transport.Collective, piece []byte, rank int) (lo, hi int) {
	t := c.Send.Elem
	lo, hi = parallel.Share(t.Count(len(piece)), rank, len(g.seats))
	return lo * t.Size, hi * t.Size
}

// reduceByShares has each rank compute a share of each piece for all, which they collect a step later.
func (g *Group) reduceByShares(w *job.Waiter, c *transport.Collective) error {
	ranks, cut, deliver := len(g.seats), newCutter(c, len(g.seats)), c.Copier(len(g.seats))
	// Only in a scan does each rank have a result of its own.
	place := func(to, n int) int {
		if c.Kind.Scans() {
			return to * n
		}
		return 0
	}
	for step, more := 0, true; more; step++ {
		var operands, results []byte
		if operands, more = cut.piece(c.Send.BlockBytes(0), step); c.Kind.Receives(g.rank, c.Root) {
			results, _ = cut.piece(c.Recv.BlockBytes(0), step)
		}
		lo, hi := g.share(c, operands, g.rank)
		out := g.next()
		c.FoldShare(g.rank, ranks, hi-lo, func(from int) []byte {
			if from == g.rank {
				return operands[lo:]
			}
			return g.filled(from)[lo:]
		}, func(to int) []byte {
			switch {
			case to == g.rank:
				return results[lo:]
			case c.Kind == transport.Allreduce && to != (g.rank+1)%ranks:
				return nil
			}
			return out.results()[place(to, hi-lo):]
		})
		if _, err := g.meet(w, g.pack(c, step+1)); err != nil {
			return err
		}
		for i := 1; i < ranks && results != nil; i++ {
			from := (g.rank + i) % ranks
			lo, hi := g.share(c, operands, from)
			deliver(results[lo:hi], g.filled(from).results()[place(g.rank, hi-lo):][:hi-lo])
		}
	}
	return nil
}
