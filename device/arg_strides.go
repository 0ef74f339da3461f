package device

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/mpipe-go/mpipe/device/internal/csource"
)

// A spacing is what a kernel must know of a view's layout, beyond its extents.
type spacing struct {
	// strides has the shortest strides that step over a gap, and then zeros. If the view
	// is permuted, it has the shortest stride above 1.
	strides [3]int
	// order identifies the order in memory of the axes that are longer than 1, and axes
	// counts them.
	order uint32
	axes  uint8
	// permuted says that the view has no gaps, but is not row-major.
	permuted bool
}

func (s *spacing) read(shape *Shape) {
	if shape.Len() <= 1 {
		return
	}
	order := memoryOrder(shape)
	gaps, dense, second, inner := 0, 1, 0, MaxRank
	for _, k := range slices.Backward(order[:shape.Rank]) {
		if shape.Extents[k] == 1 {
			continue
		}
		stride := shape.Strides[k]
		if stride != dense && gaps < len(s.strides) {
			s.strides[gaps] = stride
			gaps++
		}
		if s.axes++; s.axes == 2 {
			second = stride
		}
		s.order, s.permuted = s.order*MaxRank+uint32(k), s.permuted || k > inner
		dense, inner = stride*shape.Extents[k], k
	}
	if s.permuted = s.permuted && gaps == 0; s.permuted {
		s.strides[0] = second
	}
}

// checkStrides fails if the kernel has no way to know a stride of one of its views.
// A permuted view needs none by itself, since a kernel may visit its elements in any
// order, but it does if it is paired with one that lies in another order.
func (s *signature) checkStrides(c *arguments) error {
	for i := range s.Params {
		view := &c.at(i).spacing
		if view.permuted && !c.hasOtherOrder(view) {
			continue
		}
		for k, stride := range view.strides {
			// An outer stride may be given as the extent of the array that the view is cut from.
			if stride == 0 || s.isTold(c, stride) || k > 0 && stride%view.strides[k-1] == 0 && s.isTold(c, stride/view.strides[k-1]) {
				continue
			}
			return fmt.Errorf("%s, for %s, is a view with a stride of %d that the kernel is not told: "+
				"pass the stride as a Value, Clone the view, or use StridedArg if the kernel works it out", c.name(i), s.Params[i].Text, stride)
		}
	}
	return nil
}

func (c *arguments) hasOtherOrder(view *spacing) bool {
	for i := range c.len() {
		if other := &c.at(i).spacing; other.axes == view.axes && other.order != view.order {
			return true
		}
	}
	return false
}

// isTold reports whether n is a constant in one of the kernel's subscripts, or an
// integer in a value that it computes with.
func (s *signature) isTold(c *arguments, n int) bool {
	for i := range s.Params {
		if a := c.at(i); s.Params[i].Computes && a.typ != nil {
			t := s.accepted[i].Load()
			if t.Type != a.typ {
				t = csource.Describe(a.typ)
			}
			if hasInteger(a.bytes(), t.Layout, uint64(n)) {
				return true
			}
		}
	}
	return slices.Contains(s.Subscripts, int64(n))
}

func hasInteger(value []byte, layout csource.Layout, n uint64) bool {
	for k := 0; k < len(layout); {
		var word [8]byte
		size := copy(word[:], value[k:k+layout.IntegerAt(k)])
		if binary.LittleEndian.Uint64(word[:]) == n {
			return true
		}
		k += max(size, 1)
	}
	return false
}
