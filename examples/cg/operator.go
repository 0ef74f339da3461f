package main

import (
	"cmp"
	"maps"
	"slices"

	"github.com/samber/lo"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/examples/internal/mtx"
	"github.com/mpipe-go/mpipe/pipe"
	"github.com/mpipe-go/mpipe/views"
)

const haloTag comm.Tag[float64] = 1

// An operator multiplies a block by the whole matrix, each rank by its rows.
type operator[B device.Backend] struct {
	world *comm.Comm
	// in has the rank's own rows of the block, and then its halo: those of other
	// ranks that its part of the matrix refers to.
	in    block[B]
	local sparse[B]
	// pick copies the rows that other ranks need from in to outbox.
	pick         sparse[B]
	outbox       block[B]
	sends, recvs []link[B]
	requests     []*comm.Request
}

// A link is the rows that go to one rank, or come from it.
type link[B device.Backend] struct {
	rank int
	rows *pipe.Buffer[float64, block[B]]
}

func newOperator[B device.Backend](world *comm.Comm, q *device.Queue[B], p part, k int) (*operator[B], error) {
	own := p.hi - p.lo
	halo, entries := renumber(p)
	needed := lo.GroupBy(halo, func(row int) int { return owner(row, world.Size(), p.n) })
	asked, err := comm.AlltoallSparse(world, needed)
	if err != nil {
		return nil, err
	}
	var picks []mtx.Entry
	for _, rank := range slices.Sorted(maps.Keys(asked)) {
		for _, row := range asked[rank] {
			picks = append(picks, mtx.Entry{Row: len(picks), Col: row - p.lo, Value: 1})
		}
	}

	a := &operator[B]{world: world}
	var errs [4]error
	a.in, errs[0] = device.NewView[float64](q, own+len(halo), k)
	a.outbox, errs[1] = device.NewView[float64](q, len(picks), k)
	a.local, errs[2] = newSparse(q, own, entries)
	a.pick, errs[3] = newSparse(q, len(picks), picks)
	if err := cmp.Or(errs[:]...); err != nil {
		return nil, err
	}
	a.sends, a.recvs = links(a.outbox, 0, asked), links(a.in, own, needed)
	return a, nil
}

// renumber returns the rows of a part's halo, in order, and its entries with
// their columns as rows of an operator's in.
func renumber(p part) (halo []int, entries []mtx.Entry) {
	foreign := func(col int) bool { return col < p.lo || col >= p.hi }
	halo = lo.Uniq(lo.FilterMap(p.entries, func(e mtx.Entry, _ int) (int, bool) { return e.Col, foreign(e.Col) }))
	slices.Sort(halo)
	return halo, lo.Map(p.entries, func(e mtx.Entry, _ int) mtx.Entry {
		col := e.Col - p.lo
		if foreign(e.Col) {
			place, _ := slices.BinarySearch(halo, e.Col)
			col = p.hi - p.lo + place
		}
		return mtx.Entry{Row: e.Row - p.lo, Col: col, Value: e.Value}
	})
}

// links cuts v, from row at on, into a pipe for each rank's rows, in rank order.
func links[B device.Backend](v block[B], at int, rows map[int][]int) (all []link[B]) {
	for _, rank := range slices.Sorted(maps.Keys(rows)) {
		end := at + len(rows[rank])
		all = append(all, link[B]{rank, pipe.Pipe(v.Slice(0, at, end), views.Kokkos())})
		at = end
	}
	return all
}

// apply fetches the halo, and sets out to the rank's rows of the product with in.
func (a *operator[B]) apply(out block[B]) error {
	if err := a.pick.multiply(a.in, a.outbox); err != nil {
		return err
	}
	a.requests = a.requests[:0]
	for _, from := range a.recvs {
		a.requests = append(a.requests, comm.Irecv(a.world, from.rows, from.rank, haloTag))
	}
	for _, to := range a.sends {
		a.requests = append(a.requests, comm.Isend(a.world, to.rows, to.rank, haloTag))
	}
	if err := comm.WaitAll(a.requests...); err != nil {
		return err
	}
	return a.local.multiply(a.in, out)
}
