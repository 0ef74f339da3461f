package proptest_test

import (
	"slices"
	"testing"

	"github.com/samber/lo"
	"pgregory.net/rapid"

	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/proptest"
)

func product(extents []int) int { return lo.Reduce(extents, func(p, x, _ int) int { return p * x }, 1) }

func TestLayoutsAndSubviews(t *testing.T) {
	embeddedOnly(t)
	watch(t)
	rapid.Check(t, func(t *rapid.T) {
		extents := proptest.Shapes(0, 8, 200).Draw(t, "extents")
		n := product(extents)
		l := proptest.Layouts(extents).Draw(t, "layout")
		got, err := device.StridedViewOf(lo.Range(l.Span()), l.Extents, l.Strides).ToSlice()
		if err != nil || n > 200 || !slices.Equal(got, l.Offsets()) || len(lo.Uniq(got)) != n {
			t.Fatalf("the layout has %v and offsets %v: %v", got, l.Offsets(), err)
		}

		s := proptest.Subviews(extents).Draw(t, "subview")
		v := proptest.Select(device.ViewOf(lo.Range(product(s.Parent()))).Reshape(s.Parent()...), s)
		got, err = v.ToSlice()
		if err != nil || !slices.Equal(v.Extents(), extents) || !slices.Equal(got, s.Offsets()) {
			t.Fatalf("the subview is %v with %v and offsets %v: %v", v, got, s.Offsets(), err)
		}
	})
}

func TestBlocksDoNotOverlap(t *testing.T) {
	embeddedOnly(t)
	watch(t)
	rapid.Check(t, func(t *rapid.T) {
		counts := proptest.Counts(4, 9).Draw(t, "counts")
		var places []int
		for i, at := range proptest.Displs(counts).Draw(t, "displs") {
			places = append(places, lo.RangeFrom(at, counts[i])...)
		}
		if len(counts) != 4 || slices.Max(counts) > 9 || len(lo.Uniq(places)) != lo.Sum(counts) {
			t.Fatalf("the blocks cover %v", places)
		}
	})
}
