package mpi

import (
	"slices"
	"sync/atomic"

	"github.com/mpipe-go/mpipe/internal/job"
)

// A slotWait asks the polling goroutine to wake a waiter when a word of shared memory has grown,
// which another process cannot do.
type slotWait struct {
	word   *atomic.Uint64
	least  uint64
	posted job.Event
}

// firstLooks is a microsecond or so of looking at a slot, with no call into MPI.
const firstLooks = 1 << 11

func (l *link) Await(w *job.Waiter, from int, word *atomic.Uint64, least uint64) error {
	for range firstLooks {
		if word.Load() >= least {
			return nil
		}
	}
	e, wait := l.e, &l.wait
	wait.posted.Reset()
	wait.posted.Notify(w)
	e.mu.Lock()
	wait.word, wait.least = word, least
	e.slotWaits = append(e.slotWaits, wait)
	e.mu.Unlock()
	w.Peer = from
	err := e.Wait(w, wait.posted.Happened)
	if err != nil {
		e.mu.Lock()
		e.slotWaits = slices.DeleteFunc(e.slotWaits, func(other *slotWait) bool { return other == wait })
		e.mu.Unlock()
	}
	return err
}

// A notice is a function that waits for a word of shared memory to grow.
type notice struct {
	word  *atomic.Uint64
	least uint64
	f     func()
}

func (l *link) When(word *atomic.Uint64, least uint64, f func()) {
	l.e.mu.Lock()
	l.e.notices = append(l.e.notices, notice{word, least, f})
	l.e.mu.Unlock()
}

// pollNotices takes one that is due, for unlock to call. It needs the engine's mutex.
func (e *engine) pollNotices() bool {
	for i, n := range e.notices {
		if n.word.Load() >= n.least {
			e.due, e.notices = append(e.due, n.f), slices.Delete(e.notices, i, i+1)
			return true
		}
	}
	return false
}

// Wake has nothing to do, since a rank that waits polls.
func (*link) Wake(int) {}

// pollSlots needs the engine's mutex.
func (e *engine) pollSlots() (found bool) {
	for i := len(e.slotWaits) - 1; i >= 0; i-- {
		if wait := e.slotWaits[i]; wait.word.Load() >= wait.least {
			e.slotWaits, found = slices.Delete(e.slotWaits, i, i+1), true
			e.Signal(&wait.posted)
		}
	}
	return found
}
