package halo

import (
	"fmt"
	"slices"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/internal/exchange"
)

// A block is what ranks tell each other about their views.
type block struct {
	// lengths leaves out the ghosts.
	lengths, widths     [device.MaxRank]int
	axes, gridAxes      int
	facesOnly, onDevice bool
}

func describe(extents []int, gridAxes int, o options) (block, error) {
	b := block{axes: len(extents), gridAxes: gridAxes, facesOnly: o.facesOnly}
	if len(o.widths) == 1 {
		o.widths = slices.Repeat(o.widths, gridAxes)
	}
	if len(o.widths) != gridAxes || len(extents) < gridAxes {
		return b, fmt.Errorf("a grid of %d axes, but a view of %d and %d widths", gridAxes, len(extents), len(o.widths))
	}
	copy(b.lengths[:], extents)
	for axis, width := range o.widths {
		if width < 0 || width > extents[axis]/2 {
			return b, fmt.Errorf("axis %d has %d cells, which cannot include %d ghosts at each end", axis, extents[axis], width)
		}
		b.lengths[axis], b.widths[axis] = extents[axis]-2*width, width
	}
	return b, nil
}

// gatherBlocks returns every rank's block, or on all ranks the same reason why
// they do not form an array.
func gatherBlocks(c *comm.Comm, grid *comm.Cart, own block, bad error) ([]block, error) {
	if err := exchange.FirstError(c, "halo: New", comm.ErrArgument, bad); err != nil {
		return nil, err
	}
	blocks, err := comm.AllgatherValue(c, nil, own)
	if err != nil {
		return nil, err
	}
	for rank := range blocks {
		if err := fits(grid, blocks, rank); err != nil {
			return nil, fmt.Errorf("halo: New: %w: %w", comm.ErrMismatch, err)
		}
	}
	return blocks, nil
}

// fits checks a rank's block: it must have rank 0's settings, and on each axis the
// length of the first block that has the same coordinate there.
func fits(grid *comm.Cart, blocks []block, rank int) error {
	b, first := &blocks[rank], &blocks[0]
	if b.axes != first.axes || b.widths != first.widths || b.facesOnly != first.facesOnly {
		return fmt.Errorf("rank 0 has %s but rank %d has %s", first.settings(), rank, b.settings())
	}
	coords, place := grid.Coords(rank), make([]int, b.gridAxes)
	for axis, length := range b.lengths[:b.axes] {
		if clear(place); axis < b.gridAxes {
			place[axis] = coords[axis]
		}
		if like := grid.RankAt(place...); blocks[like].lengths[axis] != length {
			return fmt.Errorf("ranks %d and %d are level on axis %d, but have %d and %d cells along it, ghosts aside",
				like, rank, axis, blocks[like].lengths[axis], length)
		}
	}
	return nil
}

func (b *block) settings() string {
	return fmt.Sprintf("(%d axes, widths %v, faces only %t)", b.axes, b.widths[:b.gridAxes], b.facesOnly)
}
