package job

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// A queueEngine signals the events that are sent to it, when it is polled.
type queueEngine struct {
	Process
	arrived chan *Event
	// pausing counts the goroutines in Pause, and overlapped says that there were two.
	pausing    atomic.Int32
	overlapped atomic.Bool
}

func newQueueEngine(capacity int) *queueEngine {
	e := &queueEngine{arrived: make(chan *Event, capacity)}
	e.Engine, e.Size, e.LongWait = e, 1, 1
	return e
}

func (e *queueEngine) Progress() bool {
	select {
	case event := <-e.arrived:
		e.Signal(event)
		return true
	default:
		return false
	}
}

func (e *queueEngine) Pause(int) time.Duration {
	if e.pausing.Add(1) > 1 {
		e.overlapped.Store(true)
	}
	runtime.Gosched()
	e.pausing.Add(-1)
	return UntilWoken
}

func (e *queueEngine) Yield()            {}
func (e *queueEngine) Idle()             {}
func (e *queueEngine) AllReturned() bool { return false }
func (e *queueEngine) Fail(*RankError)   {}

// waitFor starts a goroutine for each event, and returns when all of them sleep.
func (e *queueEngine) waitFor(ctx context.Context, events []Event, looks *atomic.Int64, results chan<- error) {
	for i := range events {
		go func() {
			w := &Waiter{Ctx: ctx, Peer: Nobody}
			events[i].Notify(w)
			results <- e.Wait(w, func() bool {
				looks.Add(1)
				return events[i].Happened()
			})
		}()
	}
	for int(e.candidates.Load()) < len(events) || !e.Asleep() {
		runtime.Gosched()
	}
}

func TestOneGoroutinePollsAndOnlyTheServedOneWakes(t *testing.T) {
	const n = 2000
	for name, order := range map[string]func(int) int{"in order": func(i int) int { return i }, "backwards": func(i int) int { return n - 1 - i }} {
		e, events, results := newQueueEngine(1), make([]Event, n), make(chan error)
		var looks atomic.Int64
		e.waitFor(nil, events, &looks, results) //nolint:staticcheck // a waiter's nil context is one that cannot end
		for i := range n {
			e.arrived <- &events[order(i)]
			e.Wake()
			if err := <-results; err != nil {
				t.Fatal(err)
			}
		}
		// Waking all for each event would make n²/2 looks.
		if looks.Load() > 20*n || e.overlapped.Load() {
			t.Errorf("%s: %d looks for %d events; two pollers at once: %v", name, looks.Load(), n, e.overlapped.Load())
		}
	}
}

func TestEverySleeperHearsOfAnEnd(t *testing.T) {
	stopped := errors.New("stopped")
	for _, want := range []error{stopped, context.Canceled} {
		e, events, results := newQueueEngine(0), make([]Event, 50), make(chan error)
		ctx, cancel := context.WithCancel(context.Background())
		defer cancel()
		if e.waitFor(ctx, events, new(atomic.Int64), results); errors.Is(want, stopped) {
			e.Stop(stopped)
		} else {
			cancel()
		}
		for range events {
			if err := <-results; !errors.Is(err, want) {
				t.Errorf("got %v, want %v", err, want)
			}
		}
	}
}

// A lost wake-up, or a poller that leaves no successor, would hang this.
func TestWaitsThatComeAndGo(t *testing.T) {
	const goroutines = 8
	e := newQueueEngine(goroutines)
	var wg sync.WaitGroup
	for range goroutines {
		wg.Go(func() {
			var event Event
			w := &Waiter{Peer: Nobody}
			for range 2000 {
				event.Reset()
				event.Notify(w)
				go func() {
					e.arrived <- &event
					e.Wake()
				}()
				if err := e.Wait(w, event.Happened); err != nil {
					t.Error(err)
				}
			}
		})
	}
	wg.Wait()
}

// WaitAny's ready takes a signal, and so reports each one only once.
func TestReadyNeedsToBeTrueOnlyOnce(t *testing.T) {
	e := newQueueEngine(0)
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
	defer cancel()
	w, reported := &Waiter{Ctx: ctx, Peer: Nobody}, false
	err := e.Wait(w, func() bool {
		first := w.armed.Load() && !reported
		reported = reported || first
		return first
	})
	if err != nil {
		t.Error(err)
	}
}
