package halo

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"

	"github.com/samber/lo"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/internal/exchange"
	"github.com/mpipe-go/mpipe/pipe"
	"github.com/mpipe-go/mpipe/views"
)

// A place is a row of one rank's view.
type place struct{ rank, row int }

// A report says that a place has a global index.
type report struct {
	index int
	place
}

// A link joins a ghost to the row that it mirrors.
type link struct{ owner, ghost place }

// findLinks returns the links of this rank's own rows and those of its ghosts, each in order of
// peer and then of the ghost's row. It is collective.
//
// Each global index has a directory, which is a rank picked by its hash. The index's owner and
// its ghosts all report there, and the directory tells each of the other.
func findLinks(c *comm.Comm, owned, ghosts []int) (sent, received []link, err error) {
	directory := func(r report) int {
		rank, _ := bits.Mul64(uint64(r.index)*0x9e3779b97f4a7c15, uint64(c.Size()))
		return int(rank)
	}
	reports := func(indices []int, firstRow int) []report {
		return lo.Map(indices, func(index, i int) report { return report{index, place{c.Rank(), firstRow + i}} })
	}
	fromOwners, errOwners := deliver(c, reports(owned, 0), directory)
	fromGhosts, errGhosts := deliver(c, reports(ghosts, len(owned)), directory)
	if err := cmp.Or(errOwners, errGhosts); err != nil {
		return nil, nil, err
	}
	joined, bad := join(fromOwners, fromGhosts)
	if err := exchange.FirstMessage(c, irregularCall, comm.ErrMismatch, bad); err != nil {
		return nil, nil, err
	}
	sent, errOwners = deliver(c, joined, func(l link) int { return l.owner.rank })
	received, errGhosts = deliver(c, joined, func(l link) int { return l.ghost.rank })
	slices.SortFunc(sent, func(a, b link) int { return cmp.Or(a.ghost.rank-b.ghost.rank, a.ghost.row-b.ghost.row) })
	slices.SortFunc(received, func(a, b link) int { return cmp.Or(a.owner.rank-b.owner.rank, a.ghost.row-b.ghost.row) })
	return sent, received, cmp.Or(errOwners, errGhosts)
}

// deliver sends each item to a rank, and returns those that come to this one.
func deliver[T any](c *comm.Comm, items []T, to func(T) int) ([]T, error) {
	got := views.Auto[T]()
	err := comm.Alltoallv(c, pipe.Of(items).Route(to), got)
	return got.Underlying(), err
}

// join finds the owner of each ghost.
func join(owners, ghosts []report) ([]link, error) {
	ownerOf := make(map[int]place, len(owners))
	for _, r := range owners {
		if other, ok := ownerOf[r.index]; ok {
			return nil, fmt.Errorf("index %d is owned twice: by row %d of rank %d, and by row %d of rank %d", r.index, other.row, other.rank, r.row, r.rank)
		}
		ownerOf[r.index] = r.place
	}
	joined := make([]link, len(ghosts))
	for i, r := range ghosts {
		owner, ok := ownerOf[r.index]
		if !ok {
			return nil, fmt.Errorf("no rank owns index %d, which rank %d has as a ghost", r.index, r.rank)
		}
		joined[i] = link{owner, r.place}
	}
	return joined, nil
}
