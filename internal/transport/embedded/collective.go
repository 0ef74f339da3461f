package embedded

import (
	"slices"

	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/transport"
)

// spreadBytes stay in the second-level cache while they are copied to every rank.
const spreadBytes = 128 << 10

// Offer stores c only if it has changed, since a store would evict the pointer
// from the other ranks' caches.
func (l *link) Offer(c *transport.Collective) transport.Remarks {
	if l.collective != c {
		l.collective = c
	}
	return 0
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
		err = l.reduce(c)
	} else {
		err = l.move(c)
	}
	// The ranks whose buffers this one was to write must fail too.
	for to := 0; err != nil && to < len(l.links); to++ {
		if failure := err; c.Kind.Receives(to, c.Root) && (c.Kind.ToRoot() || c.Kind.Reduces()) {
			l.links[to].failure.Store(&failure)
		}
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
		l.spread(c.Send.BlockBytes(0), c.Copier(len(l.links)))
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
func (l *link) spread(block []byte, deliver func(dst, src []byte)) {
	for at := 0; at < len(block); at += spreadBytes {
		piece := block[at:min(at+spreadBytes, len(block))]
		for _, to := range l.links {
			if dst := to.collective.Recv.BlockBytes(l.rank)[at:]; &dst[0] != &piece[0] {
				deliver(dst[:len(piece)], piece)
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
			in.Copier(len(g.links))(dst, src)
		}
		return nil
	}
	dst, src := in.Received(from), out.Sent(to)
	if mem.Same(&dst, &src) {
		return nil
	}
	return mem.Copy(&dst, &src, src.Len)
}
