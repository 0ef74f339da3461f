package halo

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"

	"github.com/samber/lo"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/internal/compound"
	"github.com/mpipe-go/mpipe/internal/exchange"
	"github.com/mpipe-go/mpipe/internal/mem/elem"
	"github.com/mpipe-go/mpipe/pipe"
	"github.com/mpipe-go/mpipe/views"
)

// NewIrregular plans the exchange for rows that are known by global indices, such as the
// nodes of a mesh. The first axis of field has a row for each index of owned, and then one
// for each of ghosts. Any further axes travel whole.
//
// The indices may be any numbers, in any order. Each ghost must be owned by just one rank, which
// may be this one, and may be listed several times. No rank holds more than its share of the
// indices. An update is quickest if the ghosts are in the order of their owners.
//
// NewIrregular is collective, and fails alike on all ranks, as [New] does.
func NewIrregular[T any, B device.Backend](c *comm.Comm, field device.View[T, B], owned, ghosts []int) (*Exchange[T, B], error) {
	s := search{owned: compound.Input(c, owned), ghosts: compound.Input(c, ghosts), bad: field.Err()}
	if s.bad == nil && (field.Rank() == 0 || field.Extent(0) != len(owned)+len(ghosts)) {
		s.bad = fmt.Errorf("the view is %v, but needs a row for each of %d owned indices and %d ghosts", field, len(owned), len(ghosts))
	}
	if s.bad == nil {
		s.row = field.Extents()[1:]
	}
	found, err := compound.Run(c, compound.Opening{Name: "halo.NewIrregular", Elem: elem.Of[T]()}, s)
	if err != nil {
		return nil, err
	}
	var mirrored, received selection
	width := lo.Product(s.row)
	for _, l := range found.mirrored {
		mirrored.add(l.ghost.rank, l.owner.row*width, width)
	}
	for _, l := range found.ghosts {
		received.add(l.owner.rank, l.ghost.row*width, width)
	}
	from, to := selected(field, mirrored), side[T, B]{field.Slice(0, len(owned), field.Extent(0)).Then(views.Kokkos()), received.blocks}
	if !slices.IsSorted(received.indices) {
		to = selected(field, received)
	}
	e := &Exchange[T, B]{runner: exchange.Runner{Comm: found.comm, Package: "halo"}, own: block{gridAxes: 1}, irregular: true}
	e.own.lengths[0], e.sides = len(owned), func() (mirrored, ghosts side[T, B]) { return from, to }
	e.update = e.packedUpdate()
	return e, nil
}

// A search is the collective part of NewIrregular, as the body of a compound collective. Each
// global index has a directory, which is a rank picked by its hash. The index's owner and its
// ghosts all report there, and the directory tells each of the other.
type search struct {
	owned, ghosts []int
	// row has the extents of one row.
	row []int
	// bad is what is wrong with this rank's own arguments.
	bad error
}

// A place is a row of one rank's view.
type place struct{ rank, row int }

// A report says that a place has a global index.
type report struct {
	index int
	place
}

// A link joins a ghost to the row that it mirrors.
type link struct{ owner, ghost place }

// links is the result of a search. Each list is in order of peer, and then of the ghost's row.
type links struct {
	mirrored, ghosts []link
	comm             *comm.Comm
}

const irregularCall = "halo: NewIrregular"

func (s search) Run(c *comm.Comm, _ compound.Summary) (found links, err error) {
	if err := s.checkArguments(c); err != nil {
		return found, err
	}
	directory := func(r report) int {
		rank, _ := bits.Mul64(uint64(r.index)*0x9e3779b97f4a7c15, uint64(c.Size()))
		return int(rank)
	}
	reports := func(indices []int, firstRow int) []report {
		return lo.Map(indices, func(index, i int) report { return report{index, place{c.Rank(), firstRow + i}} })
	}
	owners, errOwners := deliver(c, reports(s.owned, 0), directory)
	ghosts, errGhosts := deliver(c, reports(s.ghosts, len(s.owned)), directory)
	if err := cmp.Or(errOwners, errGhosts); err != nil {
		return found, err
	}
	joined, bad := join(owners, ghosts)
	if err := exchange.FirstMessage(c, irregularCall, comm.ErrMismatch, bad); err != nil {
		return found, err
	}
	found.mirrored, errOwners = deliver(c, joined, func(l link) int { return l.owner.rank })
	found.ghosts, errGhosts = deliver(c, joined, func(l link) int { return l.ghost.rank })
	if err := cmp.Or(errOwners, errGhosts); err != nil {
		return found, err
	}
	slices.SortFunc(found.mirrored, func(a, b link) int { return cmp.Or(a.ghost.rank-b.ghost.rank, a.ghost.row-b.ghost.row) })
	slices.SortFunc(found.ghosts, func(a, b link) int { return cmp.Or(a.owner.rank-b.owner.rank, a.ghost.row-b.ghost.row) })
	found.comm, err = c.Dup()
	return found, err
}

func (s search) checkArguments(c *comm.Comm) error {
	if err := exchange.FirstError(c, irregularCall, comm.ErrArgument, s.bad); err != nil {
		return err
	}
	first, err := comm.BcastSlice(c, slices.Clone(s.row), 0)
	if err != nil {
		return err
	}
	if !slices.Equal(first, s.row) {
		err = fmt.Errorf("a row has extents %v, but on rank 0 it has %v", s.row, first)
	}
	return exchange.FirstError(c, irregularCall, comm.ErrMismatch, err)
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
