package comm

import (
	"fmt"
	"slices"

	coll "github.com/mpipe-go/mpipe/internal/collective"
	"github.com/mpipe-go/mpipe/internal/transport"
)

var (
	cartForm = newForm("Cart", transport.Barrier)
	subForm  = newForm("Sub", transport.Barrier)
)

// A Cart is a communicator whose ranks form a grid, in row-major order. Its
// methods panic on an axis or rank that is out of range, as indexing does.
//
// For the neighbourhood collectives, a rank has two neighbours on each axis in turn, the
// lower one first. Beyond the end of an axis that does not wrap round, that is [ProcNull].
type Cart struct {
	*Comm
	dims     []int
	periodic []bool
}

// Cart arranges c's ranks in a grid, on a communicator of its own. An extent of
// 0 in dims is chosen to make the grid as square as it can be. periodic says
// which axes wrap round; nil means none. It is collective.
func (c *Comm) Cart(dims []int, periodic []bool) (*Cart, error) {
	k := c.collective(cartForm, 0)
	if periodic == nil {
		periodic = make([]bool, len(dims))
	}
	if k.comm != nil {
		if dims, k.Terms.Bad = fillDims(c.size, dims); k.Terms.Bad == nil && len(periodic) != len(dims) {
			k.Terms.Bad = badArgument("dims has %d axes, but periodic has %d", len(dims), len(periodic))
		}
	}
	k.Terms.Detail = fmt.Sprint("dims ", dims, " and periodic ", periodic)
	dup, err := k.create(transport.Link.Dup)
	if err != nil {
		return nil, err
	}
	g := &Cart{dup, dims, slices.Clone(periodic)}
	g.connect()
	return g, nil
}

// fillDims returns a copy of dims whose product is size.
func fillDims(size int, dims []int) ([]int, error) {
	rest, free := size, 0
	for _, d := range dims {
		switch {
		case d == 0:
			free++
		case d < 0 || rest%d != 0:
			return nil, badArgument("%d ranks do not form a grid of %v", size, dims)
		default:
			rest /= d
		}
	}
	factors, ok := factorize(rest, free, rest)
	if !ok {
		return nil, badArgument("%d ranks do not form a grid of %v", size, dims)
	}
	dims = slices.Clone(dims)
	for i, d := range dims {
		if d == 0 {
			dims[i], factors = factors[0], factors[1:]
		}
	}
	return dims, nil
}

// factorize splits n into parts falling factors of at most limit, the first as
// small as it can be.
func factorize(n, parts, limit int) ([]int, bool) {
	if n == 1 {
		return slices.Repeat([]int{1}, parts), true
	}
	for f := 2; f <= min(n, limit) && parts > 0; f++ {
		if n%f == 0 {
			if rest, ok := factorize(n/f, parts-1, f); ok {
				return append([]int{f}, rest...), true
			}
		}
	}
	return nil, false
}

// Dims returns the extent of each axis.
func (g *Cart) Dims() []int { return slices.Clone(g.dims) }

// Periodic reports whether an axis wraps round.
func (g *Cart) Periodic(axis int) bool { return g.periodic[axis] }

// Coords returns a rank's place on each axis.
func (g *Cart) Coords(rank int) []int {
	if uint(rank) >= uint(g.size) {
		panic(fmt.Sprintf("comm: Coords: there is no rank %d in a grid of %v", rank, g.dims))
	}
	coords := make([]int, len(g.dims))
	for axis, d := range slices.Backward(g.dims) {
		coords[axis], rank = rank%d, rank/d
	}
	return coords
}

// RankAt returns the rank at coords, or [ProcNull] if they are off the end of an
// axis that does not wrap round.
func (g *Cart) RankAt(coords ...int) int {
	if len(coords) != len(g.dims) {
		panic(fmt.Sprintf("comm: RankAt: %d coordinates for a grid of %v", len(coords), g.dims))
	}
	rank := 0
	for axis, d := range g.dims {
		at := (coords[axis]%d + d) % d
		if at != coords[axis] && !g.periodic[axis] {
			return ProcNull
		}
		rank = rank*d + at
	}
	return rank
}

// Shift returns the ranks to receive from and send to, in order to move data
// along an axis by some steps. Either may be [ProcNull].
func (g *Cart) Shift(axis, steps int) (from, to int) {
	coords := g.Coords(g.rank)
	coords[axis] -= steps
	from = g.RankAt(coords...)
	coords[axis] += 2 * steps
	return from, g.RankAt(coords...)
}

// Sub returns the grid of the ranks that differ from this one only on the axes
// to keep, such as its row or its column. It is collective.
func (g *Cart) Sub(keep ...bool) (*Cart, error) {
	k := g.collective(subForm, 0)
	k.Terms.Detail = fmt.Sprint("axes ", keep)
	if len(keep) != len(g.dims) {
		k.Terms.Bad, keep = badArgument("%d axes to keep or drop, but the grid has %d", len(keep), len(g.dims)), nil
	}
	sub, corner := new(Cart), g.Coords(g.rank)
	for axis, kept := range keep {
		if kept {
			corner[axis] = 0
			sub.dims, sub.periodic = append(sub.dims, g.dims[axis]), append(sub.periodic, g.periodic[axis])
		}
	}
	var err error
	if sub.Comm, err = k.split(g.RankAt(corner...), 0); err != nil {
		return nil, err
	}
	sub.connect()
	return sub, nil
}

// connect gives the grid two neighbours on each axis, the lower one first. An edge's number is its
// direction, which tells the two apart where they are one rank.
func (g *Cart) connect() {
	var in, out []coll.Edge
	for axis := range g.dims {
		lower, upper := g.Shift(axis, 1)
		down, up := 2*axis, 2*axis+1
		in = append(in, coll.Edge{Rank: lower, Number: up}, coll.Edge{Rank: upper, Number: down})
		out = append(out, coll.Edge{Rank: lower, Number: down}, coll.Edge{Rank: upper, Number: up})
	}
	g.setNeighbors(in, out)
}
