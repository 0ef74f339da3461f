package mpi

import (
	"cmp"
	"slices"

	"github.com/samber/lo"

	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/parallel"
	"github.com/mpipe-go/mpipe/internal/transport"
)

// Where all the ranks of a machine need the same data, or add theirs up, that data crosses the network only once.
// Each machine has as many leaders as the smallest has ranks. A leader carries one share of the data, in MPI's
// collective with the same leader of every other machine. The rest of the way is through shared memory.

// A hierarchy is a link's ranks by machine. Those of each machine are consecutive, so a reduction
// over the machines is in rank order too.
type hierarchy struct {
	// firsts has the first rank of each machine, and then the size of the link.
	firsts []int
	// leaders is how many each machine has. They are its first ranks.
	leaders int
	// within is the link of this machine's ranks. across is that of this leader and its like, or nil on other ranks.
	within, across *link
	blocks         layout[int]

	// These are for the collective that is running. step is its part on one of those links.
	waiter *job.Waiter
	whole  *transport.Collective
	step   transport.Collective
	err    error
}

// maxHierarchies bounds those of a process, since each takes two of MPI's communicators.
const maxHierarchies = 8

// newHierarchy returns one with no links yet, or nil unless all the ranks may have it and it is of use.
func newHierarchy(places []place) *hierarchy {
	h, seen := new(hierarchy), map[int32]bool{}
	for rank, p := range places {
		starts := rank == 0 || p.machine != places[rank-1].machine
		if p.hierarchies >= maxHierarchies || starts && seen[p.machine] {
			return nil
		}
		if seen[p.machine] = true; starts {
			h.firsts = append(h.firsts, rank)
		}
	}
	if len(h.firsts) == 1 || len(h.firsts) == len(places) {
		return nil
	}
	h.firsts = append(h.firsts, len(places))
	h.leaders = len(places)
	for machine, end := range h.firsts[1:] {
		h.leaders = min(h.leaders, end-h.firsts[machine])
	}
	return h
}

// machineOf returns the index of a rank's machine, and the rank's place there.
func (h *hierarchy) machineOf(rank int) (machine, local int) {
	after, _ := slices.BinarySearch(h.firsts, rank+1)
	return after - 1, rank - h.firsts[after-1]
}

// leadersBytes is the least data that is worth three collectives in place of one.
const leadersBytes = 16 << 10

// serves reports whether c goes by way of the leaders. All ranks get the same answer.
func (h *hierarchy) serves(c *transport.Collective) bool {
	return h != nil && !c.Varying && !c.Huge && c.Kind != transport.Barrier && max(c.Send.Count, c.Recv.Count)*c.Send.Elem.Size >= leadersBytes &&
		(c.Kind == transport.Bcast || c.Kind == transport.Allgather || c.Kind == transport.Reduce || c.Kind == transport.Allreduce)
}

// byLeaders runs a collective that the link's hierarchy serves.
func (l *link) byLeaders(w *job.Waiter, c *transport.Collective) error {
	h := l.hierarchy
	h.waiter, h.whole, h.err = w, c, nil
	defer func(parent job.Group) {
		w.Link, w.Peer, h.waiter, h.whole, h.step = parent, transport.Nobody, nil, nil, transport.Collective{}
	}(w.Link)
	machine, local := h.machineOf(l.rank)
	rootMachine, localRoot := h.machineOf(c.Root)

	switch c.Kind {
	case transport.Bcast:
		data := lo.Ternary(l.rank == c.Root, c.Send, c.Recv)
		shares := h.sharesOf(data)
		own := blockOf(shares, local)
		if machine == rootMachine {
			h.run(h.within, transport.Bcast, localRoot, data, data)
		}
		if h.run(h.across, transport.Bcast, rootMachine, own, own); machine != rootMachine {
			h.run(h.within, transport.Allgather, 0, own, shares)
		}
	case transport.Allgather:
		// The blocks of one machine are together, so its first rank carries them all.
		blocks := h.blocksOf(c.Recv)
		own := blockOf(blocks, machine)
		h.run(h.within, transport.Gather, 0, c.Send, transport.Side{Region: own.Region, Count: c.Recv.Count})
		if local == 0 {
			h.run(h.across, transport.Allgather, 0, own, blocks)
		}
		all := transport.Side{Region: c.Recv.Region, Count: c.Recv.Count * l.size}
		h.run(h.within, transport.Bcast, 0, all, all)
	default:
		shares := h.sharesOf(c.Send)
		own := transport.Side{Region: mem.Scratch(c.Send.Elem, shares.Counts[local]), Count: shares.Counts[local]}
		h.run(h.within, transport.ReduceScatter, 0, shares, own)
		h.run(h.across, c.Kind, rootMachine, own, own)
		if shares.Region = c.Recv.Region; c.Kind == transport.Allreduce {
			h.run(h.within, transport.Allgather, 0, own, shares)
		} else if machine == rootMachine {
			h.run(h.within, transport.Gather, localRoot, own, shares)
		}
		// After a failure MPI may still be using the memory.
		if h.err == nil {
			own.Return()
		}
	}
	return h.err
}

// run does one step, unless this rank is not on its link or an earlier one has failed.
func (h *hierarchy) run(on *link, kind transport.Kind, root int, send, recv transport.Side) {
	if on == nil || h.err != nil {
		return
	}
	none := transport.Side{Region: mem.Region{Elem: h.whole.Send.Elem}}
	h.step = transport.Collective{
		Kind: kind, Root: root, Op: h.whole.Op, Varying: recv.Counts != nil, InPlace: on == h.across,
		Send: lo.Ternary(kind.Sends(on.rank, root), send, none), Recv: lo.Ternary(kind.Receives(on.rank, root), recv, none),
	}
	h.waiter.Link = on
	h.err = on.Collective(h.waiter, &h.step)
}

// blockOf returns a side that is just the i-th block of another.
func blockOf(s transport.Side, i int) transport.Side {
	return transport.Side{Region: s.Block(i), Count: s.BlockLen(i)}
}

// sharesOf divides a side of one block among the machine's leaders. Its other ranks get nothing.
func (h *hierarchy) sharesOf(s transport.Side) transport.Side {
	h.blocks.reset()
	for local := range h.within.size {
		first, end := s.Count, s.Count
		if local < h.leaders {
			first, end = parallel.Share(s.Count, local, h.leaders)
		}
		h.blocks.add(end-first, first)
	}
	return transport.Side{Region: s.Region, Counts: h.blocks.counts, Displs: h.blocks.displs}
}

// blocksOf joins the blocks of each machine's ranks.
func (h *hierarchy) blocksOf(s transport.Side) transport.Side {
	h.blocks.reset()
	for machine, end := range h.firsts[1:] {
		h.blocks.add((end-h.firsts[machine])*s.Count, h.firsts[machine]*s.Count)
	}
	return transport.Side{Region: s.Region, Counts: h.blocks.counts, Displs: h.blocks.displs}
}

// splitByMachine gives a new link a hierarchy, unless MPI has no room for its communicators. It is not
// left to the first call that needs it, since MPICH stalls when many are made at once.
func (l *link) splitByMachine(w *job.Waiter, h *hierarchy) error {
	machine, local := h.machineOf(l.rank)
	within, errWithin := l.Split(w, machine, 0)
	across, errAcross := l.Split(w, lo.Ternary(local < h.leaders, local, -1), 0)
	h.within, _ = within.(*link)
	h.across, _ = across.(*link)
	failed, err := l.onAnyRank(w, errWithin != nil || errAcross != nil)
	switch {
	case err != nil:
		return err
	case failed:
		return h.free(w)
	}
	l.hierarchy = h
	l.e.hierarchies.Add(1)
	return nil
}

// free frees the links that have been made.
func (h *hierarchy) free(w *job.Waiter) (err error) {
	for _, l := range []*link{h.within, h.across} {
		if l != nil {
			_, errFree := l.Free(w)
			err = cmp.Or(err, errFree)
		}
	}
	return err
}
