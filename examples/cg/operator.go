package main

import (
	"cmp"
	"slices"

	"github.com/samber/lo"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/examples/internal/mtx"
	"github.com/mpipe-go/mpipe/halo"
)

// An operator multiplies a block by the whole matrix, each rank by its rows.
type operator[B device.Backend] struct {
	// in has the rank's own rows of the block, and then its ghosts: those of other
	// ranks that its part of the matrix refers to.
	in     block[B]
	ghosts *halo.Exchange[float64, B]
	local  sparse[B]
}

func newOperator[B device.Backend](world *comm.Comm, q *device.Queue[B], p part, k int) (*operator[B], error) {
	own := p.hi - p.lo
	needed, entries := renumber(p)
	in, errIn := device.NewView[float64](q, own+len(needed), k)
	local, errLocal := newSparse(q, own, entries)
	if err := cmp.Or(errIn, errLocal); err != nil {
		return nil, err
	}
	ghosts, err := halo.NewIrregular(world, in, lo.RangeFrom(p.lo, own), needed)
	return &operator[B]{in, ghosts, local}, err
}

// renumber returns the rows that a part needs from other ranks, in order, and its entries with
// their columns as rows of an operator's in.
func renumber(p part) (needed []int, entries []mtx.Entry) {
	foreign := func(col int) bool { return col < p.lo || col >= p.hi }
	needed = lo.Uniq(lo.FilterMap(p.entries, func(e mtx.Entry, _ int) (int, bool) { return e.Col, foreign(e.Col) }))
	slices.Sort(needed)
	return needed, lo.Map(p.entries, func(e mtx.Entry, _ int) mtx.Entry {
		col := e.Col - p.lo
		if foreign(e.Col) {
			place, _ := slices.BinarySearch(needed, e.Col)
			col = p.hi - p.lo + place
		}
		return mtx.Entry{Row: e.Row - p.lo, Col: col, Value: e.Value}
	})
}

// apply fetches the ghosts, and sets out to the rank's rows of the product with in.
func (a *operator[B]) apply(out block[B]) error {
	if err := a.ghosts.Update(); err != nil {
		return err
	}
	return a.local.multiply(a.in, out)
}
