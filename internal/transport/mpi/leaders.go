package mpi

import (
	"cmp"
	"slices"

	"github.com/samber/lo"

	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/transport"
)

// Where all the ranks of a machine need the same data, or add theirs up, only its first rank, the
// leader, uses the network. The others reach it through shared memory.

// A hierarchy is a link's ranks by machine. Those of each machine are consecutive, so a reduction
// over the machines is in rank order too.
type hierarchy struct {
	// leaders has the first rank of each machine, and then the size of the link.
	leaders []int
	// within is the link of this machine's ranks, and across that of the leaders, or nil on other ranks.
	within, across *link
	// step is the collective that is running on one of those.
	step   transport.Collective
	blocks layout[int]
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
			h.leaders = append(h.leaders, rank)
		}
	}
	if len(h.leaders) == 1 || len(h.leaders) == len(places) {
		return nil
	}
	h.leaders = append(h.leaders, len(places))
	return h
}

// machineOf returns the index of a rank's machine, and the rank's place there.
func (h *hierarchy) machineOf(rank int) (machine, local int) {
	after, _ := slices.BinarySearch(h.leaders, rank+1)
	return after - 1, rank - h.leaders[after-1]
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
	defer func(parent job.Group) { w.Link, w.Peer, h.step = parent, transport.Nobody, transport.Collective{} }(w.Link)
	machine, _ := h.machineOf(l.rank)
	rootMachine, localRoot := h.machineOf(c.Root)
	none, data := transport.Side{Region: mem.Region{Elem: c.Send.Elem}}, c.Recv

	// run does one step, unless this rank is not on its link or an earlier one has failed.
	var err error
	run := func(on *link, kind transport.Kind, root int, send, recv transport.Side) {
		if on == nil || err != nil {
			return
		}
		h.step = transport.Collective{Kind: kind, Root: root, Op: c.Op, Send: none, Recv: none, Varying: recv.Counts != nil}
		if kind.Sends(on.rank, root) {
			h.step.Send = send
		}
		if kind.Receives(on.rank, root) {
			h.step.Recv = recv
		}
		w.Link, h.step.InPlace = on, on == h.across
		err = on.Collective(w, &h.step)
	}

	switch c.Kind {
	case transport.Bcast:
		if l.rank == c.Root {
			data = c.Send
		}
		// Unless the root leads its machine, the data reaches that machine's ranks first.
		early := machine == rootMachine && localRoot != 0
		if early {
			run(h.within, transport.Bcast, localRoot, data, data)
		}
		if run(h.across, transport.Bcast, rootMachine, data, data); early {
			return err
		}
	case transport.Allgather:
		blocks := h.blocksOf(data)
		own := blocks.Block(machine)
		run(h.within, transport.Gather, 0, c.Send, transport.Side{Region: own, Count: data.Count})
		run(h.across, transport.Allgather, 0, transport.Side{Region: own, Count: own.Len}, blocks)
		data.Count *= l.size
	case transport.Allreduce:
		run(h.within, transport.Reduce, 0, c.Send, data)
		run(h.across, transport.Allreduce, 0, data, data)
	default:
		if h.across != nil && l.rank != c.Root {
			data = transport.Side{Region: mem.Scratch(c.Send.Elem, c.Send.Count), Count: c.Send.Count}
			defer data.Return()
		}
		run(h.within, transport.Reduce, 0, c.Send, data)
		if run(h.across, transport.Reduce, rootMachine, data, data); machine == rootMachine && localRoot != 0 {
			// The result reaches the root as a gather in which only the leader has a block.
			sent, blocks := lo.Ternary(h.across != nil, data, none), transport.Side{Region: c.Recv.Region}
			h.blocks.reset()
			for local := range h.within.size {
				h.blocks.add(lo.Ternary(local == 0, c.Send.Count, 0), 0)
			}
			blocks.Counts, blocks.Displs = h.blocks.counts, h.blocks.displs
			run(h.within, transport.Gather, localRoot, sent, blocks)
		}
		return err
	}
	run(h.within, transport.Bcast, 0, data, data)
	return err
}

// blocksOf joins the blocks of each machine's ranks.
func (h *hierarchy) blocksOf(s transport.Side) transport.Side {
	h.blocks.reset()
	for machine, end := range h.leaders[1:] {
		h.blocks.add((end-h.leaders[machine])*s.Count, h.leaders[machine]*s.Count)
	}
	return transport.Side{Region: s.Region, Counts: h.blocks.counts, Displs: h.blocks.displs}
}

// splitByMachine gives a new link a hierarchy, unless MPI has no room for its communicators. It is not
// left to the first call that needs it, since MPICH stalls when many are made at once.
func (l *link) splitByMachine(w *job.Waiter, h *hierarchy) error {
	machine, local := h.machineOf(l.rank)
	within, errWithin := l.Split(w, machine, 0)
	across, errAcross := l.Split(w, -local, 0)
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
