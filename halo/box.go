package halo

import "slices"

// A Box is the cells of a view from Lo[axis] to Hi[axis]−1, on each axis of the grid.
type Box struct{ Lo, Hi []int }

// Len returns the number of cells.
func (b Box) Len() int {
	n := 1
	for axis, lo := range b.Lo {
		n *= b.Hi[axis] - lo
	}
	return n
}

func (b Box) with(axis, lo, hi int) Box {
	b = Box{slices.Clone(b.Lo), slices.Clone(b.Hi)}
	b.Lo[axis], b.Hi[axis] = lo, hi
	return b
}

// Interior returns the rank's own cells: all but the ghosts.
func (e *Exchange[T, B]) Interior() Box {
	b := Box{make([]int, e.own.gridAxes), make([]int, e.own.gridAxes)}
	for axis := range b.Lo {
		b.Lo[axis], b.Hi[axis] = e.own.widths[axis], e.own.widths[axis]+e.own.lengths[axis]
	}
	return b
}

// Core returns the interior cells that are further from every ghost than the
// border is wide. They are not sent, and a stencil on them reads no ghost. The
// core of a thin block is empty, and so is that of an irregular halo.
func (e *Exchange[T, B]) Core() Box {
	b := e.Interior()
	if e.irregular {
		return b.with(0, 0, 0)
	}
	for axis, width := range e.own.widths[:len(b.Lo)] {
		b.Lo[axis] = min(b.Lo[axis]+width, b.Hi[axis])
		b.Hi[axis] = max(b.Hi[axis]-width, b.Lo[axis])
	}
	return b
}

// Rim returns the interior without the core, as boxes that do not overlap.
func (e *Exchange[T, B]) Rim() []Box {
	var rim []Box
	rest, core := e.Interior(), e.Core()
	for axis, lo := range core.Lo {
		hi := core.Hi[axis]
		rim = append(rim, rest.with(axis, rest.Lo[axis], lo), rest.with(axis, hi, rest.Hi[axis]))
		rest = rest.with(axis, lo, hi)
	}
	return slices.DeleteFunc(rim, func(b Box) bool { return b.Len() == 0 })
}
