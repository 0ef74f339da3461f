package proptest_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/samber/lo"
	"pgregory.net/rapid"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/proptest"
)

func TestMain(m *testing.M) { proptest.Main(m) }

func TestSum(t *testing.T) {
	proptest.Check(t, proptest.PerRank(rapid.Int()), func(c *comm.Comm, xs []int) error {
		got, err := comm.AllreduceValue(c, xs[c.Rank()], comm.Sum)
		if want := lo.Sum(xs); err == nil && got != want {
			return fmt.Errorf("the sum is %d, not %d", got, want)
		}
		return err
	})
}

func TestScatter(t *testing.T) {
	type scatter struct {
		Root    int
		Buckets [][]int32
	}
	draw := func(t *rapid.T, ranks int) scatter {
		return scatter{
			Root:    rapid.IntRange(0, ranks-1).Draw(t, "root"),
			Buckets: proptest.PerRank(rapid.SliceOf(rapid.Int32()))(t, ranks),
		}
	}
	proptest.Check(t, draw, func(c *comm.Comm, tc scatter) error {
		got, err := comm.ScatterSlices(c, nil, tc.Buckets, tc.Root)
		if want := tc.Buckets[c.Rank()]; err == nil && !slices.Equal(got, want) {
			return fmt.Errorf("got %v, want %v", got, want)
		}
		return err
	}, proptest.Ranks(1, 8))
}

func TestBarrier(t *testing.T) {
	proptest.Run(t, func(c *comm.Comm) error { return comm.Barrier(c) })
}

func ExampleSelect() {
	// Columns 1 and 3 of a 2×4 array, transposed.
	s := proptest.Subview{
		Cuts:  []proptest.Cut{{Extent: 2, Len: 2}, {Extent: 4, Lo: 1, Len: 2, Skip: 1}},
		Order: []int{1, 0},
	}
	parent := device.ViewOf([]int{0, 10, 20, 30, 40, 50, 60, 70}, s.Parent()...)
	fmt.Println(proptest.Select(parent, s).ToSlice())
	fmt.Println(s.Offsets())
	// Output:
	// [10 50 30 70] <nil>
	// [1 5 3 7]
}

func ExampleLayout_Offsets() {
	columnMajor := proptest.Layout{Extents: []int{2, 3}, Strides: []int{1, 2}}
	fmt.Println(columnMajor.Offsets(), columnMajor.Span())
	// Output: [0 2 4 1 3 5] 6
}
