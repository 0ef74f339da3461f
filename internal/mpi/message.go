package mpi

import (
	"fmt"
	"runtime"
	"sync/atomic"
	"unsafe"

	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/transport"
)

// inlineBytes is the most that is copied through a message's own memory, which
// is quicker than pinning and needs no probe.
const inlineBytes = 2048

// A flight is MPI's side of a message.
type flight struct {
	request
	// flying is set once the request exists, by whichever goroutine made it.
	flying atomic.Bool
	// matched is the MPI_Message between its probe and its receive.
	matched uint64
	// landed marks a receive into inline, and probed one whose envelope is known.
	landed, probed, borrowed, canceling bool
	// twin marks the copy of a message to this rank itself.
	twin   bool
	pinner runtime.Pinner
	// spill takes a message that is being dropped.
	spill  mem.Region
	inline [inlineBytes + 2]byte
}

func flightOf(m *transport.Message) *flight {
	f, ok := m.Native.(*flight)
	if !ok {
		f = new(flight)
		m.Native = f
	}
	return f
}

func (l *link) Start(m *transport.Message) (over bool) {
	f := flightOf(m)
	f.handle, f.landed, f.probed, f.canceling = 0, false, false, false
	if m.Mode >= transport.Receive {
		l.post(m, f)
		return false
	}
	if r := &m.Region; m.Peer == l.rank && m.Mode == transport.Standard && r.Size() <= transport.EagerBytes {
		l.sendToSelf(m)
		return true
	}
	l.send(m, f)
	return false
}

func (l *link) send(m *transport.Message, f *flight) {
	e, r := l.e, &m.Region
	var buf uintptr
	if r.Plain() && r.Size() <= inlineBytes {
		copy(f.inline[:], r.Bytes())
		buf = at(&f.inline)
	} else {
		buf = e.lend(m, f)
	}
	send := e.isend
	if m.Mode == transport.Synchronous {
		send = e.issend
	}
	t := e.types.of(r, r.Len)
	e.launched(m, f, e.call(send, buf, t.count, t.datatype, uintptr(m.Peer), uintptr(m.Tag), l.comm, at(&f.handle)))
	e.types.release(t)
}

func (e *engine) lend(m *transport.Message, f *flight) uintptr {
	f.borrowed = true
	return e.borrow(&m.Region, &f.pinner)
}

// launched takes the code of the call that was to make f's request.
func (e *engine) launched(m *transport.Message, f *flight, code uintptr) {
	if err := e.err(code); err != nil {
		m.Err = err
		e.land(m, f)
		return
	}
	f.flying.Store(true)
}

// land ends a message.
func (e *engine) land(m *transport.Message, f *flight) {
	if f.borrowed {
		f.borrowed = false
		f.pinner.Unpin()
		e.giveBack(&m.Region)
	}
	if f.spill.Loan != nil {
		f.spill.Return()
		f.spill = mem.Region{}
	}
	f.flying.Store(false)
	m.Done.Store(true)
}

func (l *link) Test(m *transport.Message) bool {
	l.e.progress()
	return l.e.over(m)
}

func (e *engine) over(m *transport.Message) bool {
	f := flightOf(m)
	if !f.flying.Load() {
		return m.Done.Load()
	}
	done, code := e.done(&f.request)
	if !done {
		return false
	}
	switch {
	case f.canceling && e.canceled(&f.status):
		m.Err = transport.ErrCanceled
	case m.Mode == transport.Receive && !f.probed:
		e.arrived(m, f, code)
	case m.Err == nil:
		m.Err = e.err(code)
	}
	e.land(m, f)
	return true
}

// arrived completes a receive that went straight to MPI.
func (e *engine) arrived(m *transport.Message, f *flight, code uintptr) {
	source, tag := e.envelope(&f.status)
	if int32(code) != 0 && !e.isTruncation(code) {
		m.Err = e.err(code)
	} else if bytes := e.length(&f.status); int32(code) != 0 || f.landed && bytes > inlineBytes {
		m.Peer, m.Tag, m.Bytes = source, tag, 0
		m.Truncated(fmt.Sprint("more than ", m.Region.Len))
	} else if _, ok := m.Accept(source, tag, bytes, nil); ok && f.landed {
		copy(m.Region.Bytes(), f.inline[:bytes])
	}
}

func (e *engine) envelope(s *status) (source, tag int) {
	return int(s.ints[e.source]), int(s.ints[e.tag])
}

func (e *engine) length(s *status) int {
	if e.bytes != nil {
		return e.bytes(s)
	}
	e.getElements.Invoke(at(s), e.types.byte, at(&s.count))
	return int(s.count)
}

func (e *engine) isTruncation(code uintptr) bool {
	var class int32
	e.errorClass.Call(code, uintptr(unsafe.Pointer(&class)))
	return uintptr(class) == e.constant("MPI_ERR_TRUNCATE")
}

func (e *engine) canceled(s *status) bool {
	var flag int32
	e.testCancelled.Call(at(s), uintptr(unsafe.Pointer(&flag)))
	return flag != 0
}

// Cancel does not try a send: Open MPI cannot, and MPI 4 deprecates it.
func (l *link) Cancel(m *transport.Message) bool {
	if m.Mode < transport.Receive {
		return l.e.over(m)
	}
	e, f := l.e, flightOf(m)
	e.mu.Lock()
	waiting := l.dequeue(m)
	e.mu.Unlock()
	if waiting {
		m.Err = transport.ErrCanceled
		e.land(m, f)
	} else if f.flying.Load() && !f.probed && !f.canceling {
		f.canceling = true
		e.call(e.cancel, at(&f.handle))
	}
	return true
}

func (l *link) Revokes() bool { return false }
