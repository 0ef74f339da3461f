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
	own.onDevice = !device.IsHost[B]()
	opening := compound.Opening{Name: "halo.New", Elem: elem.Of[T]()}
	return compound.Run(grid.Comm, opening, setup[T, B]{grid, field, own, cmp.Or(field.Err(), bad)})
}

// A setup is the collective part of New, as the body of a compound collective.
type setup[T any, B device.Backend] struct {
	// grid is for its geometry only.
	grid  *comm.Cart
	field device.View[T, B]
	own   block
	// bad is what is wrong with this rank's own arguments.
	bad error
}

func (s setup[T, B]) Run(c *comm.Comm, _ compound.Summary) (*Exchange[T, B], error) {
	blocks, err := gatherBlocks(c, s.grid, s.own, s.bad)
	if err != nil {
		return nil, err
	}
	sent, received, extents := routes(s.grid, blocks, outgoing), routes(s.grid, blocks, incoming), s.field.Extents()
	reverse := sync.OnceValue(func() func(comm.Op[T], comm.Tag[T]) exchange.Round {
		return packedReverse(s.field, cellsOf(sent, extents), cellsOf(received, extents))
	})
	e := &Exchange[T, B]{field: s.field, own: s.own, reverse: func(op comm.Op[T], tag comm.Tag[T]) exchange.Round { return reverse()(op, tag) }}
	var channels exchange.Channels
	if slices.ContainsFunc(blocks, func(b block) bool { return b.onDevice }) {
		e.update = packedUpdate(s.field, cellsOf(sent, extents), cellsOf(received, extents))
	} else {
		// On the host, a face can often be copied straight to its place.
		direct := exchange.NewDirect(s.field)
		for _, r := range received {
			direct.RecvView(c.Rank(), r.peer, exchange.Cut(s.field, r.Lo, r.Hi))
		}
		for _, r := range sent {
			direct.SendView(c.Rank(), r.peer, exchange.Cut(s.field, r.Lo, r.Hi))
		}
		if channels, err = direct.Connect(c); err != nil {
			return nil, err
		}
		e.update = direct
	}
	if e.runner, err = exchange.NewRunner("halo", c, channels); err != nil {
		return nil, err
	}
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
	for _, r := range routes {
		walk(&r, 0, 0)
	}
	return s
}
