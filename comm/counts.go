package comm

import (
	"cmp"
	"math"
	"slices"

	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/transport"
)

// divide checks counts and displs, which may be nil, against a buffer with room
// elements, and keeps copies of them in ints as the blocks of s.
func divide(s *transport.Side, counts, displs []int, ranks, room int, disjoint bool, ints [][]int) error {
	if len(counts) != ranks {
		return badArgument("has %d counts for %d ranks", len(counts), ranks)
	}
	if displs != nil && len(displs) != ranks {
		return badArgument("has %d displacements for %d ranks", len(displs), ranks)
	}
	ints[0], ints[1] = append(ints[0][:0], counts...), ints[1][:0]
	end, ascending := 0, true
	for rank, n := range counts {
		at := end
		if displs != nil {
			at = displs[rank]
		}
		if n < 0 || at < 0 {
			return badArgument("has count %d and displacement %d for rank %d: neither may be negative", n, at, rank)
		}
		if n > 0 && at > room-n {
			return badArgument("has %d elements, too few for rank %d's %d from index %d", room, rank, n, at)
		}
		if n > 0 {
			ascending, end = ascending && at >= end, at+n
		}
		ints[1] = append(ints[1], min(at, room))
	}
	s.Counts, s.Displs = ints[0], ints[1]
	if disjoint && !ascending {
		return checkDisjoint(s)
	}
	return nil
}

func checkDisjoint(s *transport.Side) error {
	var ranks []int
	for rank, n := range s.Counts {
		if n > 0 {
			ranks = append(ranks, rank)
		}
	}
	slices.SortFunc(ranks, func(a, b int) int { return cmp.Compare(s.Displs[a], s.Displs[b]) })
	for i := 1; i < len(ranks); i++ {
		if a, b := ranks[i-1], ranks[i]; s.Displs[a]+s.Counts[a] > s.Displs[b] {
			return badArgument("has blocks for ranks %d and %d that overlap", a, b)
		}
	}
	return nil
}

// senders returns the first rank that sends, and how many do.
func (k *collective) senders() (first, n int) {
	if k.Kind.FromRoot() {
		return k.Root, 1
	}
	return 0, k.comm.size
}

// exchangeCounts tells each receiver what is coming, by the collective's own pattern.
func (k *collective) exchangeCounts() error {
	out := k.Send.Counts
	if k.sends && out == nil {
		k.ints[4] = append(k.ints[4][:0], k.Send.Count)
		out = k.ints[4]
	}
	n := 0
	if k.receives {
		_, n = k.senders()
	}
	k.ints[5] = slices.Grow(k.ints[5][:0], n)[:n]
	if err := k.auxiliary(k.Kind, mem.Of(out), mem.Of(k.ints[5]), 1); err != nil {
		return err
	}
	k.learn(k.ints[5])
	return nil
}

// broadcastCount tells the receivers how long the root's blocks are.
func (k *collective) broadcastCount() error {
	k.ints[4] = append(k.ints[4][:0], k.count)
	count := mem.Of(k.ints[4])
	err := k.auxiliary(transport.Bcast, count, count, 1)
	k.count = k.ints[4][0]
	return err
}

// auxiliary runs a collective of our own, with blocks of count elements.
func (k *collective) auxiliary(kind transport.Kind, send, recv mem.Region, count int) error {
	k.aux = transport.Collective{
		Kind: kind, Root: k.Root, Nonblocking: k.Nonblocking,
		Send: transport.Side{Region: send, Count: count}, Recv: transport.Side{Region: recv, Count: count},
	}
	return k.comm.link.Collective(&k.runner, &k.aux)
}

// learn takes the count from each sender, or checks those that it was given.
func (k *collective) learn(counts []int) {
	if !k.receives {
		return
	}
	first, _ := k.senders()
	switch {
	case !k.infers:
		for i, n := range counts {
			if want := blockLen(&k.Recv, i); want != n && k.bad == nil {
				k.bad, k.other = mismatch("it expects %d %s from rank %d, which sends %d", want, k.elem.Name, first+i, n), first+i
			}
		}
	case !k.Kind.Collects():
		k.Recv.Count = counts[0]
	default:
		k.learnBlocks(counts)
	}
}

func (k *collective) learnBlocks(counts []int) {
	room := k.recv.User.Len
	if k.recv.Deferred() {
		room = math.MaxInt / k.elem.Size
	}
	if err := divide(&k.Recv, counts, k.recv.Partition().Displs, k.comm.size, room, true, k.ints[2:4]); err != nil {
		k.bad = job.Errorf(ErrTruncated, "the receive buffer %w", err)
	}
}

// balance sums a hash of each block sent, less one of each block expected. Over
// all the ranks it comes to zero if their counts agree, and otherwise all but
// never does. That checks every pair of ranks in one word.
func (k *collective) balance() (sum uint64) {
	rank, size := k.comm.rank, k.comm.size
	block := func(from, to, n int) uint64 { return mix(mix(uint64(from)<<32^uint64(to)) + uint64(n)) }
	switch {
	case k.Kind.ToRoot():
		sum = block(rank, k.Root, k.Send.Count)
	case k.sends:
		for to := range size {
			sum += block(rank, to, blockLen(&k.Send, to))
		}
	}
	if k.receives && !k.infers {
		first, n := k.senders()
		for i := range n {
			sum -= block(first+i, rank, blockLen(&k.Recv, i))
		}
	}
	return sum
}
