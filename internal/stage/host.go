package stage

import (
	"slices"
	"unsafe"

	"github.com/samber/lo"

	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/mem/scratch"
	"github.com/mpipe-go/mpipe/internal/mem/strided"
	"github.com/mpipe-go/mpipe/internal/reduce"
)

// A pass that has several loops takes a piece at a time through them all. A piece has at
// most pieceLength elements and about pieceBytes, so that it stays in the nearest cache.
const pieceLength, pieceBytes = 1024, 8 << 10

// inOrder has the indices of elements that are evenly spaced.
var inOrder = lo.Range(pieceLength)

// A cursor yields the places of a container's elements, a piece at a time.
type cursor struct {
	strided.Places
	// shape is the container's, if it has several axes and At is nil.
	shape      strided.Shape
	next       int
	contiguous bool
}

func (p *pass) startCursor(c *cursor, r *mem.Region, first int) (err error) {
	c.Base, c.Stride, c.next = unsafe.Add(r.Ptr, p.offset), r.Elem.Size, first
	if r.Shape != nil {
		if c.shape = r.Shape.Collapsed(); c.shape.Rank == 1 {
			c.Stride *= c.shape.Strides[0]
		}
	}
	c.contiguous = c.shape.Rank <= 1 && c.Stride == p.size
	switch {
	case p.list == nil:
	case c.shape.Rank > 1:
		c.At, err = p.list.offsets(&c.shape)
	default:
		c.At, err = p.list.onHost()
	}
	return err
}

// take returns the places of the next n elements, or of fewer, and how many that is.
func (c *cursor) take(n int) (strided.Places, int) {
	p, first := c.Places, c.next
	switch last := c.shape.Rank - 1; {
	case p.At != nil:
		p.At = p.At[first : first+n]
	case c.contiguous:
		p.Base = unsafe.Add(p.Base, first*p.Stride)
	case last <= 0:
		n = min(n, pieceLength)
		p.Base, p.At = unsafe.Add(p.Base, first*p.Stride), inOrder[:n]
	default:
		row := c.shape.Extents[last]
		n = min(n, pieceLength, row-first%row)
		p = strided.Places{Base: unsafe.Add(p.Base, c.shape.Offset(first)*p.Stride), Stride: c.shape.Strides[last] * p.Stride, At: inOrder[:n]}
	}
	c.next += n
	return p, n
}

func (p *pass) runOnHost(r *mem.Region, first int, wire *mem.Region) error {
	var c cursor
	if err := p.startCursor(&c, r, first); err != nil {
		return err
	}
	var space [4]*Func
	funcs, most := p.funcs(space[:0]), wire.Len
	// Between two loops the elements lie in one of two buffers.
	var buffers [2]unsafe.Pointer
	if len(funcs) > 1 || len(funcs) == 1 && p.unpacks {
		widest := 0
		for _, f := range funcs {
			widest = max(widest, f.size)
		}
		most = min(most, pieceLength, max(pieceBytes/widest, 1))
		block := scratch.Get(2 * most * widest)
		defer block.Release()
		buffers = [2]unsafe.Pointer{mem.Start(block.Bytes), mem.Start(block.Bytes[most*widest:])}
	}
	for done := 0; done < wire.Len; {
		places, n := c.take(min(most, wire.Len-done))
		if packed := unsafe.Add(wire.Ptr, done*wire.Elem.Size); p.unpacks {
			p.unpackPiece(places, packed, n, funcs, &buffers)
		} else {
			p.packPiece(packed, places, n, funcs, &buffers)
		}
		done += n
	}
	return nil
}

// funcs appends the pass's functions in the order in which they run.
func (p *pass) funcs(all []*Func) []*Func {
	add := func(some []Func) {
		for i := range some {
			all = append(all, &some[i])
		}
	}
	if p.unpacks {
		for _, s := range p.steps() {
			add(s.Backward)
		}
		return all
	}
	for _, s := range slices.Backward(p.steps()) {
		add(s.Forward)
	}
	return all
}

// apply runs functions one after another. The last writes to dst.
func apply(dst unsafe.Pointer, src strided.Places, n int, funcs []*Func, buffers *[2]unsafe.Pointer) {
	for i, f := range funcs {
		out := dst
		if left := len(funcs) - 1 - i; left > 0 {
			out = buffers[left%2]
		}
		f.loop(out, src, n)
		src = strided.Places{Base: out, Stride: f.size}
	}
}

func (p *pass) packPiece(dst unsafe.Pointer, src strided.Places, n int, funcs []*Func, buffers *[2]unsafe.Pointer) {
	if len(funcs) > 0 {
		apply(dst, src, n, funcs, buffers)
	} else {
		strided.Gather(dst, src, p.size)
	}
}

func (p *pass) unpackPiece(dst strided.Places, src unsafe.Pointer, n int, funcs []*Func, buffers *[2]unsafe.Pointer) {
	if len(funcs) == 1 && funcs[0].scatter != nil && dst.At != nil && (p.op == nil || p.op.Code == reduce.Sum) {
		funcs[0].scatter(dst, src, p.op != nil)
		return
	}
	if len(funcs) > 0 {
		if dst.At == nil && p.op == nil {
			apply(dst.Base, strided.Places{Base: src}, n, funcs, buffers)
			return
		}
		apply(buffers[0], strided.Places{Base: src}, n, funcs, buffers)
		src = buffers[0]
	}
	switch {
	case p.op == nil:
		strided.Scatter(dst, src, p.size)
	case dst.At == nil:
		p.op.Fold(dst.Base, dst.Base, src, n)
	default:
		p.op.FoldAt(dst, src, 1)
	}
}
