package halo

import (
	"slices"

	"github.com/mpipe-go/mpipe/comm"
)

// A direction says whether a rank receives or sends. Its sign orders the segments
// of an axis, so that sender and receiver list them alike.
type direction int

const (
	incoming direction = 1
	outgoing direction = -1
)

// A segment is cells lo to hi−1 of one axis, which are exchanged with the block
// some steps along it.
type segment struct{ steps, lo, hi int }

// A route is a box that a rank receives from a peer, or sends to it.
type route struct {
	peer int
	Box
}

// routes returns those of one direction. On a short periodic axis one peer lies at
// several numbers of steps. Routes are in order of peer, and then of the steps
// from receiver to sender, so both ends list them alike.
func routes(grid *comm.Cart, blocks []block, way direction) (all []route) {
	coords := grid.Coords(grid.Rank())
	along := make([][]segment, len(coords))
	for axis := range along {
		along[axis] = segments(grid, blocks, axis, way)
	}
	peer, box := slices.Clone(coords), Box{make([]int, len(coords)), make([]int, len(coords))}
	// crossed counts the axes so far on which the peer's coordinate differs.
	var walk func(axis, crossed int)
	walk = func(axis, crossed int) {
		switch {
		case blocks[grid.Rank()].facesOnly && crossed > 1:
		case axis < len(coords):
			for _, s := range along[axis] {
				peer[axis], box.Lo[axis], box.Hi[axis] = coords[axis]+s.steps, s.lo, s.hi
				walk(axis+1, crossed+min(1, max(s.steps, -s.steps)))
			}
		case crossed > 0:
			all = append(all, route{grid.RankAt(peer...), Box{slices.Clone(box.Lo), slices.Clone(box.Hi)}})
		}
	}
	walk(0, 0)
	slices.SortStableFunc(all, func(a, b route) int { return a.peer - b.peer })
	return all
}

// segments returns the non-empty segments of one axis, the rank's own among them.
func segments(grid *comm.Cart, blocks []block, axis int, way direction) []segment {
	own := &blocks[grid.Rank()]
	length, width := own.lengths[axis], own.widths[axis]
	// An empty block sends nothing, and on an empty ring the search would not end.
	if length == 0 && (way == outgoing || emptyAlong(blocks, axis)) {
		return nil
	}
	all := []segment{{0, width, width + length}}
	for _, side := range []int{-1, 1} {
		// gap is the cells between this block and the peer's.
		for steps, gap := side, 0; gap < width; steps += side {
			_, peer := grid.Shift(axis, steps)
			if peer == comm.ProcNull {
				break
			}
			// These count from the low end of the view, and are mirrored for the high.
			theirs := blocks[peer].lengths[axis]
			lo, hi := max(0, width-gap-theirs), width-gap
			if way == outgoing {
				lo, hi = width, width+min(length, width-gap)
			}
			if extent := length + 2*width; side > 0 {
				lo, hi = extent-hi, extent-lo
			}
			all = append(all, segment{steps, lo, hi})
			gap += theirs
		}
	}
	slices.SortFunc(all, func(a, b segment) int { return int(way) * (a.steps - b.steps) })
	return slices.DeleteFunc(all, func(s segment) bool { return s.lo == s.hi })
}

// emptyAlong reports whether the whole array has no cells on an axis.
func emptyAlong(blocks []block, axis int) bool {
	return !slices.ContainsFunc(blocks, func(b block) bool { return b.lengths[axis] > 0 })
}
