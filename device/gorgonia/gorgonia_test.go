//go:build gorgonia

package gorgonia_test

import (
	"slices"
	"testing"

	"gorgonia.org/cu"

	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/device/gorgonia"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestTheirMemoryAndStreams(t *testing.T) {
	ours, err := device.Open[device.CUDA]()
	check(t, err)
	var ptr cu.DevicePtr
	var theirs cu.Stream
	check(t, ours.Do(func() (err error) { ptr, err = cu.MemAlloc(16); return err }))
	check(t, ours.Do(func() (err error) { theirs, err = cu.MakeStream(cu.NonBlocking); return err }))
	for i, stream := range []cu.Stream{theirs, cu.NoStream, gorgonia.Stream(ours)} {
		q, err := gorgonia.Queue(stream)
		check(t, err)
		if gorgonia.Stream(q) != stream {
			t.Errorf("stream %d came back as another", i)
		}
		check(t, q.Do(func() error { return cu.MemsetD32Async(ptr, uint(i), 4, stream) }))
		v, err := gorgonia.Vector[int](q, ptr, 2)
		check(t, err)
		if second, err := gorgonia.Ptr(v.View().Index(0, 1)); err != nil || second != ptr+8 {
			t.Errorf("the second element is at %v, not %v: %v", second, ptr+8, err)
		}
		check(t, v.Append(7))
		if got, err := v.ToSlice(); err != nil || !slices.Equal(got, []int{i<<32 | i, i<<32 | i, 7}) {
			t.Errorf("stream %d: got %x, %v", i, got, err)
		}
		if _, err := gorgonia.View[int](q, ptr+8, 2); err == nil {
			t.Error("a view reaches past its allocation")
		}
		check(t, q.Close())
	}
	check(t, ours.Do(func() error { return cu.MemFree(ptr) }))
	check(t, ours.Do(theirs.Destroy))
	check(t, ours.Close())
}
