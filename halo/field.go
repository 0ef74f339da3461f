package halo

import (
	"fmt"
	"slices"

	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/mem/elem"
)

// NewField returns a zeroed row-major view for a block of the given lengths, with a border
// of width ghosts on every side. Any view can be a field, but this one's rows are padded so
// that the first cell of each starts a cache line, which suits a stencil.
func NewField[T any, B device.Backend](q *device.Queue[B], width int, lengths ...int) (device.View[T, B], error) {
	const most = 1 << 48 // beyond any memory, and short of overflow
	if len(lengths) == 0 || len(lengths) > device.MaxRank || min(width, slices.Min(lengths)) < 0 || max(width, slices.Max(lengths)) > most {
		return device.View[T, B]{}, fmt.Errorf("halo: NewField: got a width of %d and lengths %v: there must be 1 to %d lengths, and all must be from 0 to 2⁴⁸",
			width, slices.Clone(lengths), device.MaxRank)
	}
	extents, last := make([]int, len(lengths)), len(lengths)-1
	for axis, n := range lengths {
		extents[axis] = n + 2*width
	}
	// perLine is the fewest elements that fill whole lines. The last ghosts of one row and the
	// first of the next share the padding between them.
	size := max(elem.Of[T]().Size, 1)
	perLine := mem.CacheLine / min(size&-size, mem.CacheLine)
	row, cells := extents[last], 1
	extents[last] = (row + perLine - 1) / perLine * perLine
	for _, n := range extents {
		if n > most/max(cells, 1) {
			return device.View[T, B]{}, fmt.Errorf("halo: NewField: extents %v: %w", extents, device.ErrOutOfMemory)
		}
		cells *= n
	}
	before := (perLine - width%perLine) % perLine
	all, err := device.NewView[T](q, before+cells)
	if err != nil {
		return all, err
	}
	return all.Slice(0, before, before+cells).Reshape(extents...).Slice(last, 0, row), nil
}
