package device_test

import (
	"errors"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/views"
)

func TestUseAfterFree(t *testing.T) { onEach(t, testUseAfterFree, testUseAfterFree, testUseAfterFree) }

func testUseAfterFree[B device.Backend](t *testing.T, q *device.Queue[B]) {
	before := q.Allocated()
	v := must(device.NewView[int64](q, 4)).WithLabel("gone")
	part, buffer := v.Slice(0, 1, 3), v.Then(views.Kokkos())
	check(t, slowFill(v, 1))
	check(t, part.Free())
	check(t, v.Free())
	if q.Allocated() != before {
		t.Errorf("%d bytes are still allocated", q.Allocated()-before)
	}
	_, sliceErr := v.ToSlice()
	_, sendErr := buffer.SendSpan()
	_, mirrorErr := v.Mirror()
	for _, err := range []error{v.Err(), v.Fill(1), device.Copy(part, device.ViewOf([]int64{1, 2})), sliceErr, sendErr, mirrorErr} {
		wantErr(t, err, device.ErrFreed, `"gone"`)
	}
	wantErr(t, addTo(v, 1), device.ErrFreed)
}

func TestClose(t *testing.T) { onEach(t, testClose, testClose, testClose) }

func testClose[B device.Backend](t *testing.T, other *device.Queue[B]) {
	kept := viewWith(other, []int64{3})
	before, q := other.Allocated(), open[B](t)
	v := must(device.NewView[int64](q, 4))
	check(t, slowFill(v, 1))
	check(t, q.Close())
	if other.Allocated() != before {
		t.Errorf("%d bytes are still allocated", other.Allocated()-before)
	}
	_, newErr := device.NewView[int64](q, 1)
	for _, err := range []error{newErr, v.Fill(1), q.Fence(), q.Wait(), addTo(v, 1), q.Do(func() error { return nil })} {
		wantErr(t, err, device.ErrClosed)
	}
	check(t, v.Free())
	wantView(t, kept, 3)
}

func TestFreeRacesWithUse(t *testing.T) { onEach(t, nil, testFreeRaces, testFreeRaces) }

func testFreeRaces[B device.Backend](t *testing.T, _ *device.Queue[B]) {
	for round := range 20 {
		q := open[B](t)
		v := must(device.NewView[int64](q, 1000))
		var all sync.WaitGroup
		for _, use := range []func() error{
			func() error { return addTo(v, 1) },
			func() error { _, err := v.Step(0, 2).ToSlice(); return err },
		} {
			all.Go(func() {
				var err error
				for i := 0; i < 50 && err == nil; i++ {
					err = use()
				}
				if err != nil && !errors.Is(err, device.ErrFreed) && !errors.Is(err, device.ErrClosed) {
					t.Error(err)
				}
			})
		}
		check(t, q.Fence())
		check(t, []func() error{v.Free, q.Close}[round%2]())
		all.Wait()
	}
}

func TestCollectorIsANet(t *testing.T) { onEach(t, nil, testCollector, testCollector) }

func testCollector[B device.Backend](t *testing.T, q *device.Queue[B]) {
	small := device.OpenSmall(t, q, 4<<20)
	kept := must(device.NewView[byte](small, 1<<20))
	for range 20 {
		must(device.NewView[byte](small, 1<<20))
	}
	_, err := device.NewView[byte](small, 3<<20+1)
	wantErr(t, err, device.ErrOutOfMemory, q.Info().Name)
	check(t, kept.Fill(1))
	for deadline := time.Now().Add(time.Minute); small.Allocated() > 0; time.Sleep(time.Millisecond) {
		if runtime.GC(); time.Now().After(deadline) {
			t.Fatalf("%d unreachable bytes were never freed", small.Allocated())
		}
	}
}

func TestDriverRefusesAllocation(t *testing.T) { onEach(t, nil, testDriverRefuses, testDriverRefuses) }

func testDriverRefuses[B device.Backend](t *testing.T, q *device.Queue[B]) {
	boastful := device.OpenSmall(t, q, 1<<50)
	_, err := device.NewView[byte](boastful, 1<<44)
	wantErr(t, err, device.ErrOutOfMemory)
	wantView(t, viewWith(boastful, []int64{1}), 1)
}

func TestOpenSaysWhatIsMissing(t *testing.T) {
	_, err := device.Open[device.Host](device.Ordinal(1))
	wantErr(t, err, device.ErrUnavailable, "device 1")
	_, err = device.Open[device.Host](device.OnStream(1))
	wantErr(t, err, nil, "cuda")
	if infos, err := device.Devices[device.CUDA](); len(infos) == 0 {
		wantErr(t, err, device.ErrUnavailable, "cuda")
		_, err = device.Open[device.CUDA]()
		wantErr(t, err, device.ErrUnavailable, "cuda")
	}
}

// Drivers that install signal handlers of their own would make this fatal.
func TestGoKeepsItsSignals(t *testing.T) { onEach(t, nil, testSignals, testSignals) }

func testSignals[B device.Backend](t *testing.T, q *device.Queue[B]) {
	v := viewWith(q, []int64{1})
	check(t, addTo(v, 1))
	wantView(t, v, 2)
	defer func() {
		if _, ok := recover().(runtime.Error); !ok {
			t.Error("a nil dereference did not panic")
		}
	}()
	t.Log(*nowhere)
}

var nowhere *int
