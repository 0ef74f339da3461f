package halo

import (
	"fmt"
	"slices"

	"github.com/samber/lo"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/internal/compound"
	"github.com/mpipe-go/mpipe/internal/exchange"
	"github.com/mpipe-go/mpipe/internal/mem/elem"
	"github.com/mpipe-go/mpipe/pipe"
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
	s := irregularSetup[T, B]{field: field, owned: compound.Input(c, owned), ghosts: compound.Input(c, ghosts), bad: field.Err()}
	if s.bad == nil && (field.Rank() == 0 || field.Extent(0) != len(owned)+len(ghosts)) {
		s.bad = fmt.Errorf("the view is %v, but needs a row for each of %d owned indices and %d ghosts", field, len(owned), len(ghosts))
	}
	return compound.Run(c, compound.Opening{Name: "halo.NewIrregular", Elem: elem.Of[T]()}, s)
}

const irregularCall = "halo: NewIrregular"

// An irregularSetup is the collective part of NewIrregular, as the body of a compound collective.
type irregularSetup[T any, B device.Backend] struct {
	field         device.View[T, B]
	owned, ghosts []int
	// bad is what is wrong with this rank's own arguments.
	bad error
}

func (s irregularSetup[T, B]) Run(c *comm.Comm, _ compound.Summary) (*Exchange[T, B], error) {
	if err := s.checkArguments(c); err != nil {
		return nil, err
	}
	sent, received, err := findLinks(c, s.owned, s.ghosts)
	if err != nil {
		return nil, err
	}
	var mirrored, ghosts selection
	width := lo.Product(s.field.Extents()[1:])
	for _, l := range sent {
		mirrored.add(l.ghost.rank, l.owner.row*width, width)
	}
	for _, l := range received {
		ghosts.add(l.owner.rank, l.ghost.row*width, width)
	}
	e := &Exchange[T, B]{field: s.field, own: block{gridAxes: 1}, irregular: true}
	e.own.lengths[0] = len(s.owned)
	channels, err := e.planIrregular(c, s.field, mirrored, ghosts)
	if err == nil {
		e.runner, err = exchange.NewRunner("halo", c, channels[:]...)
	}
	if err != nil {
		return nil, err
	}
	return e, nil
}

func (s irregularSetup[T, B]) checkArguments(c *comm.Comm) error {
	if err := exchange.FirstError(c, irregularCall, comm.ErrArgument, s.bad); err != nil {
		return err
	}
	row := s.field.Extents()[1:]
	first, err := comm.BcastSlice(c, slices.Clone(row), 0)
	if err != nil {
		return err
	}
	if !slices.Equal(first, row) {
		err = fmt.Errorf("a row has extents %v, but on rank 0 it has %v", row, first)
	}
	return exchange.FirstError(c, irregularCall, comm.ErrMismatch, err)
}

// planIrregular sets the rounds, and returns the channels of each direction. A device packs for
// all its peers at once, and the host for each by itself, but their messages are the same.
func (e *Exchange[T, B]) planIrregular(c *comm.Comm, field device.View[T, B], mirrored, ghosts selection) (channels [2]exchange.Channels, err error) {
	update, back := exchange.NewDirect(field), exchange.NewDirect(field)
	if device.IsHost[B]() {
		var cells []*pipe.Buffer[T, device.View[T, B]]
		for peer, indices := range mirrored.each {
			cells = append(cells, cellsAt(field, indices))
			update.Send(peer, cells[len(cells)-1])
		}
		for peer, indices := range ghosts.each {
			p := cellsAt(field, indices)
			update.Recv(peer, p)
			back.Send(peer, p)
		}
		peers := mirrored.blocks
		e.update, e.reverse = update, func(op comm.Op[T], tag comm.Tag[T]) exchange.Round {
			round := *back
			for i, b := range peers {
				round.Recv(b.Peer, cells[i].Accumulate(op))
			}
			round.Tag = tag
			round.Use(channels[1])
			return &round
		}
	} else {
		e.update, e.reverse = packedUpdate(field, mirrored, ghosts), packedReverse(field, mirrored, ghosts)
	}
	if channels[0], err = update.Connect(c); err == nil {
		channels[1], err = back.Connect(c)
	}
	return channels, err
}
