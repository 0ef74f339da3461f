package strided

import "unsafe"

// Pack copies n elements of some bytes to contiguous memory, from index first of a shape on.
func Pack(dst, src unsafe.Pointer, s *Shape, first, n, size int) {
	for done := 0; done < n; {
		// Copy may stop anywhere, but starts only at a shape's first element. So the shape is cut down to the
		// most that begins at this index: part of one axis, and all of those after it.
		at, axis, inner := first+done, s.Rank-1, 1
		for ; axis > 0 && at%(inner*s.Extents[axis]) == 0; axis-- {
			inner *= s.Extents[axis]
		}
		part := *s
		for k := range axis {
			part.Extents[k] = 1
		}
		part.Extents[axis] -= at / inner % s.Extents[axis]
		count := min(n-done, part.Extents[axis]*inner)
		Copy(unsafe.Add(dst, done*size), nil, unsafe.Add(src, s.Offset(at)*size), &part, count, size)
		done += count
	}
}

// LastIsDensest reports whether no axis has a shorter stride than the last, leaving out those of one element.
// Otherwise a piece of the logical order takes a little from each of many cache lines.
func (s *Shape) LastIsDensest() bool {
	c := s.Collapsed()
	for _, stride := range c.Strides[:c.Rank] {
		if stride < c.Strides[c.Rank-1] {
			return false
		}
	}
	return true
}
