package halo

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/samber/lo"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/internal/compound"
	"github.com/mpipe-go/mpipe/internal/exchange"
	"github.com/mpipe-go/mpipe/internal/mem/elem"
)

// An Option changes which ghosts an [Exchange] fills.
type Option func(*options)

type options struct {
	widths    []int
	facesOnly bool
}

// Width sets how many ghosts lie at each end of an axis: one number for all the
// grid's axes, or one for each. It may be 0. The default is 1.
func Width(cells ...int) Option { return func(o *options) { o.widths = cells } }

// FacesOnly leaves alone the ghosts at edges and corners, which a star-shaped
// stencil never reads. In three dimensions that is 6 messages instead of 26.
func FacesOnly() Option { return func(o *options) { o.facesOnly = true } }

// New plans the exchange for field, which is this rank's block with its ghosts.
// The first axes of field are the grid's. Any others, such as the components of
// a vector, have no ghosts and travel whole.
//
// New is collective. If a rank has a bad argument, or the blocks do not fit
// together, every rank gets the same [comm.ErrArgument] or [comm.ErrMismatch].
// If a rank gives up on New because its context ends, the others' calls succeed,
// but their exchanges fail with [comm.ErrClosed], and need no Free.
func New[T any, B device.Backend](grid *comm.Cart, field device.View[T, B], opts ...Option) (*Exchange[T, B], error) {
	if grid == nil {
		return nil, fmt.Errorf("halo: New: %w: the grid is nil", comm.ErrArgument)
	}
	o := options{widths: []int{1}}
	for _, opt := range opts {
		opt(&o)
	}
	own, bad := describe(field.Extents(), len(grid.Dims()), o)
	opening := compound.Opening{Name: "halo.New", Elem: elem.Of[T]()}
	p, err := compound.Run(grid.Comm, opening, setup{grid, own, cmp.Or(field.Err(), bad)})
	if err != nil {
		return nil, err
	}
	sent, received := routes(grid, p.blocks, outgoing), routes(grid, p.blocks, incoming)
	e := &Exchange[T, B]{runner: exchange.Runner{Comm: p.comm, Package: "halo"}, own: own}
	e.sides = sync.OnceValues(func() (mirrored, ghosts side[T, B]) {
		return selected(field, cellsOf(sent, field.Extents())), selected(field, cellsOf(received, field.Extents()))
	})
	if !device.IsHost[B]() {
		e.update = e.packedUpdate()
		return e, nil
	}
	// On the host, a transport can often copy a face straight to its place.
	direct := new(exchange.Direct[T, B])
	for _, r := range received {
		direct.Recv(grid.Rank(), r.peer, exchange.Cut(field, r.Lo, r.Hi))
	}
	for _, r := range sent {
		direct.Send(grid.Rank(), r.peer, exchange.Cut(field, r.Lo, r.Hi))
	}
	e.update = direct
	return e, nil
}

// cellsOf lists the elements of some routes in a view of the given extents.
func cellsOf(routes []route, extents []int) (s selection) {
	// walk adds the part of a box whose indices before an axis make up the number first.
	var walk func(r *route, axis, first int)
	walk = func(r *route, axis, first int) {
		if axis == len(r.Lo) {
			components := lo.Product(extents[axis:])
			s.add(r.peer, first*components, components)
			return
		}
		for i := r.Lo[axis]; i < r.Hi[axis]; i++ {
			walk(r, axis+1, first*extents[axis]+i)
		}
	}
	for _, r := range slices.SortedStableFunc(slices.Values(routes), func(a, b route) int { return cmp.Compare(a.peer, b.peer) }) {
		walk(&r, 0, 0)
	}
	return s
}
