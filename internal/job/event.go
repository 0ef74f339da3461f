package job

import (
	"sync"
	"sync/atomic"

	"github.com/mpipe-go/mpipe/internal/parallel/publish"
)

// An Event is the end of one operation. It wakes only the goroutine that waits
// for it. Its owner may reuse it as soon as it has happened.
type Event struct {
	happened atomic.Uint32
	// hint is the event's index among those of a WaitAny, plus one, or zero.
	hint atomic.Int32
	// waiter may be left over from an earlier use, which costs a needless wake-up.
	waiter atomic.Pointer[Waiter]
}

// Reset makes the event one that has yet to happen.
func (e *Event) Reset() {
	publish.Uint32(&e.happened, 0)
	if e.hint.Load() != 0 {
		e.hint.Store(0)
	}
}

// Happened reports whether the event has been signaled.
func (e *Event) Happened() bool { return e.happened.Load() != 0 }

// Notify has the event wake w. The caller looks at Happened afterwards.
func (e *Event) Notify(w *Waiter) {
	if e.waiter.Load() != w {
		e.waiter.Store(w)
	}
}

// Hint has the event leave index for [Process.NextHint] when it happens.
func (e *Event) Hint(index int) {
	if hint := int32(index + 1); e.hint.Load() != hint {
		e.hint.Store(hint)
	}
}

// Signal makes one of the process's events happen.
func (p *Process) Signal(e *Event) {
	e.happened.Store(1)
	hint, w := e.hint.Load(), e.waiter.Load()
	if w == nil {
		return
	}
	if hint != 0 {
		p.AddHint(int(hint) - 1)
		w.signaled.Store(true)
	}
	if w.Wake() {
		p.wokeOne.Store(true)
	}
}

// hints are the indices of events that have happened lately. They spare WaitAny
// a search of all its requests, but prove nothing: an index may be from another
// list, and another goroutine may take it.
type hints struct {
	mu      sync.Mutex
	indices []int
}

// AddHint leaves an index as an event would.
func (p *Process) AddHint(index int) {
	h := &p.hints
	h.mu.Lock()
	defer h.mu.Unlock()
	h.indices = append(h.indices, index)
}

// TakeSignal reports whether an event with a hint has woken w since it last asked.
func (w *Waiter) TakeSignal() bool { return w.signaled.Load() && w.signaled.Swap(false) }

// NextHint takes an index that an event has left.
func (p *Process) NextHint() (index int, ok bool) {
	h := &p.hints
	h.mu.Lock()
	defer h.mu.Unlock()
	last := len(h.indices) - 1
	if last < 0 {
		return 0, false
	}
	index, h.indices = h.indices[last], h.indices[:last]
	return index, true
}
