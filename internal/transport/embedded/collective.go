package embedded

import (
	"slices"

	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/mem/scratch"
	"github.com/mpipe-go/mpipe/internal/mem/strided"
	"github.com/mpipe-go/mpipe/internal/parallel"
	"github.com/mpipe-go/mpipe/internal/transport"
)

const (
	// foldBytes of each operand stay in the first-level cache while they are folded.
	foldBytes = 8 << 10
	// spreadBytes stay in the second-level cache while they are copied to every rank.
	spreadBytes = 128 << 10
)

// Offer stores c only if it has changed, since a store would evict the pointer
// from the other ranks' caches.
func (l *link) Offer(c *transport.Collective) {
	if l.collective != c {
		l.collective = c
	}
}

// Collective reads and writes the other ranks' buffers where they are, between
// two barriers. The agreement has shown that all the blocks fit, and usually
// serves as the first barrier.
func (l *link) Collective(w *job.Waiter, c *transport.Collective) error {
	if !c.Met {
		l.Offer(c)
		if err := transport.Butterfly(l, w, nil); err != nil {
			return err
		}
	}
	var err error
	if c.Kind.Reduces() {
		l.reduce(c)
	} else {
		err = l.move(c)
	}
	if err != nil && c.Kind.ToRoot() {
		failure := err
		l.links[c.Root].failure.Store(&failure)
	}
	if err := transport.Butterfly(l, w, nil); err != nil {
		return err
	}
	if l.failure.Load() != nil {
		return *l.failure.Swap(nil)
	}
	return err
}

// move has each receiver fetch its blocks, except that all the ranks push
// theirs to a root, so that the copies run in parallel.
func (l *link) move(c *transport.Collective) error {
	switch {
	case c.Kind.ToRoot():
		return l.copyBlock(c.Root, l.rank)
	case c.Kind == transport.Bcast:
		return l.broadcast(c.Root)
	case c.Kind.FromRoot():
		return l.copyBlock(l.rank, c.Root)
	case c.Kind == transport.Allgather && l.allOnHost():
		l.spread(c.Send.BlockBytes(0))
		return nil
	}
	for i := range l.links {
		if err := l.copyBlock(l.rank, (l.rank+i)%len(l.links)); err != nil {
			return err
		}
	}
	return nil
}

func (g *group) allOnHost() bool {
	return !slices.ContainsFunc(g.links, func(l *link) bool { return !l.collective.Send.Plain() || !l.collective.Recv.Plain() })
}

// spread pushes this rank's block to every rank, a piece at a time, so that it
// is read from memory only once.
func (l *link) spread(block []byte) {
	for at := 0; at < len(block); at += spreadBytes {
		piece := block[at:min(at+spreadBytes, len(block))]
		for _, to := range l.links {
			if dst := to.collective.Recv.BlockBytes(l.rank)[at:]; &dst[0] != &piece[0] {
				copy(dst, piece)
			}
		}
	}
}

// broadcast has the root, which would be idle, copy its share of the work.
func (l *link) broadcast(root int) error {
	src := &l.links[root].collective.Send
	for i, peer := range l.links {
		if i == root || l.rank != root && l.rank != i {
			continue
		}
		dst := &peer.collective.Recv
		rootShare := 0
		if src.Size() >= shareBytes && src.Plain() && dst.Plain() {
			rootShare = src.Count / len(l.links)
		}
		// The lower rank copies the front, as it does for a long message, so that
		// each half tends to stay in one core's cache.
		cut := rootShare
		if root > i {
			cut = src.Count - rootShare
		}
		lo, hi := 0, cut
		if l.rank == max(root, i) {
			lo, hi = cut, src.Count
		}
		to, from := dst.Sub(lo, hi-lo), src.Sub(lo, hi-lo)
		if err := mem.Copy(&to, &from, hi-lo); err != nil {
			return err
		}
	}
	return nil
}

func (g *group) copyBlock(to, from int) error {
	in, out := g.links[to].collective, g.links[from].collective
	if in.Recv.Plain() && out.Send.Plain() {
		dst, src := in.Recv.BlockBytes(in.Kind.ReceivedIndex(from)), out.Send.BlockBytes(in.Kind.SentIndex(to))
		if mem.Start(dst) != mem.Start(src) {
			strided.Move(dst, src)
		}
		return nil
	}
	dst, src := in.Received(from), out.Sent(to)
	if mem.Same(&dst, &src) {
		return nil
	}
	return mem.Copy(&dst, &src, src.Len)
}

// reduce computes this rank's share of the elements of every result, a piece at
// a time. A piece of an operand is read before the same piece of that rank's
// result is written, so the reduction may be in place.
func (l *link) reduce(c *transport.Collective) {
	lo, hi := parallel.Share(c.Send.Count, l.rank, len(l.links))
	if c.Kind.Scatters() {
		lo, hi = 0, c.Recv.Count
	}
	size := c.Send.Elem.Size
	piece := max(1, foldBytes/size)
	spare := scratch.Get(piece * size)
	defer spare.Release()
	for ; lo < hi; lo += piece {
		l.reducePiece(c, lo*size, spare.Bytes[:min(piece, hi-lo)*size])
	}
}

// reducePiece reduces len(spare) bytes of each block, starting at byte at.
func (l *link) reducePiece(c *transport.Collective, at int, spare []byte) {
	operand := func(from int) []byte {
		return l.links[from].collective.Send.BlockBytes(c.Kind.SentIndex(l.rank))[at:][:len(spare)]
	}
	result := func(to int) []byte { return l.links[to].collective.Recv.Bytes()[at:][:len(spare)] }
	ranks := len(l.links)
	switch c.Kind {
	case transport.Scan:
		c.Op.Prefixes(ranks, operand, result)
	case transport.Exscan:
		c.Op.Prefixes(ranks-1, operand, result)
		for to := ranks - 1; to > 0; to-- {
			copy(result(to), result(to-1))
		}
	case transport.Reduce:
		c.Op.Total(result(c.Root), spare, ranks, operand)
	case transport.ReduceScatter:
		c.Op.Total(result(l.rank), spare, ranks, operand)
	case transport.Allreduce:
		total := result(l.rank)
		c.Op.Total(total, spare, ranks, operand)
		for to := range ranks {
			if to != l.rank {
				copy(result(to), total)
			}
		}
	}
}
