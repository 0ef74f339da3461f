package device

import (
	"errors"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"unsafe"
	"weak"

	"github.com/mpipe-go/mpipe/internal/bridge"
	"github.com/mpipe-go/mpipe/internal/gpu/driver"
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/mem/elem"
)

// A memory is what views point to. When it becomes unreachable, a cleanup frees
// its allocation. On a device it is a [mem.Device].
type memory struct {
	*allocation
	// owner is the *Queue[B]. Pointing at it keeps the queue open while views exist.
	owner any
}

// An allocation is a block of a device. On the host it has only its state.
type allocation struct {
	queue *queue
	block driver.Block
	// owned is false for memory that is not ours to give back.
	owned   bool
	cleanup runtime.Cleanup

	freed atomic.Bool
	// refs counts the holds, and one more until the memory is freed.
	refs atomic.Int64
	// freeing makes a second Free wait for the first.
	freeing sync.Mutex

	// lastUse is the last operation on the memory in its queue's timeline, and is
	// guarded by the queue's mu.
	lastUse uint64
	// piped says that the memory has been in a pipe.
	piped atomic.Bool
	// exported says that another library knows the memory's handle.
	exported atomic.Bool
}

func init() {
	bridge.Allocation = func(p unsafe.Pointer) (handle uintptr, usable bool) {
		m := (*memory)(p)
		return m.block.Handle, m.err() == nil
	}
}

func newAllocation(q *queue, block driver.Block) *allocation {
	a := &allocation{queue: q, block: block}
	a.refs.Store(1)
	return a
}

// allocate returns zeroed device memory.
func (q *Queue[B]) allocate(bytes int) (*memory, error) {
	d := q.core.device
	block, err := d.alloc(bytes)
	if err != nil {
		return nil, err
	}
	a := newAllocation(q.core, block)
	m := &memory{a, q}
	a.owned = true
	a.cleanup = runtime.AddCleanup(m, func(a *allocation) { go a.discard() }, a)
	d.allocated.Add(int64(bytes))
	d.mu.Lock()
	d.live[a] = weak.Make(m)
	d.mu.Unlock()
	if err := m.zero(); err != nil {
		a.discard()
		return nil, fmt.Errorf("%d bytes on %s: %w", bytes, d.info.Name, err)
	}
	return m, nil
}

// zero queues the clearing of the block. The driver does that where it can,
// since our own kernel must first be compiled.
func (m *memory) zero() error {
	q, size := m.queue, m.block.Size
	if size <= driver.MaxZero {
		return q.enqueue(func() error { return q.stream.Zero(m.block.Handle, size) }, m)
	}
	var zeros [maxWord]byte
	tail := size % maxWord
	return errors.Join(fill(&site{mem: m}, size/maxWord, zeros[:]), fill(&site{mem: m, offset: size - tail}, tail, zeros[:1]))
}

func (a *allocation) err() error {
	switch {
	case a.queue.closed.Load():
		return errClosedMemory
	case a.freed.Load():
		return ErrFreed
	}
	return nil
}

var errClosedMemory = fmt.Errorf("%w: %w", ErrFreed, ErrClosed)

func (a *allocation) free() error {
	a.freeing.Lock()
	defer a.freeing.Unlock()
	if a.freed.Swap(true) {
		return nil
	}
	return a.unref()
}

// discard frees memory where there is no caller to take an error.
func (a *allocation) discard() { _ = a.free() }

// unref drops one reference. The last one waits for the queue, and frees the block.
func (a *allocation) unref() error {
	if a.refs.Add(-1) > 0 || !a.owned {
		return nil
	}
	err := a.queue.fence()
	if errors.Is(err, ErrClosed) {
		err = nil
	}
	d := a.queue.device
	err = errors.Join(err, d.Free(a.block))
	d.allocated.Add(-int64(a.block.Size))
	d.mu.Lock()
	delete(d.live, a)
	d.mu.Unlock()
	a.cleanup.Stop()
	return err
}

// Hold implements [mem.Device].
func (m *memory) Hold() error {
	if err := m.ref(); err != nil {
		return err
	}
	err := m.queue.waitFor(m.allocation)
	if err != nil {
		m.Release()
	}
	return err
}

// Retain implements [mem.Device].
func (m *memory) Retain(work []mem.Work) ([]mem.Work, error) {
	if err := m.ref(); err != nil {
		return work, err
	}
	point, err := m.queue.pending(m.allocation)
	if err != nil {
		m.Release()
	} else if point != 0 {
		work = append(work, mem.Work{Queue: m.queue, Point: point})
	}
	return work, err
}

// ref adds a reference, unless the memory has been freed.
func (a *allocation) ref() error {
	for {
		refs := a.refs.Load()
		if err := a.err(); err != nil || a.refs.CompareAndSwap(refs, refs+1) {
			return err
		}
	}
}

// Release implements [mem.Device]. A device that has failed says so again at
// its next use, so no error is lost here.
func (m *memory) Release() { _ = m.unref() }

// Copy implements [mem.Device].
func (m *memory) Copy(dst, src mem.Region, n int) error { return wrap("Copy", transfer(dst, src, n)) }

// Orders reports whether m's queue orders all the work on m and on other memory. It does not once
// another library knows either, since that may have a stream of its own.
func (m *memory) Orders(other mem.Device) bool {
	o, ok := other.(*memory)
	return ok && o.queue == m.queue && m.queue.stream != nil && !m.exported.Load() && !o.exported.Load()
}

// Enqueue implements [mem.Device].
func (m *memory) Enqueue(dst, src mem.Region) (queued bool, err error) {
	q, to, from := m.queue, siteOf(&dst), siteOf(&src)
	reaches := func(r *mem.Region) bool {
		return m.Orders(r.Device) || r.Device == nil && !to.strided && !from.strided && q.device.pinned.holds(r.Ptr)
	}
	switch bytes := src.Size(); {
	case !reaches(&dst) || !reaches(&src):
		return false, nil
	case bytes == 0 || mem.Same(&dst, &src):
	case to.mem == nil:
		err = q.enqueue(func() error { return q.stream.Read(to.host, m.block.Handle, from.offset, bytes) }, m)
	case from.mem == nil:
		err = q.enqueue(func() error { return q.stream.Write(m.block.Handle, to.offset, from.host, bytes) }, m)
	default:
		err = q.enqueue(func() error { return q.move(&to, &from, 0, bytes, src.Elem.Size) }, to.mem, from.mem)
	}
	return true, wrap("Copy", err)
}

// Scratch implements [mem.Device].
func (m *memory) Scratch(t *elem.Type, n int, onDevice bool) (mem.Region, error) {
	region, err := m.queue.device.lend(t, n, onDevice)
	return region, wrap("scratch memory", err)
}

// Address implements [mem.Device].
func (m *memory) Address() uintptr {
	if m.queue.device.addressed {
		return m.block.Handle
	}
	return 0
}

// Bind implements [mem.Device].
func (m *memory) Bind() error { return m.queue.device.Bind() }
