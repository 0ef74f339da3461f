package device_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/mpipe-go/mpipe/device"
)

func TestLayouts(t *testing.T) { onEach(t, testLayouts, testLayouts, testLayouts) }

func testLayouts[B device.Backend](t *testing.T, q *device.Queue[B]) {
	for strides, v := range map[[2]int]device.View[int64, B]{
		{3, 1}:  must(device.NewView[int64](q, 2, 3)),
		{1, 2}:  must(device.NewColumnMajor[int64](q, 2, 3)),
		{2, 10}: must(device.NewStrided[int64](q, []int{2, 3}, []int{2, 10})),
	} {
		if got := [2]int{v.Stride(0), v.Stride(1)}; got != strides || v.Len() != 6 || v.Queue() != q || v.Contiguous() != (strides[1] == 1) {
			t.Errorf("%v has strides %v, want %v", v, got, strides)
		}
		wantView(t, v, 0, 0, 0, 0, 0, 0)
		check(t, device.Copy(v, device.ViewOf(counting(0, 6), 2, 3)))
		wantView(t, v.Transpose(), 0, 3, 1, 4, 2, 5)
		wantView(t, v.Index(1, 2), 2, 5)
		wantView(t, v.Index(0, 1).Index(0, 1), 4)
		wantView(t, v.Step(1, 2), 0, 2, 3, 5)
		wantView(t, v.Step(1, math.MaxInt), 0, 3)
		wantView(t, v.Slice(1, 3, 3))

		mirror := must(v.WithLabel("x").Slice(1, 1, 3).MirrorCopy())
		if mirror.At(1, 0) != 4 || mirror.Label() != "x" || (mirror.Stride(0) < mirror.Stride(1)) != (strides[0] < strides[1]) {
			t.Errorf("mirror %v has strides %v", mirror, mirror.Shape().Strides)
		}
		mirror.Set(9, 1, 0)
		if shared := must(v.ToSlice())[4] == 9; shared != device.IsHost[B]() {
			t.Errorf("the mirror shares memory: %v", shared)
		}
	}
	wantView(t, must(device.NewView[int64](q)), 0)
	wantView(t, must(device.NewView[int64](q, 3, 0, 2)))
}

func TestBadViews(t *testing.T) { onEach(t, testBadViews, testBadViews, testBadViews) }

func testBadViews[B device.Backend](t *testing.T, q *device.Queue[B]) {
	newErr := func(extents ...int) error { _, err := device.NewView[float64](q, extents...); return err }
	wantErr(t, newErr(2, -1), nil, "[2 -1]")
	wantErr(t, newErr(1, 1, 1, 1, 1, 1, 1, 1, 1), nil, "at most 8")
	wantErr(t, newErr(1<<32, 1<<32), device.ErrOutOfMemory)
	wantErr(t, newErr(1<<46), device.ErrOutOfMemory)
	if q.Info().Memory > 0 {
		wantErr(t, newErr(int(q.Info().Memory)), device.ErrOutOfMemory)
	}
	_, err := device.NewView[string](q, 1)
	wantErr(t, err, nil, "pointer")
	_, err = device.NewView[int, B](nil, 1)
	wantErr(t, err, nil, "Open")
	for _, strides := range [][]int{{1}, {0, 1}, {2, 1}, {-3, 1}, {math.MaxInt, 1}} {
		_, err = device.NewStrided[int](q, []int{2, 3}, strides)
		wantErr(t, err, nil, "strides")
	}
	v := must(device.NewView[int](q, 2, 3)).WithLabel("field")
	wantErr(t, device.Copy(v, v.Transpose()), nil, `"field" [2 3]int`, "[3 2]")
	wantErr(t, device.Copy(v, device.View[int, B]{}), nil, "zero View")
	wantErr(t, device.ViewOf([]string{"a"}).Fill("b"), nil, "pointer")
}

func TestOutOfRangePanics(t *testing.T) {
	v := device.ViewOf(make([]int, 6), 2, 3)
	for i, f := range []func(){
		func() { v.Index(0, 2) }, func() { v.Index(0, -1) }, func() { v.Index(2, 0) }, func() { v.Index(-1, 0) },
		func() { v.Slice(1, 2, 1) }, func() { v.Slice(1, 0, 4) }, func() { v.Slice(1, -1, 1) },
		func() { v.Step(0, 0) }, func() { v.Permute(0, 0) }, func() { v.Permute(1) },
		func() { v.Reshape(5) }, func() { v.Transpose().Reshape(6) },
		func() { v.At(0, 3) }, func() { v.At(0) }, func() { v.Set(1, -1, 0) },
		func() { device.ViewOf(make([]int, 5, 6), 2, 3) }, func() { device.StridedViewOf(make([]int, 6), []int{2}, []int{6}) },
	} {
		func() {
			defer func() {
				if r := recover(); !strings.HasPrefix(fmt.Sprint(r), "device: ") {
					t.Errorf("case %d: got panic %v", i, r)
				}
			}()
			f()
		}()
	}
}

func TestOverlaps(t *testing.T) { onEach(t, testOverlaps, testOverlaps, testOverlaps) }

func testOverlaps[B device.Backend](t *testing.T, q *device.Queue[B]) {
	v, other := must(device.NewView[int32](q, 4, 4)), must(device.NewView[int32](q, 4, 4))
	got := []bool{v.Overlaps(other), v.Index(1, 0).Overlaps(v.Index(1, 1)), v.Index(1, 2).Overlaps(v.Index(0, 3)), v.Slice(0, 1, 1).Overlaps(v)}
	if want := []bool{false, false, true, false}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
