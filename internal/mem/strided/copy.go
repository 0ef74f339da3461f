package strided

import (
	"cmp"
	"unsafe"
)

// An axis is one loop of a copy. Its steps are in bytes.
type axis struct{ n, dst, src int }

// A nest is the loops of a copy, the innermost first.
type nest struct {
	rank int
	axes [2 * MaxRank]axis
}

// Copy moves the first n elements of src to the first n of dst, in logical
// order. Elements have size bytes and need no alignment. A nil shape means
// contiguous memory, and the two shapes need have nothing in common. The two sides
// must not overlap. The caller keeps both alive.
func Copy(dst unsafe.Pointer, dstShape *Shape, src unsafe.Pointer, srcShape *Shape, n, size int) {
	if n == 0 {
		return
	}
	if dstShape == nil && srcShape == nil {
		move(dst, src, n*size)
		return
	}
	if packs(dst, dstShape, src, srcShape, n, size) {
		return
	}
	d, s := flat(dstShape, n), flat(srcShape, n)
	if d.Rank == 1 && s.Rank == 1 {
		line(dst, src, axis{n, d.Strides[0] * size, s.Strides[0] * size}, size)
		return
	}
	var loops nest
	if loops.join(&d, &s, n, size) {
		loops.prefix(dst, src, n, size)
	} else {
		copyRuns(dst, &d, src, &s, n, size)
	}
}

// packs copies all of a row-major matrix with gaps to or from contiguous memory,
// and reports whether that was the job. It spares a short copy the planning.
func packs(dst unsafe.Pointer, dstShape *Shape, src unsafe.Pointer, srcShape *Shape, n, size int) bool {
	s := cmp.Or(dstShape, srcShape)
	height, width := s.Extents[0], s.Extents[1]
	if dstShape != nil && srcShape != nil || s.Rank != 2 || height*width != n || s.Strides[0] < s.Strides[1] || width == 1 {
		return false
	}
	rows, cols := axis{height, width * size, s.Strides[0] * size}, axis{width, size, s.Strides[1] * size}
	if s == dstShape {
		rows.dst, rows.src, cols.dst, cols.src = rows.src, rows.dst, cols.src, cols.dst
	}
	switch {
	case s.Strides[0] == width*s.Strides[1]:
		line(dst, src, axis{n, cols.dst, cols.src}, size)
	case s.Strides[1] == 1:
		plane(dst, src, axis{n: 1}, rows, width*size)
	default:
		plane(dst, src, rows, cols, size)
	}
	return true
}

// flat collapses a shape that may be nil.
func flat(s *Shape, n int) Shape {
	if s == nil {
		return Shape{Rank: 1, Extents: [MaxRank]int{n}, Strides: [MaxRank]int{1}}
	}
	return s.Collapsed()
}

// join splits the axes of d and s until one nest walks both, if that can be
// done. Only n ends the outermost axes, so they split at any point.
func (l *nest) join(d, s *Shape, n, size int) bool {
	i, j := d.Rank-1, s.Rank-1
	dn, dstep := d.Extents[i], d.Strides[i]*size
	sn, sstep := s.Extents[j], s.Strides[j]*size
	for i > 0 || j > 0 {
		var run int
		switch {
		case j == 0 || i > 0 && sn%dn == 0:
			run = dn
		case i == 0 || dn%sn == 0:
			run = sn
		default:
			return false
		}
		l.axes[l.rank] = axis{run, dstep, sstep}
		l.rank++
		if dn, dstep = dn/run, dstep*run; i > 0 && dn == 1 {
			i--
			dn, dstep = d.Extents[i], d.Strides[i]*size
		}
		if sn, sstep = sn/run, sstep*run; j > 0 && sn == 1 {
			j--
			sn, sstep = s.Extents[j], s.Strides[j]*size
		}
	}
	l.axes[l.rank] = axis{n, dstep, sstep}
	l.rank++
	return true
}

// prefix copies the nest's first n elements as whole boxes, at most one an axis.
func (l *nest) prefix(dst, src unsafe.Pointer, n, size int) {
	inner := 1
	for _, a := range l.axes[:l.rank-1] {
		inner *= a.n
	}
	for k := l.rank - 1; ; k-- {
		a := &l.axes[k]
		if a.n = n / inner; a.n > 0 {
			box(dst, src, l.axes[:k+1], size)
		}
		if n -= a.n * inner; n == 0 {
			return
		}
		dst, src = unsafe.Add(dst, a.n*a.dst), unsafe.Add(src, a.n*a.src)
		inner /= l.axes[k-1].n
	}
}

// box copies every element of the axes, in whichever order suits the caches.
func box(dst, src unsafe.Pointer, given []axis, size int) {
	var store [2*MaxRank + 2]axis
	axes := store[:0]
	for _, a := range given {
		if a.n > 1 {
			axes = append(axes, a)
			for k := len(axes) - 1; k > 0 && axes[k].dst < axes[k-1].dst; k-- {
				axes[k], axes[k-1] = axes[k-1], axes[k]
			}
		}
	}
	// A run that is contiguous on both sides is one larger element.
	for len(axes) > 0 && axes[0].dst == size && axes[0].src == size {
		size *= axes[0].n
		axes = axes[1:]
	}
	for len(axes) < 2 {
		axes = append(axes, axis{n: 1})
	}
	// The innermost loop writes in order. If another reads in order, the two
	// are a transposition, and go tile by tile.
	nearest := 0
	for k, a := range axes {
		if a.n > 1 && a.src < axes[nearest].src {
			nearest = k
		}
	}
	if nearest > 1 {
		axes[1], axes[nearest] = axes[nearest], axes[1]
	}
	walk(dst, src, axes, size, nearest > 0 && size < cacheLine)
}

func walk(dst, src unsafe.Pointer, axes []axis, size int, tiled bool) {
	last := len(axes) - 1
	switch outer := axes[last]; {
	case last > 1:
		for i := range outer.n {
			walk(unsafe.Add(dst, i*outer.dst), unsafe.Add(src, i*outer.src), axes[:last], size, tiled)
		}
	case tiled:
		tiles(dst, src, outer, axes[0], size)
	default:
		plane(dst, src, outer, axes[0], size)
	}
}

// A cursor is a place in a shape.
type cursor struct {
	index  [MaxRank]int
	offset int
}

// advance moves n places, at most to the end of the innermost axis.
func (c *cursor) advance(s *Shape, n int) {
	for k := s.Rank - 1; ; k-- {
		c.index[k] += n
		c.offset += n * s.Strides[k]
		if k == 0 || c.index[k] < s.Extents[k] {
			return
		}
		c.offset -= c.index[k] * s.Strides[k]
		c.index[k], n = 0, 1
	}
}

// copyRuns serves shapes whose rows end in different places.
func copyRuns(dst unsafe.Pointer, d *Shape, src unsafe.Pointer, s *Shape, n, size int) {
	var to, from cursor
	i, j := d.Rank-1, s.Rank-1
	for n > 0 {
		run := min(n, d.Extents[i]-to.index[i], s.Extents[j]-from.index[j])
		line(unsafe.Add(dst, to.offset*size), unsafe.Add(src, from.offset*size),
			axis{run, d.Strides[i] * size, s.Strides[j] * size}, size)
		to.advance(d, run)
		from.advance(s, run)
		n -= run
	}
}
