package device

import (
	"slices"

	"github.com/mpipe-go/mpipe/internal/gpu/driver"
)

// A timeline lets a transfer wait for the work queued on one allocation, and not
// for what was queued after that. It numbers a queue's operations from 1, and each
// allocation remembers the last that used it. The queue's mu guards it.
//
// A stream can only be waited on at its end or at a mark. Marking after every
// kernel would slow all launches, so the stream is marked only where it moves on
// from memory that has been in a pipe, and where a nonblocking call asks for it. Any later
// mark, or the end of the stream, serves in place of a missing one: the wait is then longer,
// but still correct.
type timeline struct {
	// queued is the number of the last operation. All up to done are complete.
	queued, done uint64
	// last has the allocations of the last operation, and next those of the one
	// that is about to be queued.
	last, next []*allocation
	marks      [driver.Marks]mark
}

// A mark describes one of the stream's slots.
type mark struct {
	// after is the last operation before the mark.
	after uint64
	// waiters keep the slot from being marked again.
	waiters int
}

// notePiped tells the timeline that m, which may be nil, is likely to be waited for.
func (m *memory) notePiped() {
	if m != nil && !m.piped.Load() {
		m.piped.Store(true)
	}
}

// begin numbers an operation on the allocations in the timeline's next, which the
// caller then queues on the stream.
func (q *queue) begin() (err error) {
	t := &q.timeline
	leftBehind := func(a *allocation) bool { return a.piped.Load() && !slices.Contains(t.next, a) }
	if t.done < t.queued && slices.ContainsFunc(t.last, leftBehind) {
		err = q.markEnd()
	}
	t.queued++
	for _, a := range t.next {
		a.lastUse = t.queued
	}
	clear(t.last)
	t.last, t.next = t.next, t.last[:0]
	return err
}

// markEnd marks the end of the stream in the oldest slot that nobody waits on, if any.
func (q *queue) markEnd() error {
	if err := q.readFaultRecord(); err != nil {
		return err
	}
	t := &q.timeline
	slot := t.earliest(func(m mark) bool { return m.waiters == 0 })
	if slot < 0 {
		return nil
	}
	t.marks[slot].after = 0
	err := q.stream.Mark(slot)
	if err == nil {
		t.marks[slot].after = t.queued
	}
	return err
}

// earliest returns the slot of the earliest mark that suits, or −1.
func (t *timeline) earliest(suits func(mark) bool) int {
	best := -1
	for slot, m := range t.marks {
		if suits(m) && (best < 0 || m.after < t.marks[best].after) {
			best = slot
		}
	}
	return best
}

// fence waits for all the work on the queue, other libraries' too.
func (q *queue) fence() error { return q.waitFor(nil) }

// waitFor waits for the work queued on a, or for all work if a is nil. It fails if
// a kernel has.
func (q *queue) waitFor(a *allocation) error {
	point, err := q.pending(a)
	if point == 0 {
		return err
	}
	return q.Await(point)
}

// pending returns the number of the last operation on a, or on the queue if a is nil. If all such
// work is known to be complete, it returns zero and the error of any kernel that has failed.
func (q *queue) pending(a *allocation) (point uint64, err error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	switch t := &q.timeline; {
	case q.closed.Load():
		return 0, ErrClosed
	case q.stream == nil:
	case a == nil || a.exported.Load():
		// This number stands for what other libraries may have queued.
		t.queued++
		return t.queued, nil
	case a.lastUse > t.done:
		return a.lastUse, nil
	}
	return 0, q.faults.err
}

// markFor returns the slot of the earliest mark that follows an operation, or −1.
func (t *timeline) markFor(point uint64) int {
	return t.earliest(func(m mark) bool { return m.after >= point })
}

// Mark implements [mem.Queue].
func (q *queue) Mark(point uint64) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	if t := &q.timeline; q.closed.Load() || point <= t.done || t.markFor(point) >= 0 {
		return nil
	}
	return q.markEnd()
}

// Await implements [mem.Queue]. A queue that has been closed since has completed its work.
func (q *queue) Await(point uint64) (err error) {
	q.life.RLock()
	defer q.life.RUnlock()
	q.mu.Lock()
	defer q.mu.Unlock()
	t := &q.timeline
	if q.closed.Load() || point <= t.done {
		return q.faults.err
	}

	// Others may queue work during the wait.
	reached := t.queued
	if slot := t.markFor(point); slot < 0 {
		if err := q.readFaultRecord(); err != nil {
			return err
		}
		q.mu.Unlock()
		err = q.stream.Sync()
		q.mu.Lock()
	} else {
		reached = t.marks[slot].after
		t.marks[slot].waiters++
		q.mu.Unlock()
		err = q.stream.Await(slot)
		q.mu.Lock()
		t.marks[slot].waiters--
	}
	if err != nil {
		return err
	}
	t.done = max(t.done, reached)
	return q.fault()
}
