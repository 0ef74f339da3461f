package collective

import (
	"cmp"
	"slices"

	"github.com/mpipe-go/mpipe/internal/transport"
)

// A layout divides a buffer into blocks of different lengths, one for each rank.
// It keeps its own copy of the counts and displacements, since the user may
// change theirs while a call is under way. Its errors are phrased to follow the
// name of the buffer.
type layout struct{ counts, displs []int }

// set checks that the blocks fit in capacity elements, and keeps them. If displs
// is nil they follow one another.
func (l *layout) set(counts, displs []int, ranks, capacity int) error {
	if len(counts) != ranks {
		return badArgument("has %d counts for %d ranks", len(counts), ranks)
	}
	if displs != nil && len(displs) != ranks {
		return badArgument("has %d displacements for %d ranks", len(displs), ranks)
	}
	l.resize(ranks)
	end := 0
	for rank, n := range counts {
		at := end
		if displs != nil {
			at = displs[rank]
		}
		if n < 0 || at < 0 {
			return badArgument("has count %d and displacement %d for rank %d: neither may be negative", n, at, rank)
		}
		if n > 0 && at > capacity-n {
			return badArgument("has %d elements, too few for rank %d's %d from index %d", capacity, rank, n, at)
		}
		if n > 0 {
			end = at + n
		}
		l.counts[rank], l.displs[rank] = n, min(at, capacity)
	}
	return nil
}

// setEven makes blocks of n elements that follow one another.
func (l *layout) setEven(n, ranks int) {
	l.resize(ranks)
	for rank := range ranks {
		l.counts[rank], l.displs[rank] = n, rank*n
	}
}

// resize makes room for a block for each rank.
func (l *layout) resize(ranks int) {
	if cap(l.counts) < ranks {
		l.counts, l.displs = make([]int, ranks), make([]int, ranks)
	}
	l.counts, l.displs = l.counts[:ranks], l.displs[:ranks]
}

// setDisjoint is set for a receive buffer, whose blocks must not overlap.
func (l *layout) setDisjoint(counts, displs []int, ranks, capacity int) error {
	if err := l.set(counts, displs, ranks, capacity); err != nil || displs == nil || l.ascends() {
		return err
	}
	var filled []int
	for rank, n := range l.counts {
		if n > 0 {
			filled = append(filled, rank)
		}
	}
	slices.SortFunc(filled, func(a, b int) int { return cmp.Compare(l.displs[a], l.displs[b]) })
	for i := 1; i < len(filled); i++ {
		if a, b := filled[i-1], filled[i]; l.displs[a]+l.counts[a] > l.displs[b] {
			return badArgument("has blocks for ranks %d and %d that overlap", a, b)
		}
	}
	return nil
}

// ascends reports whether each block lies after those of the ranks before it.
func (l *layout) ascends() bool {
	end := 0
	for rank, n := range l.counts {
		if n > 0 {
			if l.displs[rank] < end {
				return false
			}
			end = l.displs[rank] + n
		}
	}
	return true
}

// describe gives a side these blocks.
func (l *layout) describe(s *transport.Side) { s.Counts, s.Displs = l.counts, l.displs }

// extent returns how many elements a side's blocks span.
func extent(s *transport.Side, blocks int) int {
	if s.Counts == nil {
		return s.Count * blocks
	}
	end := 0
	for i, n := range s.Counts {
		if n > 0 {
			end = max(end, s.Displs[i]+n)
		}
	}
	return end
}
