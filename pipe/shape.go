package pipe

import (
	"fmt"
	"math"

	"github.com/mpipe-go/mpipe/internal/mem/strided"
)

// A Shape places element (i₀, i₁, …) at Σ iₖ·Strides[k] elements from the first.
// The logical order is row-major whatever the strides.
type Shape struct {
	// Rank is the number of axes, from 0 to 8.
	Rank int
	// Extents has the length of each axis.
	Extents [8]int
	// Strides has the distance, in elements, from one index of each axis to the
	// next. None may be negative.
	Strides [8]int
}

// Len returns the number of elements.
func (s *Shape) Len() int { return (*strided.Shape)(s).Len() }

// Reach returns how many elements lie from the first to the last, gaps included.
func (s *Shape) Reach() int { return (*strided.Shape)(s).Reach() }

// Contiguous reports whether the elements lie in logical order with no gaps.
func (s *Shape) Contiguous() bool { return (*strided.Shape)(s).Contiguous() }

// Collapsed returns the shape with the fewest axes, at least one, that visits
// the same elements in the same order.
func (s *Shape) Collapsed() Shape { return Shape((*strided.Shape)(s).Collapsed()) }

// checkShape says why s does not select among n elements, if so.
func checkShape(s *Shape, n int) error {
	if s.Rank < 0 || s.Rank > strided.MaxRank {
		return fmt.Errorf("pipe: a shape has 0 to %d axes, not %d", strided.MaxRank, s.Rank)
	}
	// Floating point is exact for every real size and cannot wrap round.
	count, last := 1.0, 0.0
	for k, extent := range s.Extents[:s.Rank] {
		if extent < 0 || s.Strides[k] < 0 {
			return fmt.Errorf("pipe: axis %d has extent %d and stride %d: neither may be negative", k, extent, s.Strides[k])
		}
		count *= float64(extent)
		last += float64(extent-1) * float64(s.Strides[k])
	}
	if count > 0 && (last >= float64(n) || count > math.MaxInt>>16) {
		return fmt.Errorf("pipe: extents %v with strides %v do not fit in %d elements", s.Extents[:s.Rank], s.Strides[:s.Rank], n)
	}
	return nil
}
