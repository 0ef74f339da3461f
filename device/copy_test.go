package device_test

import (
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/mpipe-go/mpipe/device"
)

func randomExtents(r *rand.Rand) []int {
	extents := make([]int, r.IntN(device.MaxRank+1))
	for k := range extents {
		// Short axes at high ranks, and at low ones enough for several tiles.
		extents[k] = 1 + r.IntN([]int{0, 300, 70, 24, 5, 3, 3, 2, 2}[len(extents)])
	}
	if len(extents) > 0 && r.IntN(20) == 0 {
		extents[0] = 0
	}
	return extents
}

func copyOnce[T comparable, D, S device.Backend](t *testing.T, to *device.Queue[D], from *device.Queue[S], r *rand.Rand, value func(int) T, extents []int) {
	t.Helper()
	dst, src := newGuarded(to, r, value, extents...), newGuarded(from, r, value, extents...)
	check(t, device.Copy(dst.view, src.view))
	dst.expect(t, src.values())
	x := value(r.Int())
	check(t, src.view.Fill(x))
	src.expect(t, slices.Repeat([]T{x}, len(src.places)))
	if t.Failed() {
		t.Fatalf("%v %v from %v %v", dst.view, dst.view.Shape(), src.view, src.view.Shape())
	}
	check(t, dst.whole.Free())
	check(t, src.whole.Free())
}

// copyAll covers each word size, and elements of several words.
func copyAll[D, S device.Backend](t *testing.T, to *device.Queue[D], from *device.Queue[S]) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 30 {
		copyOnce(t, to, from, r, func(x int) int8 { return int8(x) }, randomExtents(r))
		copyOnce(t, to, from, r, func(x int) uint16 { return uint16(x) }, randomExtents(r))
		copyOnce(t, to, from, r, func(x int) float32 { return float32(x % 1e6) }, randomExtents(r))
		copyOnce(t, to, from, r, asInt64, randomExtents(r))
		copyOnce(t, to, from, r, func(x int) complex128 { return complex(float64(x), float64(x%7)) }, randomExtents(r))
		copyOnce(t, to, from, r, func(x int) [3]byte { return [3]byte{byte(x), byte(x >> 8), byte(x >> 16)} }, randomExtents(r))
		copyOnce(t, to, from, r, func(x int) [5]int64 { return [5]int64{0: int64(x), 4: int64(x / 3)} }, randomExtents(r))
	}
	// Several chunks, which end in the middle of an element.
	for range 3 {
		copyOnce(t, to, from, r, func(x int) [7]int32 { return [7]int32{0: int32(x), 6: int32(x / 3)} }, []int{401, 601})
	}
}

func TestCopyAndFill(t *testing.T) { onEach(t, testCopyAndFill, testCopyAndFill, testCopyAndFill) }

func testCopyAndFill[B device.Backend](t *testing.T, q *device.Queue[B]) {
	t.Run("within a queue", func(t *testing.T) { copyAll(t, q, q) })
	if !device.IsHost[B]() {
		t.Run("between queues", func(t *testing.T) { copyAll(t, q, open[B](t)) })
		t.Run("from the host", func(t *testing.T) { copyAll(t, q, open[device.Host](t)) })
		t.Run("to the host", func(t *testing.T) { copyAll(t, open[device.Host](t), q) })
	}
}

func TestCopyBetweenDevices(t *testing.T) {
	t.Run("opencl", func(t *testing.T) { q := open[device.OpenCL](t); copyAll(t, q, device.OpenTwin(t, q, false)) })
	t.Run("cuda", func(t *testing.T) { q := open[device.CUDA](t); copyAll(t, q, device.OpenTwin(t, q, true)) })
	t.Run("opencl as peers", func(t *testing.T) {
		q := open[device.OpenCL](t)
		copyAll(t, device.OpenTwin(t, q, true), device.OpenTwin(t, q, true))
	})
	t.Run("cuda to opencl", func(t *testing.T) { copyAll(t, open[device.OpenCL](t), open[device.CUDA](t)) })
}

func TestLongFill(t *testing.T) {
	for _, n := range []int{2048, 2049, 4096, 300_001} {
		data := make([]int64, n+2)
		check(t, device.ViewOf(data[1:], n).Fill(3))
		wantSlice(t, data, slices.Concat([]int64{0}, slices.Repeat([]int64{3}, n), []int64{0}))
	}
}

func TestCopyOverlapping(t *testing.T) {
	onEach(t, testCopyOverlapping, testCopyOverlapping, testCopyOverlapping)
}

func testCopyOverlapping[B device.Backend](t *testing.T, q *device.Queue[B]) {
	v := viewWith(q, counting(0, 9), 3, 3)
	check(t, device.Copy(v, v))
	check(t, device.Copy(v, v.Transpose()))
	wantView(t, v, 0, 3, 6, 1, 4, 7, 2, 5, 8)
	flat := v.Reshape(9)
	check(t, device.Copy(flat.Slice(0, 1, 9), flat.Slice(0, 0, 8)))
	wantView(t, v, 0, 0, 3, 6, 1, 4, 7, 2, 5)
	check(t, device.Copy(v.Index(0, 0), v.Index(0, 2)))
	wantView(t, v, 7, 2, 5, 6, 1, 4, 7, 2, 5)
}

func TestManyGoroutines(t *testing.T) {
	onEach(t, testManyGoroutines, testManyGoroutines, testManyGoroutines)
}

func testManyGoroutines[B device.Backend](t *testing.T, q *device.Queue[B]) {
	var all sync.WaitGroup
	for g := range 8 {
		all.Go(func() {
			for i := range 25 {
				v := viewWith(q, counting(g+i, 40), 20, 2)
				if err := addTo(v.Index(1, 1), 100); err != nil {
					t.Error(err)
				}
				wantView(t, v.Index(0, 19), int64(g+i+38), int64(g+i+139))
				if err := v.Free(); err != nil {
					t.Error(err)
				}
			}
		})
	}
	all.Wait()
}

func TestOffsetsPast2To31(t *testing.T) { onEach(t, testHugeOffsets, testHugeOffsets, testHugeOffsets) }

func testHugeOffsets[B device.Backend](t *testing.T, q *device.Queue[B]) {
	if testing.Short() {
		t.Skip("needs over 2 GiB")
	}
	// The second row of v starts past 2³¹, or on a GPU past 2³².
	row := 1<<31 + 16
	if q.Info().GPU {
		row = 1<<32 + 16
	}
	v, err := device.NewStrided[int8](q, []int{2, 4}, []int{row, 1})
	if err != nil && !q.Info().GPU && !device.IsHost[B]() {
		t.Skip("this OpenCL driver's largest allocation is too small: ", err)
	}
	step := func(err error) { t.Helper(); check(t, errors.Join(err, q.Fence())) }
	step(err)
	step(device.Copy(v.Index(0, 1), device.ViewOf([]int8{1, 2, 3, 4})))
	step(v.Index(1, 0).Fill(5))
	step(device.Copy(v.Index(1, 1), v.Index(1, 3)))
	step(device.Copy(v.Index(0, 0).Slice(0, 2, 3), v.Index(0, 1).Slice(0, 2, 3)))
	step(device.Copy(v.Index(0, 1).Slice(0, 2, 3), v.Index(0, 0).Slice(0, 0, 1)))
	last := v.Index(0, 1).Slice(0, 3, 4)
	step(q.For(1, func(int, int) { last.Data()[0] *= 2 }, kernels.Kernel("twice"), last.Arg()))
	wantView(t, v, 5, 0, 3, 0, 5, 4, 5, 8)
	check(t, v.Free())
	if !q.Info().GPU {
		return
	}
	// So many elements that their indices need 64 bits too.
	long := must(device.NewView[int8](q, row/2+1, 3))
	step(nil)
	step(long.Slice(1, 0, 2).Fill(7))
	wantView(t, long.Slice(0, row/2-1, row/2+1), 7, 7, 0, 7, 7, 0)
}
