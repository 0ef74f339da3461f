// Package strided describes and copies N-dimensional strided host memory.
package strided

// MaxRank is the most axes that a Shape has.
const MaxRank = 8

// A Shape places element (i₀, i₁, …) at Σ iₖ·Strides[k] elements from the
// first. Strides are never negative. Entries past Rank are zero, so that equal
// shapes compare equal. The logical order is row-major whatever the strides.
type Shape struct {
	Rank    int
	Extents [MaxRank]int
	Strides [MaxRank]int
}

// Len returns the number of elements.
func (s *Shape) Len() int {
	n := 1
	for _, e := range s.Extents[:s.Rank] {
		n *= e
	}
	return n
}

// Reach returns how many elements lie from the first to the last, gaps included.
func (s *Shape) Reach() int {
	last := 0
	for k, e := range s.Extents[:s.Rank] {
		if e == 0 {
			return 0
		}
		last += (e - 1) * s.Strides[k]
	}
	return last + 1
}

// Contiguous reports whether the elements lie in logical order with no gaps.
func (s *Shape) Contiguous() bool {
	want := 1
	for k := s.Rank - 1; k >= 0; k-- {
		if s.Extents[k] != 1 && s.Strides[k] != want {
			return s.Len() == 0
		}
		want *= s.Extents[k]
	}
	return true
}

// Collapsed returns the shape with the fewest axes, at least one, that visits
// the same elements in the same order.
func (s *Shape) Collapsed() Shape {
	var c Shape
	for k, e := range s.Extents[:s.Rank] {
		switch last := c.Rank - 1; {
		case e == 0:
			return Shape{Rank: 1, Strides: [MaxRank]int{1}}
		case e == 1:
		case last >= 0 && c.Strides[last] == e*s.Strides[k]:
			c.Extents[last] *= e
			c.Strides[last] = s.Strides[k]
		default:
			c.Extents[c.Rank], c.Strides[c.Rank] = e, s.Strides[k]
			c.Rank++
		}
	}
	if c.Rank == 0 {
		c.Rank, c.Extents[0], c.Strides[0] = 1, 1, 1
	}
	return c
}
