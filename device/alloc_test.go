//go:build !race

package device_test

import (
	"testing"

	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/internal/bridge"
	"github.com/mpipe-go/mpipe/internal/gpu/driver"
	"github.com/mpipe-go/mpipe/pipe"
	"github.com/mpipe-go/mpipe/views"
)

func TestSteadyStateAllocatesNothing(t *testing.T) { onEach(t, testAllocs, testAllocs, testAllocs) }

func testAllocs[B device.Backend](t *testing.T, q *device.Queue[B]) {
	v, w := must(device.NewView[int64](q, 40, 40)), must(device.NewView[int64](q, 40, 40))
	data := make([]int64, 40)
	buffer := v.Index(1, 3).Then(views.Kokkos()).Then(views.Resize())
	jobs := map[string]func(){
		"subviews": func() {
			_ = v.Slice(0, 1, 9).Step(1, 2).Transpose().Permute(1, 0).Index(0, 1).Overlaps(w.Reshape(1600))
		},
		"copy":      func() { check(t, device.Copy(w, v)) },
		"transpose": func() { check(t, device.Copy(w, v.Transpose())) },
		"upload":    func() { check(t, device.Copy(v.Index(1, 0), device.ViewOf(data))) },
		"download":  func() { check(t, device.Copy(device.ViewOf(data), v.Index(1, 0))) },
		"fill":      func() { check(t, v.Index(1, 0).Fill(1)) },
		"fence":     func() { check(t, q.Fence()) },
		"span":      func() { buffer.SetRecvCount(7); must(buffer.RecvSpan()).Release() },
		"read": func() {
			check(t, pipe.Read(must(buffer.SendSpan()).Region, func(s []int64) error { copy(data, s); return nil }))
		},
	}
	if !device.IsHost[B]() {
		jobs["strided launch"] = func() {
			check(t, q.For(8, nil, addKernel, v.Index(1, 0).Arg(), device.Value(40), device.Value(2)))
			check(t, q.For(8, nil, addKernel, v.Index(1, 0).Arg(), device.Value(uint64(40)), device.Value(int64(2))))
		}
		jobs["launch"] = func() {
			space := must(q.Workspace("test", 64))
			check(t, q.Launch(addKernel, device.Grid{Groups: 1, Threads: 8}, device.Value(8), space.Arg(0), device.Value(1), device.Value(2)))
			space.Release()
			check(t, q.For(8, nil, addKernel, v.Arg(), device.Value(1), device.Value(2)))
		}
		jobs["marks"] = func() {
			check(t, v.Fill(1))
			check(t, w.Fill(2))
			r := bridge.Region(must(buffer.SendSpan()).Region)
			check(t, r.Device.Hold())
			r.Device.Release()
		}
		jobs["staging"] = func() {
			span := must(buffer.SendSpan())
			r := bridge.Region(span.Region)
			check(t, r.Device.Hold())
			pinned := must(r.Device.Scratch(r.Elem, r.Len, false))
			check(t, r.Device.Copy(pinned, r, r.Len))
			pinned.Return()
			r.Device.Release()
		}
	}
	for name, job := range jobs {
		for range driver.Marks { // a stream makes each of its events at first use
			job()
		}
		if allocs := testing.AllocsPerRun(20, job); allocs != 0 {
			t.Errorf("%s: %v allocations", name, allocs)
		}
	}
}
