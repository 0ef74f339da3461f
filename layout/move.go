package layout

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/internal/boxes"
	"github.com/mpipe-go/mpipe/internal/compound"
	"github.com/mpipe-go/mpipe/internal/exchange"
	"github.com/mpipe-go/mpipe/internal/mem/elem"
)

// A Move copies a distributed array from one layout to another. It is planned once, and then
// runs as often as needed, with no allocation. It has a communicator of its own, so any number
// may be under way at once, among other messages. One goroutine at a time may use it.
type Move struct {
	runner *exchange.Runner
	round  exchange.Round
}

// NewMove plans to fill dst, which is this rank's block of layout to, from the ranks' src, which
// are their blocks of layout from. The views have the extents that [Layout.Local] gives, and any
// strides, and must not overlap. A rank whose block is empty may pass the zero View.
//
// NewMove is collective. If a rank has a bad argument, or the ranks' layouts differ, every rank
// gets the same [comm.ErrArgument] or [comm.ErrMismatch].
func NewMove[T any, B device.Backend](c *comm.Comm, dst device.View[T, B], to Layout, src device.View[T, B], from Layout) (*Move, error) {
	round := exchange.NewDirect(dst, src)
	s := setup{hash: xxh3.Hash(fmt.Append(nil, to, from)), connect: round.Connect}
	if compound.Err(c) == nil {
		s.bad = plan(round, c, dst, to, src, from)
	}
	runner, err := compound.Run(c, compound.Opening{Name: "layout.NewMove", Elem: elem.Of[T]()}, s)
	if err != nil {
		return nil, err
	}
	return &Move{runner, round}, nil
}

// plan checks this rank's arguments, and adds its messages to the round.
func plan[T any, B device.Backend](round *exchange.Direct[T, B], c *comm.Comm, dst device.View[T, B], to Layout, src device.View[T, B], from Layout) error {
	if err := cmp.Or(checkView("dst", c, dst, to), checkView("src", c, src, from)); err != nil {
		return err
	}
	switch {
	case !slices.Equal(to.extents, from.extents):
		return fmt.Errorf("the layouts are of arrays of extents %v and %v", to.extents, from.extents)
	case dst.Overlaps(src):
		return errors.New("dst overlaps src: give it memory of its own")
	}
	self := c.Rank()
	wanted, held := to.Box(self), from.Box(self)
	var arriving []Box
	// Each rank starts with the next one, so that they do not all send to rank 0 first.
	for i := range c.Size() {
		peer := (self + i) % c.Size()
		if part := boxes.Intersect(wanted, from.Box(peer)); boxes.Volume(part) > 0 {
			round.RecvView(self, peer, boxes.Within(dst, wanted, part))
			arriving = append(arriving, part)
		}
		if part := boxes.Intersect(held, to.Box(peer)); boxes.Volume(part) > 0 {
			round.SendView(self, peer, boxes.Within(src, held, part))
		}
	}
	if !boxes.Tile(arriving, wanted) {
		return fmt.Errorf("dst is the box from %v to %v, but the source layout does not have each of its elements on just one rank", wanted.Lo, wanted.Hi)
	}
	return nil
}

func checkView[T any, B device.Backend](name string, c *comm.Comm, v device.View[T, B], l Layout) error {
	if len(l.boxes) > c.Size() {
		return fmt.Errorf("%s has a layout for %d ranks, but the communicator has %d", name, len(l.boxes), c.Size())
	}
	return boxes.CheckView(name, v, l.Box(c.Rank()))
}

// A setup is the collective part of NewMove, as the body of a compound collective.
type setup struct {
	// hash stands for both layouts, and bad is what is wrong with this rank's own arguments.
	hash    uint64
	bad     error
	connect func(*comm.Comm) (exchange.Channels, error)
}

func (s setup) Run(c *comm.Comm, _ compound.Summary) (*exchange.Runner, error) {
	const call = "layout: NewMove"
	first, err := comm.BcastValue(c, s.hash, 0)
	if err != nil {
		return nil, err
	}
	if first != s.hash {
		err = errors.New("the layouts are not those of rank 0")
	}
	if err := exchange.FirstError(c, call, comm.ErrMismatch, err); err != nil {
		return nil, err
	}
	if err := exchange.FirstError(c, call, comm.ErrArgument, s.bad); err != nil {
		return nil, err
	}
	channels, err := s.connect(c)
	if err != nil {
		return nil, err
	}
	return exchange.NewRunner("layout", c, channels)
}

// Start begins the move, once the work queued on the views is done. Every rank must call it,
// and then [Move.Wait]. In between, src may be read, and dst must be left alone.
func (m *Move) Start() error { return m.runner.Start("Start", m.round) }

// Wait returns when later work on dst will see the array, and reports any failure since Start.
// If the communicator's context ends first, the move stays under way: a later Wait, [Move.Free]
// or the rank's shutdown completes it. With none under way, Wait does nothing.
func (m *Move) Wait() error { return m.runner.Wait() }

// Run is Start and then Wait.
func (m *Move) Run() error { return m.runner.Run("Run", m.round) }

// Free releases the move's communicator. It is collective. A move that lasts as long as the
// job needs no Free.
func (m *Move) Free() error { return m.runner.Free() }
