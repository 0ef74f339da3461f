package file

import (
	"cmp"
	"fmt"

	"github.com/samber/lo"
	"github.com/zeebo/xxh3"

	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/internal/boxes"
	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/mem/elem"
	"github.com/mpipe-go/mpipe/layout"
)

// WriteBlock writes a distributed array from an offset on, in row-major order. src is this rank's
// block of a layout, which must have each element on just one rank. It is collective.
func (f *File) WriteBlock[T any, B device.Backend](src device.View[T, B], l layout.Layout, offset int64) error {
	a := newArray(f.group, src, l)
	op := &operation{err: cmp.Or(checkOffset(offset), a.check(true)), bytes: src.Len() * a.size}
	return f.do(f.together(op, fmt.Sprint("WriteBlock at ", offset, " of ", describeArray[T](l)), func() error {
		return a.write(func(chunk []byte, first int) error { return f.handle.writeChunk(chunk, offset+int64(first*a.size)) })
	}))
}

// ReadBlock is the reverse of [File.WriteBlock]. The ranks' blocks may overlap, and need not cover
// the array. If the file ends too soon, dst is unchanged.
func (f *File) ReadBlock[T any, B device.Backend](dst device.View[T, B], l layout.Layout, offset int64) error {
	a := newArray(f.group, dst, l)
	op := &operation{err: cmp.Or(checkOffset(offset), a.check(false)), bytes: dst.Len() * a.size}
	return f.do(f.together(op, fmt.Sprint("ReadBlock at ", offset, " of ", describeArray[T](l)), func() error {
		if err := f.group.firstError(f.handle.need(lo.Product(a.extents)*a.size, offset)); err != nil {
			return err
		}
		return a.read(a.size, func(chunk []byte, first int) error { return f.handle.read(chunk, offset+int64(first*a.size)) })
	}))
}

// describeArray returns what the ranks must agree on about an array.
func describeArray[T any](l layout.Layout) string {
	return fmt.Sprintf("%v %s in layout %016x", l.Extents(), elem.Of[T]().Name, xxh3.Hash(fmt.Append(nil, l)))
}

// An array is a rank's view of a distributed one.
type array[T any, B device.Backend] struct {
	group
	view device.View[T, B]
	// size is that of an element, and blocks has each rank's box.
	size    int
	extents []int
	blocks  []boxes.Box
}

func newArray[T any, B device.Backend](g group, v device.View[T, B], l layout.Layout) *array[T, B] {
	return &array[T, B]{g, v, elem.Of[T]().Size, l.Extents(), lo.Times(g.Size(), l.Box)}
}

func (a *array[T, B]) check(writes bool) error {
	if err := cmp.Or(elem.Of[T]().Err, boxes.CheckView("the view", a.view, a.blocks[a.Rank()])); err != nil {
		return job.Argument(err)
	}
	switch whole := (boxes.Box{Lo: make([]int, len(a.extents)), Hi: a.extents}); {
	case boxes.Volume(whole) > maxOffset/a.size:
		return badArgument("an array of %v %s is too large for a file", a.extents, elem.Of[T]().Name)
	case writes && !boxes.Tile(a.blocks, whole):
		return badArgument("the layout does not have each element on just one of the %d ranks", a.Size())
	}
	return nil
}
