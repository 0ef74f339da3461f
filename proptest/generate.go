package proptest

import (
	"math"
	"slices"

	"pgregory.net/rapid"
)

// PerRank returns a function that draws a value for each rank. It is a whole
// first argument for [Check], or can be called to draw part of a case.
func PerRank[V any](each *rapid.Generator[V]) func(t *rapid.T, ranks int) []V {
	return func(t *rapid.T, ranks int) []V {
		values := make([]V, ranks)
		for rank := range values {
			values[rank] = each.Draw(t, "value")
		}
		return values
	}
}

// Counts generates a count from 0 to most for each rank. Many are zero.
func Counts(ranks, most int) *rapid.Generator[[]int] {
	return rapid.SliceOfN(rapid.OneOf(rapid.IntRange(0, most), rapid.Just(0), rapid.IntRange(most/2, most)), ranks, ranks)
}

// Displs generates where blocks of the given lengths start in one buffer: in
// any order, with gaps between them or none.
func Displs(counts []int) *rapid.Generator[[]int] {
	return rapid.Custom(func(t *rapid.T) []int {
		displs, end := make([]int, len(counts)), gap.Draw(t, "gap")
		for _, i := range permutations(len(counts)).Draw(t, "order") {
			displs[i] = end
			end += counts[i] + gap.Draw(t, "gap")
		}
		return displs
	})
}

// Shapes generates the extents of an array of fewest to most axes, with at
// most limit elements. Some are lopsided, and some even and nearly full. Now
// and then an extent is zero.
func Shapes(fewest, most, limit int) *rapid.Generator[[]int] {
	return rapid.Custom(func(t *rapid.T) []int {
		extents, room := make([]int, rapid.IntRange(fewest, most).Draw(t, "axes")), max(1, limit)
		even := rapid.Bool().Draw(t, "even")
		for i, axis := range permutations(len(extents)).Draw(t, "order") {
			least, most := 1, room
			if even {
				most = int(math.Pow(float64(room), 1/float64(len(extents)-i)))
				least = (most + 1) / 2
			}
			extents[axis] = rapid.IntRange(least, most).Draw(t, "extent")
			room /= extents[axis]
		}
		if len(extents) > 0 && (limit < 1 || rapid.IntRange(0, 15).Draw(t, "empty") == 11) {
			extents[rapid.IntRange(0, len(extents)-1).Draw(t, "axis")] = 0
		}
		return extents
	})
}

// A Layout places the elements of an array in memory, as device.NewStrided and
// device.StridedViewOf take it.
type Layout struct{ Extents, Strides []int }

// Layouts generates layouts of the given extents, with the axes in any order
// and padded or not. They shrink to row-major. No two elements share a place.
func Layouts(extents []int) *rapid.Generator[Layout] {
	return rapid.Custom(func(t *rapid.T) Layout {
		l, stride := Layout{slices.Clone(extents), make([]int, len(extents))}, 1
		padded := rapid.Bool().Draw(t, "padded")
		for _, axis := range slices.Backward(permutations(len(extents)).Draw(t, "order")) {
			if padded {
				stride += gap.Draw(t, "padding")
			}
			l.Strides[axis] = stride
			stride *= max(1, extents[axis])
		}
		return l
	})
}

// Offsets returns the place of each element, in logical order.
func (l Layout) Offsets() []int {
	offsets := []int{0}
	for axis, extent := range l.Extents {
		longer := make([]int, 0, len(offsets)*extent)
		for _, at := range offsets {
			for i := range extent {
				longer = append(longer, at+i*l.Strides[axis])
			}
		}
		offsets = longer
	}
	return offsets
}

// Span returns the number of places from the first element to the last.
func (l Layout) Span() int {
	span := 1
	for axis, extent := range l.Extents {
		if extent == 0 {
			return 0
		}
		span += (extent - 1) * l.Strides[axis]
	}
	return span
}

var gap = rapid.SampledFrom([]int{0, 0, 1, 2, 3})

// permutations generates those of 0 to n−1, and shrinks to the identity.
func permutations(n int) *rapid.Generator[[]int] {
	identity := make([]int, n)
	for i := range identity {
		identity[i] = i
	}
	return rapid.Permutation(identity)
}
