package device

import (
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/mpipe-go/mpipe/internal/gpu/driver"
)

// A Buffer is an array that is on the host or on its queue's device as its
// accessors need, like SYCL's. It copies only when the other side has written.
type Buffer[T any, B Backend] struct {
	history history
	// host is made when first needed. On Host it is the same memory as device.
	host   View[T, Host]
	device View[T, B]
	// writeBack says that host is the user's slice.
	writeBack bool
	closed    atomic.Bool

	mu                     sync.Mutex
	hostStale, deviceStale bool
}

// A history is the untyped part of a Buffer: the tasks that the next must follow.
type history struct {
	queue *queue
	// fetch makes the data current on one side, and the other stale for a writer.
	fetch func(onHost, writes bool) error

	writer  *task
	readers taskList // since the writer
}

// scheduling guards every history. Taking all of a task's buffers at once keeps
// tasks from ever waiting for each other in a cycle.
var scheduling sync.Mutex

// schedule adds the writers that t must wait for to t.after. It returns the readers
// that t must wait for separately, since their failure does not fail t.
func (t *task) schedule() (readers []*task) {
	scheduling.Lock()
	defer scheduling.Unlock()
	for _, u := range t.uses {
		h := u.buffer
		if h.writer != nil {
			t.after = append(t.after, h.writer)
		}
		if u.writes {
			readers = append(readers, h.readers...)
			h.writer, h.readers = t, nil
		} else {
			h.readers.add(t, (*task).over)
		}
	}
	return readers
}

// use records that t uses a buffer. Several accessors of one buffer are merged,
// since the task would otherwise wait for itself.
func (t *task) use(h *history, writes bool) {
	if i := slices.IndexFunc(t.uses, func(u use) bool { return u.buffer == h }); i >= 0 {
		t.uses[i].writes = t.uses[i].writes || writes
		return
	}
	t.uses = append(t.uses, use{h, writes})
}

// NewBuffer returns a zeroed row-major buffer.
func NewBuffer[T any, B Backend](q *Queue[B], extents ...int) (*Buffer[T, B], error) {
	device, err := NewView[T](q, extents...)
	if err != nil {
		return nil, err
	}
	return newBuffer(q, device), nil
}

// BufferOf returns a buffer over data, whose extents are as for [ViewOf]. The
// buffer has the slice to itself until [Buffer.Close] writes the result back.
func BufferOf[T any, B Backend](q *Queue[B], data []T, extents ...int) (*Buffer[T, B], error) {
	host := ViewOf(data, extents...)
	device, same := any(host).(View[T, B])
	if !same || q == nil {
		var err error
		if device, err = newLike(q, "BufferOf", &host); err != nil {
			return nil, err
		}
	} else {
		device.mem = &memory{newAllocation(q.core, driver.Block{}), q}
	}
	b := newBuffer(q, device)
	b.host, b.writeBack, b.hostStale, b.deviceStale = host, true, false, true
	return b, nil
}

func newBuffer[T any, B Backend](q *Queue[B], device View[T, B]) *Buffer[T, B] {
	b := &Buffer[T, B]{device: device, hostStale: true}
	b.history = history{queue: q.core, fetch: b.fetch}
	return b
}

// Len returns the number of elements.
func (b *Buffer[T, B]) Len() int { return b.device.Len() }

func (b *Buffer[T, B]) fetch(onHost, writes bool) (err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if err = b.device.check(); err == nil && onHost && b.host.isZero() {
		b.host, err = b.device.Mirror()
	}
	switch {
	case err != nil, IsHost[B]():
	case onHost && b.hostStale:
		err = Copy(b.host, b.device)
	case !onHost && b.deviceStale:
		err = Copy(b.device, b.host)
	}
	switch {
	case err != nil:
	case onHost:
		b.hostStale, b.deviceStale = false, b.deviceStale || writes
	default:
		b.hostStale, b.deviceStale = b.hostStale || writes, false
	}
	return err
}

// Close waits for the buffer's tasks and host accessors, writes the data back
// to the slice of [BufferOf], and frees the device memory. Call it before
// closing the queue. Closing again does nothing.
func (b *Buffer[T, B]) Close() error {
	if b.closed.Swap(true) {
		return nil
	}
	t := b.hostTask(true)
	readers := t.schedule()
	if !b.writeBack {
		t.uses = nil
	}
	err := t.begin(readers, true)
	err = errors.Join(err, b.device.Free())
	t.finish(nil)
	return wrap("Buffer.Close", err)
}

func (b *Buffer[T, B]) hostTask(writes bool) *task {
	return &task{uses: []use{{&b.history, writes}}, done: make(chan struct{})}
}
