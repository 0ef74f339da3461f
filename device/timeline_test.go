package device

import (
	"errors"
	"math/rand/v2"
	"testing"

	"github.com/mpipe-go/mpipe/internal/gpu/driver"
)

// A lazyStream completes work only when it is waited for, so a test sees exactly
// how far each wait reached.
type lazyStream struct {
	driver.Stream
	queued, complete, marked int
	marks                    [driver.Marks]int
	// duringAwait runs while a waiter is blocked, and fail is its result.
	duringAwait func()
	fail        error
}

func (s *lazyStream) Mark(slot int) error {
	s.marks[slot] = s.queued
	s.marked++
	return nil
}

func (s *lazyStream) Await(slot int) error {
	if s.duringAwait != nil {
		s.duringAwait()
	}
	if s.fail == nil {
		s.complete = max(s.complete, s.marks[slot])
	}
	return s.fail
}

func (s *lazyStream) Sync() error {
	s.complete = s.queued
	return nil
}

// newLazy returns a stream and n allocations on it, which have been in pipes if piped is set.
func newLazy(n int, piped bool) (*lazyStream, []*memory) {
	s := new(lazyStream)
	q, all := &queue{stream: s}, make([]*memory, n)
	for i := range all {
		all[i] = &memory{allocation: newAllocation(q, driver.Block{})}
		all[i].piped.Store(piped)
	}
	return s, all
}

// work queues one operation, and returns its number.
func (s *lazyStream) work(t *testing.T, on ...*memory) int {
	t.Helper()
	if err := on[0].queue.enqueue(func() error { s.queued++; return nil }, on...); err != nil {
		t.Fatal(err)
	}
	return s.queued
}

// hold returns how many operations are complete once m is held.
func (s *lazyStream) hold(t *testing.T, m *memory) int {
	t.Helper()
	if err := m.Hold(); err != nil {
		t.Fatal(err)
	}
	m.Release()
	return s.complete
}

func TestHoldNeverWaitsTooLittle(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		s, all := newLazy(1+r.IntN(40), false)
		last, holdOneIn := map[*memory]int{}, 2+r.IntN(60)
		for range 300 {
			a, b := all[r.IntN(len(all))], all[r.IntN(len(all))]
			switch {
			case r.IntN(holdOneIn) == 0:
				if got := s.hold(t, a); got < last[a] {
					t.Fatalf("the hold returned after operation %d, but %d uses the memory", got, last[a])
				}
			case r.IntN(10) == 0:
				a.notePiped()
			default:
				n := s.work(t, a, b)
				last[a], last[b] = n, n
			}
		}
	}
}

func TestHoldLeavesLaterWorkRunning(t *testing.T) {
	s, all := newLazy(driver.Marks+1, true)
	for range 3 {
		var last []int
		for _, m := range all {
			s.work(t, m)
			last = append(last, s.work(t, m))
		}
		for i, m := range all {
			if got := s.hold(t, m); got != last[i] {
				t.Fatalf("the hold waited for operation %d, but the memory's last is %d", got, last[i])
			}
		}
	}
	before := s.complete
	s.work(t, all[1])
	if got := s.hold(t, all[0]); got != before {
		t.Errorf("idle memory waited for operation %d", got)
	}
}

func TestLaunchesOutsidePipesAreNotMarked(t *testing.T) {
	s, all := newLazy(3, false)
	all[2].notePiped()
	s.work(t, all[0])
	s.work(t, all[1], all[2])
	s.work(t, all[0], all[2])
	if s.marked != 0 {
		t.Errorf("the stream was marked %d times", s.marked)
	}
}

func TestExportedMemoryWaitsForForeignWork(t *testing.T) {
	s, all := newLazy(1, true)
	View[int64, OpenCL]{mem: all[0]}.Native()
	s.queued++ // as another library would, through Queue.Native
	if s.hold(t, all[0]) != 1 {
		t.Error("the hold did not wait for the stream")
	}
}

func TestAnAwaitedMarkIsNotReused(t *testing.T) {
	s, all := newLazy(3, true)
	want := s.work(t, all[0])
	s.work(t, all[1])
	s.duringAwait = func() {
		for i := range 3 * driver.Marks {
			s.work(t, all[1+i%2])
		}
	}
	if got := s.hold(t, all[0]); got != want {
		t.Errorf("the hold waited for operation %d, not %d", got, want)
	}
	s.duringAwait = nil
	if last := s.queued; s.hold(t, all[2]) != last {
		t.Error("work that was queued during a wait passed for complete")
	}
}

func TestAFailedWaitCompletesNothing(t *testing.T) {
	s, all := newLazy(2, true)
	s.work(t, all[0])
	s.work(t, all[1])
	s.fail = errors.New("the kernel faulted")
	for range 2 {
		if err := all[0].Hold(); !errors.Is(err, s.fail) || all[0].refs.Load() != 1 {
			t.Errorf("got %v, with %d references", err, all[0].refs.Load())
		}
	}
}
