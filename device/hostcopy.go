package device

import (
	"sync"
	"unsafe"

	"github.com/mpipe-go/mpipe/internal/mem/strided"
	"github.com/mpipe-go/mpipe/internal/parallel"
)

// bytesPerThread is the least that repays handing a part to another thread.
const bytesPerThread = 256 << 10

// A hostCopy is a copy between like shapes that threads share along one axis.
// Its pointers keep the memory alive.
type hostCopy struct {
	dst, src   unsafe.Pointer
	to, from   Shape
	axis, size int
}

var hostCopies = sync.Pool{New: func() any { return new(hostCopy) }}

// copyOnHost copies the first n elements, on several threads if they are many:
// one alone reaches a fraction of the memory's bandwidth.
func copyOnHost(dst, src *site, n, size int) {
	if n*size >= 2*bytesPerThread {
		to, from := dst.shapeLike(src, n), src.shapeLike(dst, n)
		if to.Extents == from.Extents && to.Len() == n {
			c := hostCopies.Get().(*hostCopy)
			*c = hostCopy{dst: dst.host, src: src.host, to: to, from: from, size: size}
			parts := min(n*size/bytesPerThread, parallel.Threads())
			for c.axis < to.Rank-1 && to.Extents[c.axis] < parts {
				c.axis++
			}
			parallel.Run(min(parts, to.Extents[c.axis]), c)
			c.dst, c.src = nil, nil
			hostCopies.Put(c)
			return
		}
	}
	strided.Copy(dst.host, dst.hostShape(), src.host, src.hostShape(), n, size)
}

func copyBytes(dst, src unsafe.Pointer, n int) { copyOnHost(&site{host: dst}, &site{host: src}, n, 1) }

func (s *site) hostShape() *strided.Shape {
	if s.strided {
		return (*strided.Shape)(&s.shape)
	}
	return nil
}

// shapeLike gives n contiguous elements the extents of the copy's other side.
func (s *site) shapeLike(other *site, n int) Shape {
	switch {
	case s.strided:
		return s.shape
	case other.strided:
		shape, _ := rowMajor(other.shape.Extents[:other.shape.Rank])
		return shape
	}
	return Shape{Rank: 1, Extents: [MaxRank]int{n}, Strides: [MaxRank]int{1}}
}

func (c *hostCopy) Do(part, parts int) {
	to, from, k := strided.Shape(c.to), strided.Shape(c.from), c.axis
	lo, hi := parallel.Share(to.Extents[k], part, parts)
	to.Extents[k], from.Extents[k] = hi-lo, hi-lo
	strided.Copy(unsafe.Add(c.dst, lo*to.Strides[k]*c.size), &to, unsafe.Add(c.src, lo*from.Strides[k]*c.size), &from, to.Len(), c.size)
}
