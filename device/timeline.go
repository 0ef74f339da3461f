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
// from memory that has been in a pipe. Any later mark, or the end of the stream,
// serves in place of a missing one: the wait is then longer, but still correct.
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
		if err = q.readFaultRecord(); err == nil {
			err = t.mark(q.stream)
		}
	}
	t.queued++
	for _, a := range t.next {
		a.lastUse = t.queued
	}
	clear(t.last)
	t.last, t.next = t.next, t.last[:0]
	return err
}

// mark marks the end of the stream in the oldest slot that nobody waits on, if any.
func (t *timeline) mark(stream driver.Stream) error {
	slot := t.earliest(func(m mark) bool { return m.waiters == 0 })
	if slot < 0 {
		return nil
	}
	t.marks[slot].after = 0
	err := stream.Mark(slot)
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
	q.life.RLock()
	defer q.life.RUnlock()
	q.mu.Lock()
	defer q.mu.Unlock()
	t := &q.timeline
	// Other libraries may have queued work on exported memory, unseen by the timeline.
	tracked := a != nil && !a.exported.Load()
	switch {
	case q.closed.Load():
		return ErrClosed
	case q.stream == nil, tracked && a.lastUse <= t.done:
		return q.faults.err
	}
	slot := -1
	if tracked {
		slot = t.earliest(func(m mark) bool { return m.after >= a.lastUse })
	}

	// Others may queue work during the wait.
	var err error
	reached := t.queued
	if slot < 0 {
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
