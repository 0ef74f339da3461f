package mpi

import (
	"fmt"
	"runtime"
	"unsafe"

	"github.com/mpipe-go/mpipe/internal/dl"
	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/parallel/publish"
	"github.com/mpipe-go/mpipe/internal/transport"
)

// inlineBytes is the most that is copied through a message's own memory, which
// is quicker than pinning and needs no probe.
const inlineBytes = 2048

func fitsInline(r *mem.Region) bool { return r.Device == nil && r.Size() <= inlineBytes }

// A flight is MPI's side of a message.
type flight struct {
	request
	// flying is raised once the request exists, by whichever goroutine made it.
	flying publish.Flag
	// calls has the call that probes for the message or makes its request, and
	// then the one that tests that.
	calls [2]dl.Step
	// matched is the MPI_Message between its probe and its receive.
	matched uint64
	// inlined marks a message in inline, and probed one whose envelope is known.
	inlined, probed, pinned, canceling bool
	// twin marks the copy of a message to this rank itself.
	twin   bool
	pinner runtime.Pinner
	pace   pace
	// spill takes a message that is being dropped.
	spill  mem.Region
	inline [inlineBytes + 2]byte
}

func flightOf(m *transport.Message) *flight { return m.Native.(*flight) }

// board gives m a flight that has not begun.
func (e *engine) board(m *transport.Message) *flight {
	f, ok := m.Native.(*flight)
	if !ok {
		f = newBuffers[flight]()
		f.calls[0].Flag, f.calls[1].Flag = at(&f.flag), at(&f.flag)
		f.calls[1].Set(e.test, at(&f.handle), at(&f.flag), at(&f.status))
		m.Native = f
	}
	f.handle, f.flying, f.inlined, f.probed, f.canceling = 0, publish.Flag{}, false, false, false
	return f
}

func (l *link) Start(m *transport.Message) (over bool) {
	f := l.e.board(m)
	f.pace.step(m.Region.Size())
	switch {
	case m.Mode >= transport.Receive:
		l.post(m, f)
		return false
	case m.Peer == l.rank && m.Mode == transport.Standard && m.Region.Size() <= transport.EagerBytes:
		l.sendToSelf(m)
		return true
	}
	return l.send(m, f)
}

func (l *link) send(m *transport.Message, f *flight) (over bool) {
	e, r := l.e, &m.Region
	send := e.isend
	if m.Mode == transport.Synchronous {
		send = e.issend
	}
	var t typed
	var buf uintptr
	if f.inlined = fitsInline(r); f.inlined {
		r.Pack(f.inline[:])
		t, buf = typed{count: uintptr(r.Len), datatype: e.types.unit(r.Elem)}, at(&f.inline)
	} else {
		t, buf = e.types.of(r, r.Len), address(r)
	}
	f.calls[0].Set(send, buf, t.count, t.datatype, uintptr(m.Peer), uintptr(m.Tag), l.comm, at(&f.handle))
	over = e.launch(m, f, true)
	e.types.release(t)
	return over
}

// launch makes f's request, tests it in the same crossing if asked to, and
// reports whether m is over.
func (e *engine) launch(m *transport.Message, f *flight, test bool) bool {
	calls := f.calls[:1]
	if test {
		calls, f.flag, f.calls[1].Repeats = f.calls[:], 0, 0
	}
	e.borrow(&m.Region)
	e.run(calls)
	if err := e.err(f.calls[0].Result); err != nil {
		m.Err = err
		e.land(m, f)
		return true
	}
	if test && e.tested(m, f) {
		return true
	}
	if !f.inlined {
		f.pinned = true
		pin(&f.pinner, &m.Region)
	}
	f.flying.Raise()
	return false
}

// land ends a message that was launched.
func (e *engine) land(m *transport.Message, f *flight) {
	if !f.inlined {
		e.giveBack(&m.Region)
	}
	if f.pinned {
		f.pinned = false
		f.pinner.Unpin()
	}
	if f.spill.Loan != nil {
		f.spill.Return()
		f.spill = mem.Region{}
	}
	m.Done.Raise()
}

func (l *link) Test(m *transport.Message) bool {
	l.e.progress()
	return l.e.over(m, 0)
}

// Linger polls within C, as long as no other receive is held back.
func (l *link) Linger(m *transport.Message) bool {
	e := l.e
	if m.Done.Raised() {
		return true
	}
	if e.queued.Load() == 1 && !flightOf(m).flying.Raised() {
		e.advance(e.lingering)
	}
	return e.queued.Load() == 0 && e.over(m, e.lingering)
}

// over tests m once, and then up to repeats times more.
func (e *engine) over(m *transport.Message, repeats uintptr) bool {
	// Whoever launches a message either ends it or raises flying, never both.
	f := flightOf(m)
	if done := m.Done.Raised(); done || !f.flying.Raised() {
		return done
	}
	f.flag, f.calls[1].Repeats = 0, repeats
	e.run(f.calls[1:])
	return e.tested(m, f)
}

// tested ends m if its latest test found it complete, or failed.
func (e *engine) tested(m *transport.Message, f *flight) bool {
	switch code := f.calls[1].Result; {
	case f.flag == 0 && int32(code) == 0:
		return false
	case f.canceling && e.canceled(&f.status):
		m.Err = job.ErrCanceled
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
	} else if bytes := e.length(&f.status); int32(code) != 0 || f.inlined && bytes > inlineBytes {
		m.Peer, m.Tag, m.Bytes = source, tag, 0
		m.Truncated(fmt.Sprint("more than ", m.Region.Len))
	} else if _, ok := m.Accept(source, tag, bytes, nil); ok && f.inlined {
		m.Region.Unpack(f.inline[:bytes])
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
		return l.e.over(m, 0)
	}
	e, f := l.e, flightOf(m)
	e.mu.Lock()
	waiting := l.dequeue(m)
	e.mu.Unlock()
	if waiting {
		m.Err = job.ErrCanceled
		m.Done.Raise()
	} else if f.flying.Raised() && !m.Done.Raised() && !f.probed && !f.canceling {
		f.canceling = true
		e.call(e.cancel, at(&f.handle))
	}
	return true
}

func (l *link) Revokes() bool { return false }
