package device_test

import (
	"errors"
	"math/rand/v2"
	"runtime"
	"testing"

	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/pipe"
	"github.com/mpipe-go/mpipe/views"
)

func TestTasksRunInOrder(t *testing.T) { onEach(t, testTaskOrder, testTaskOrder, testTaskOrder) }

// Random tasks and host accessors must give what running them in turn gives.
func testTaskOrder[B device.Backend](t *testing.T, q *device.Queue[B]) {
	r := rand.New(rand.NewPCG(11, 12))
	data, model := [3][]int64{{1, 2}, {3, 4}, {5, 6}}, [3][2]int64{{1, 2}, {3, 4}, {5, 6}}
	var buffers [3]*device.Buffer[int64, B]
	for i := range buffers {
		buffers[i] = must(device.BufferOf(q, data[i]))
	}
	for step := range int64(200) {
		switch i, j := r.IntN(3), r.IntN(3); r.IntN(8) {
		case 0:
			a := must(buffers[i].HostRead())
			wantView(t, must(a.View()), model[i][:]...)
			a.Release()
		case 1:
			a := must(buffers[i].HostReadWrite())
			check(t, deliver(a.Then(views.SYCLHost()), pipe.Of([]int64{step})))
			a.Release()
			model[i][0] = step
		default:
			q.Submit(func(h *device.Handler[B]) {
				from, to := buffers[j].Read(h), buffers[i].Write(h)
				h.HostTask(func(ih device.Interop) error {
					runtime.Gosched()
					if i != j {
						if err := deliver(to.Then(views.SYCL(ih)), from.Then(views.SYCL(ih))); err != nil {
							return err
						}
					}
					return addTo(must(to.View(ih)), step)
				})
			})
			model[i] = [2]int64{model[j][0] + step, model[j][1] + step}
		}
	}
	for i, b := range buffers {
		check(t, b.Close())
		check(t, b.Close())
		wantSlice(t, data[i], model[i][:])
	}
	check(t, q.Wait())
	_, err := buffers[0].HostRead()
	wantErr(t, err, device.ErrFreed)
}

func TestReadersRunTogether(t *testing.T) { onEach(t, testReaders, testReaders, testReaders) }

func testReaders[B device.Backend](t *testing.T, q *device.Queue[B]) {
	b, meet, met := must(device.NewBuffer[int64](q, 2, 2)), make(chan bool), false
	first := q.Submit(func(h *device.Handler[B]) {
		b.Read(h)
		h.HostTask(func(device.Interop) error { met = <-meet; return nil })
	})
	third := q.Submit(func(h *device.Handler[B]) {
		h.DependsOn(first, device.Event{})
		h.HostTask(func(device.Interop) error {
			if !met {
				return errors.New("ran too early")
			}
			return nil
		})
	})
	q.Submit(func(h *device.Handler[B]) {
		b.Read(h)
		h.HostTask(func(device.Interop) error { meet <- true; return nil })
	})
	check(t, errors.Join(third.Wait(), device.Event{}.Wait()))
	a := must(b.HostRead())
	wantView(t, must(a.View()), 0, 0, 0, 0)
	if _, ok := any(a.Then(views.SYCLHost())).(pipe.RecvBuffer[int64]); ok {
		t.Error("a read accessor can be received into")
	}
	a.Release()
	check(t, b.Close())
}

func TestAccessorsExpire(t *testing.T) { onEach(t, testExpiry, testExpiry, testExpiry) }

func testExpiry[B device.Backend](t *testing.T, q *device.Queue[B]) {
	b := must(device.NewBuffer[int64](q, 1))
	var old, late device.Accessor[int64, B]
	var oldHandle device.Interop
	var oldPipe *pipe.Buffer[int64, device.Accessor[int64, B]]
	q.Submit(func(h *device.Handler[B]) {
		old = b.ReadWrite(h)
		h.HostTask(func(ih device.Interop) error {
			oldHandle, oldPipe, late = ih, old.Then(views.SYCL(ih)), b.ReadWrite(h)
			_, err := late.View(ih)
			wantErr(t, err, device.ErrExpired)
			if handle, _ := must(oldPipe.Underlying().View(ih)).Native(); handle == 0 {
				t.Error("there is no native memory")
			}
			return nil
		})
	})
	q.Submit(func(h *device.Handler[B]) {
		fresh := b.ReadWrite(h)
		h.HostTask(func(ih device.Interop) error {
			one := pipe.Of([]int64{1})
			for _, p := range []pipe.RecvBuffer[int64]{oldPipe, old.Then(views.SYCL(ih)), fresh.Then(views.SYCL(oldHandle)), fresh.Then(views.SYCL(device.Interop{}))} {
				wantErr(t, deliver(p, one), device.ErrExpired)
			}
			wantErr(t, deliver(pipe.Pipe(fresh, views.SYCL(ih), views.Resize()), one), pipe.ErrNotResizable)
			return nil
		})
	})
	check(t, q.Wait())
	a := must(b.HostReadWrite())
	hostPipe := a.Then(views.SYCLHost())
	a.Release()
	a.Release()
	_, err := hostPipe.SendSpan()
	wantErr(t, err, device.ErrExpired)

	var inFlight pipe.Span[int64]
	wantErr(t, q.Submit(func(h *device.Handler[B]) {
		a := b.Write(h)
		h.HostTask(func(ih device.Interop) (err error) { inFlight, err = a.Then(views.SYCL(ih)).RecvSpan(); return err })
	}).Wait(), device.ErrExpired, "in flight")
	inFlight.Release()
}

func TestTaskFailures(t *testing.T) { onEach(t, testTaskFailures, testTaskFailures, testTaskFailures) }

func testTaskFailures[B device.Backend](t *testing.T, q *device.Queue[B]) {
	b, broken := must(device.NewBuffer[int64](q, 1)), errors.New("broken")
	submit := func(writes bool, body func()) device.Event {
		return q.Submit(func(h *device.Handler[B]) {
			if b.Read(h); writes {
				b.Write(h)
			}
			h.HostTask(func(device.Interop) error { body(); return broken })
		})
	}
	wantErr(t, q.Submit(func(*device.Handler[B]) {}).Wait(), nil, "HostTask")
	wantErr(t, submit(false, func() { panic("oops") }).Wait(), nil, "oops")
	wantErr(t, submit(false, runtime.Goexit).Wait(), nil, "exited")
	check(t, q.Wait())

	ran := false
	submit(true, func() { ran = true })
	submit(false, func() { t.Error("a task read what a failed one wrote") })
	wantErr(t, q.Wait(), broken, "earlier task")
	check(t, q.Wait())
	if !ran {
		t.Error("a reader's failure stopped a writer")
	}
	_, err := b.HostRead()
	wantErr(t, err, broken)
	wantErr(t, b.Close(), broken)
}
