package proptest

import (
	"slices"

	"pgregory.net/rapid"

	"github.com/mpipe-go/mpipe/internal/mem/strided"
)

// maxAxes is the most that a view has.
const maxAxes = strided.MaxRank

// A Subview is a way to cut an array out of a larger, row-major one.
type Subview struct {
	// Cuts has one for each axis of the parent.
	Cuts []Cut
	// Order gives, for each axis of the result, which of those that are kept it is.
	Order []int
}

// A Cut takes Len indices of an axis of the given Extent, from Lo on, leaving
// out Skip between each and the next. With Drop it takes Lo alone, and the axis goes.
type Cut struct {
	Extent, Lo, Len, Skip int
	Drop                  bool
}

// Subviews generates subviews of the given extents: sliced, stepped, indexed
// and transposed. They shrink to the whole of the parent.
func Subviews(extents []int) *rapid.Generator[Subview] {
	return rapid.Custom(func(t *rapid.T) Subview {
		s := Subview{Order: permutations(len(extents)).Draw(t, "order"), Cuts: make([]Cut, len(extents))}
		// Cutting few axes keeps the parent within a small multiple of the subview.
		budget := rapid.IntRange(0, 3).Draw(t, "cuts")
		for axis, kept := range s.Order {
			s.Cuts[kept] = Cut{Extent: extents[axis], Len: extents[axis]}
		}
		for range budget {
			at := rapid.IntRange(0, len(s.Cuts)).Draw(t, "axis")
			if drop := rapid.IntRange(0, 3).Draw(t, "drop") == 2; len(s.Cuts) < maxAxes && (drop || at == len(s.Cuts)) {
				extent := rapid.IntRange(1, 3).Draw(t, "extent")
				s.Cuts = slices.Insert(s.Cuts, at, Cut{Extent: extent, Lo: rapid.IntRange(0, extent-1).Draw(t, "index"), Drop: true})
			} else if c := &s.Cuts[at%len(s.Cuts)]; !c.Drop {
				c.Lo, c.Skip = gap.Draw(t, "before"), rapid.IntRange(0, 2).Draw(t, "skip")
				c.Extent = c.hi() + gap.Draw(t, "after")
			}
		}
		return s
	})
}

func (c Cut) hi() int { return c.Lo + c.Len + max(0, c.Len-1)*c.Skip }

// Parent returns the extents of the array to cut from.
func (s Subview) Parent() []int {
	extents := make([]int, len(s.Cuts))
	for axis, c := range s.Cuts {
		extents[axis] = c.Extent
	}
	return extents
}

// Offsets returns each element's index in the parent, in logical order.
func (s Subview) Offsets() []int {
	var kept, result Layout
	first, stride := 0, 1
	for _, c := range slices.Backward(s.Cuts) {
		if !c.Drop {
			kept.Extents, kept.Strides = slices.Insert(kept.Extents, 0, c.Len), slices.Insert(kept.Strides, 0, stride*(c.Skip+1))
		}
		first += c.Lo * stride
		stride *= c.Extent
	}
	for _, axis := range s.Order {
		result.Extents, result.Strides = append(result.Extents, kept.Extents[axis]), append(result.Strides, kept.Strides[axis])
	}
	offsets := result.Offsets()
	for i := range offsets {
		offsets[i] += first
	}
	return offsets
}

// A View has subviews of its own type, as a device.View does.
type View[V any] interface {
	Index(axis, i int) V
	Slice(axis, lo, hi int) V
	Step(axis, step int) V
	Permute(axes ...int) V
}

// Select cuts s out of v, whose extents are [Subview.Parent].
func Select[V View[V]](v V, s Subview) V {
	for axis, c := range slices.Backward(s.Cuts) {
		if c.Drop {
			v = v.Index(axis, c.Lo)
		} else {
			v = v.Slice(axis, c.Lo, c.hi()).Step(axis, c.Skip+1)
		}
	}
	return v.Permute(s.Order...)
}
