package main

import (
	"cmp"
	"math"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/kernel"
	"github.com/mpipe-go/mpipe/kernel/arrays"
	"github.com/mpipe-go/mpipe/pipe"
	"github.com/mpipe-go/mpipe/views"
)

// A block is one rank's part of the box.
type block[B device.Backend] struct {
	grid   *comm.Cart
	q      *device.Queue[B]
	side   float64
	lo, hi vec
	bins   bins

	atoms *device.Vector[atom, B]
	// leaving sends each atom to its owner.
	leaving pipe.SendBuffer[atom]
	// x has the atoms' positions, and then those of the ghosts that the swaps bring.
	x     *device.Vector[vec, B]
	swaps []swap
	// Column i of lists has the counts[i] neighbours of atom i, and that of forces their pull on it.
	counts *device.Vector[int, B]
	lists  device.View[int32, B]
	forces device.View[float64, B]

	listSpace         *device.Vector[int32, B]
	forceSpace        *device.Vector[float64, B]
	near              *device.Vector[bool, B]
	keys, order, ends *device.Vector[int, B]
}

// A swap sends some positions across one face, and receives those from first to end−1 across the opposite one.
type swap struct {
	sent                       pipe.SendBuffer[vec]
	from, to, first, end, axis int
	// shift is what a position gains in crossing the periodic boundary.
	shift float64
}

func newBlock[B device.Backend](grid *comm.Cart, q *device.Queue[B], side float64, atoms []atom) (b *block[B], err error) {
	dims, ints := [3]int(grid.Dims()), device.EmptyVector[int, B]
	b = &block[B]{
		grid: grid, q: q, side: side, x: device.EmptyVector[vec](q), counts: ints(q), keys: ints(q), order: ints(q), ends: ints(q),
		listSpace: device.EmptyVector[int32](q), forceSpace: device.EmptyVector[float64](q), near: device.EmptyVector[bool](q),
	}
	for axis, at := range grid.Coords(grid.Rank()) {
		b.lo[axis], b.hi[axis] = side*float64(at)/float64(dims[axis]), side*float64(at+1)/float64(dims[axis])
	}
	b.bins = newBins(b.lo, b.hi)
	owners := func(q *device.Queue[B], box kernel.Box, ranks device.View[int, B], atoms device.View[atom, B]) error {
		return runOwner(q, box, ranks, atoms, side, dims)
	}
	if b.atoms, err = device.VectorOf(q, atoms); err == nil {
		b.leaving = views.RouteKernel(pipe.Pipe(b.atoms, views.Thrust()), q, owners)
	}
	return b, err
}

// rebuild moves the atoms to their owners, and then finds the ghosts and the neighbours.
func (b *block[B]) rebuild() error {
	err := comm.Alltoallv(b.grid.Comm, b.leaving, pipe.Pipe(b.atoms, views.Thrust(), views.Resize()))
	n := b.atoms.Len()
	if err := cmp.Or(err, b.x.Resize(n), b.counts.Resize(n), b.listSpace.Resize(room*n), b.forceSpace.Resize(3*n)); err != nil {
		return err
	}
	return cmp.Or(runPosition(b.q, kernel.Range(n), b.x.View(), b.atoms.View(), b.side), b.findGhosts(), b.findNeighbours())
}

// findGhosts goes axis by axis, so that corners need no messages of their own. Where a block
// is thinner than the reach, it passes on the ghosts that it has just received.
func (b *block[B]) findGhosts() error {
	b.swaps = b.swaps[:0]
	for axis, at := range b.grid.Coords(b.grid.Rank()) {
		before, parts := b.x.Len(), b.grid.Dims()[axis]
		for way, face := range [2]float64{b.lo[axis], b.hi[axis]} {
			s, outward := swap{axis: axis, end: before}, 2*way-1
			if s.from, s.to = b.grid.Shift(axis, outward); at-outward < 0 || at-outward == parts {
				s.shift = -float64(outward) * b.side
			}
			for range int(math.Ceil(reach * float64(parts) / b.side)) {
				if err := b.addSwap(&s, face, float64(outward)); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// addSwap makes s send those near a face, of the positions that it last received.
func (b *block[B]) addSwap(s *swap, face, outward float64) error {
	n := s.end - s.first
	if err := cmp.Or(b.near.Resize(n), b.keys.Resize(n), b.order.Resize(n)); err != nil {
		return err
	}
	errBorder := runBorder(b.q, kernel.Range(n), b.near.View(), b.keys.View(), b.x.View(), s.first, s.axis, face, outward)
	sent, errCompact := arrays.Compact(b.order.View(), b.keys.View(), b.near.View())
	_, err := comm.Sendrecv(b.grid.Comm, views.Value(&sent), s.to, 0, views.Value(&n), s.from, 0)
	s.sent = pipe.Pipe(b.x, views.Thrust(), views.SelectBy(b.order.View().Slice(0, 0, sent)))
	s.first, s.end = b.x.Len(), b.x.Len()+n
	if err := cmp.Or(errBorder, errCompact, err, b.x.Resize(s.end)); err != nil {
		return err
	}
	b.swaps = append(b.swaps, *s)
	return b.exchange(*s)
}

func (b *block[B]) exchange(s swap) error {
	ghosts := b.x.View().Slice(0, s.first, s.end)
	if _, err := comm.Sendrecv(b.grid.Comm, s.sent, s.to, 0, pipe.Pipe(ghosts, views.Kokkos()), s.from, 0); err != nil || s.shift == 0 {
		return err
	}
	return runShift(b.q, kernel.Range(ghosts.Len()), ghosts, s.axis, s.shift)
}

func (b *block[B]) updateGhosts() (err error) {
	for i := 0; i < len(b.swaps) && err == nil; i++ {
		err = b.exchange(b.swaps[i])
	}
	return err
}

// findNeighbours sorts the positions into bins, and searches the bins round each atom.
func (b *block[B]) findNeighbours() error {
	n, all := b.atoms.Len(), b.x.Len()
	if err := cmp.Or(b.keys.Resize(all), b.order.Resize(all), b.ends.Resize(0), b.ends.Resize(b.bins.count)); err != nil {
		return err
	}
	keys, order, ends, lists := b.keys.View(), b.order.View(), b.ends.View(), b.listSpace.View().Reshape(room, n)
	err := cmp.Or(runBin(b.q, kernel.Range(all), b.x.View(), keys, order, ends, b.bins),
		runPrefix(b.q, kernel.Range(ends.Len()), ends, ends), arrays.SortByKey(keys, order))
	most, errSearch := runSearch(b.q, kernel.Range(n), b.x.View(), order, ends, b.counts.View(), lists, b.bins)
	b.lists, b.forces = lists.Slice(0, 0, min(max(most, 0), room)), b.forceSpace.View().Reshape(3, n)
	return cmp.Or(err, errSearch)
}
