package mpi

import (
	"slices"
	"sync/atomic"

	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/mem/elem"
	"github.com/mpipe-go/mpipe/internal/transport"
)

// post hands a receive straight to MPI if no message could overrun it, as none
// can a buffer with gaps, and no earlier receive is held back. Otherwise it
// waits for a probe to give its size.
func (l *link) post(m *transport.Message, f *flight) {
	e, r := l.e, &m.Region
	sized := m.Mode == transport.Receive && m.Sizer == nil && !l.probesFirst
	short := sized && fitsInline(r)
	e.mu.Lock()
	switch source, tag := e.pattern(m); {
	case l.pending.Head == nil && short:
		f.inlined = true
		f.calls[0].Set(e.irecv, at(&f.inline), e.types.landingCount, e.types.landing, source, tag, l.comm, at(&f.handle))
		e.launch(m, f, false)
	case l.pending.Head == nil && sized && (e.truncatesSafely || r.Shape != nil && r.Shape.Reach() > r.Len):
		l.receive(m, f, source, tag)
	default:
		if l.pending.Head == nil {
			e.probing = append(e.probing, l)
		}
		l.pending.Push(m)
		e.queued.Add(1)
	}
	e.mu.Unlock()
}

func (e *engine) pattern(m *transport.Message) (source, tag uintptr) {
	source, tag = uintptr(m.Peer), uintptr(m.Tag)
	if m.Peer == transport.AnySource {
		source = e.anySource
	}
	if m.Tag == transport.AnyTag {
		tag = e.anyTag
	}
	return source, tag
}

func (l *link) receive(m *transport.Message, f *flight, source, tag uintptr) {
	e := l.e
	t := e.types.of(&m.Region, m.Region.Len)
	f.calls[0].Set(e.irecv, address(&m.Region), t.count, t.datatype, source, tag, l.comm, at(&f.handle))
	e.launch(m, f, false)
	e.types.release(t)
}

func (l *link) dequeue(m *transport.Message) bool {
	if !l.pending.Remove(m) {
		return false
	}
	e := l.e
	e.queued.Add(-1)
	if l.pending.Head == nil {
		i, last := slices.Index(e.probing, l), len(e.probing)-1
		e.probing[i], e.probing[last] = e.probing[last], nil
		e.probing = e.probing[:last]
	}
	return true
}

// progress starts the held-back receives whose messages have come.
func (e *engine) progress() {
	if e.queued.Load() != 0 {
		e.advance(0)
	}
}

// advance is progress that repeats the probe of a lone receive.
func (e *engine) advance(repeats uintptr) {
	for e.queued.Load() != 0 && e.mu.TryLock() {
		var m *transport.Message
		var found bool
		for _, l := range e.probing {
			if m, found = l.match(repeats); found {
				break
			}
		}
		e.mu.Unlock()
		if !found {
			return
		}
		if m != nil {
			e.fetch(m) // outside the mutex, since sizing runs the user's code
		}
	}
}

// progressBehind makes progress on another goroutine until stop is called.
func (e *engine) progressBehind() (stop func()) {
	var stopped atomic.Bool
	done := make(chan struct{})
	go func() {
		defer close(done)
		for lap := 1; !stopped.Load() && e.queued.Load() != 0; lap++ {
			e.progress()
			e.Pause(lap)
		}
	}()
	return func() {
		stopped.Store(true)
		<-done
	}
}

// match finds one message for a pending receive or probe, as MPI would have
// had they been posted. It returns a receive that is left to be fetched.
func (l *link) match(repeats uintptr) (m *transport.Message, found bool) {
	e := l.e
	if m = l.pending.Head; m.Next == nil {
		source, tag := e.pattern(m)
		return l.take(m, source, tag, repeats)
	}
	// One probe usually settles it, however many receives there are.
	if !l.peek(e.anySource, e.anyTag) {
		return nil, false
	}
	if m, found = l.claim(); found {
		return m, true
	}
	for m := range l.pending.All {
		if l.peek(e.pattern(m)) {
			return l.claim()
		}
	}
	return nil, false
}

func (l *link) peek(source, tag uintptr) bool {
	l.probe.flag = 0
	l.e.call(l.e.iprobe, source, tag, l.comm, at(&l.probe.flag), at(&l.probe.status))
	return l.probe.flag != 0
}

// claim gives the message just peeked at to the first that accepts it. If that
// one accepts any tag, it is due the sender's oldest message instead.
func (l *link) claim() (*transport.Message, bool) {
	source, tag := l.e.envelope(&l.probe.status)
	for m := range l.pending.All {
		if !m.Matches(source, tag) {
			continue
		}
		if m.Tag == transport.AnyTag && l.peek(uintptr(source), l.e.anyTag) {
			if _, oldest := l.e.envelope(&l.probe.status); oldest != tag {
				return l.claim()
			}
		}
		return l.take(m, uintptr(source), uintptr(tag), 0)
	}
	return nil, false
}

func (l *link) take(m *transport.Message, source, tag, repeats uintptr) (*transport.Message, bool) {
	e, f := l.e, flightOf(m)
	if m.Mode == transport.Probe || m.Region.Device != nil {
		if !l.peek(source, tag) {
			return nil, false
		}
		from, sentTag := e.envelope(&l.probe.status)
		source, tag = uintptr(from), uintptr(sentTag)
		switch bytes := e.length(&l.probe.status); {
		case m.Mode == transport.Probe:
			l.dequeue(m)
			m.Peer, m.Tag, m.Bytes = from, sentTag, bytes
			m.Done.Raise()
			return nil, true
		case bytes <= m.Region.Size():
			// Device memory needs a plain receive. The mutex keeps the message for it.
			l.dequeue(m)
			l.receive(m, f, source, tag)
			return nil, true
		}
	}
	f.flag, f.matched = 0, 0
	f.calls[0].Set(e.improbe, source, tag, l.comm, at(&f.flag), at(&f.matched), at(&f.status))
	f.calls[0].Repeats = repeats
	e.run(f.calls[:1])
	if f.flag == 0 {
		return nil, false
	}
	l.dequeue(m)
	return m, true
}

// fetch receives a matched message, into scratch if it does not suit m.
func (e *engine) fetch(m *transport.Message) {
	f := flightOf(m)
	f.probed = true
	source, tag := e.envelope(&f.status)
	bytes := e.length(&f.status)
	var buf uintptr
	var t typed
	if n, ok := m.Accept(source, tag, bytes, nil); ok {
		buf, t = address(&m.Region), e.types.of(&m.Region, n)
	} else {
		f.spill = mem.Scratch(elem.Byte, bytes)
		buf, t = address(&f.spill), e.types.of(&f.spill, bytes)
	}
	f.calls[0].Set(e.imrecv, buf, t.count, t.datatype, at(&f.matched), at(&f.handle))
	e.launch(m, f, true)
	e.types.release(t)
}
