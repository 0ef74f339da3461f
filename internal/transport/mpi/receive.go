package mpi

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/samber/lo"

	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/mem/elem"
	"github.com/mpipe-go/mpipe/internal/transport"
)

// An endpoint is where the messages of one communicator reach this rank. The
// engine's mutex guards it.
type endpoint struct {
	matcher transport.Matcher[body]
	// context names the communicator in envelopes, and sent and arrived count those.
	context uint64
	sent    atomic.Int64
	arrived int64

	// A plain endpoint has no envelopes. Its messages travel on comm, as C's do.
	plain bool
	comm  uintptr
	// survivesTruncation marks a plain endpoint on which a message that is too long
	// is only an error. On an adopted communicator it may end the process.
	survivesTruncation bool
	// claimed says that a probe has found a message whose receive is not yet
	// posted to MPI, and which another probe would therefore find again.
	claimed bool
}

// A body is where the elements of a message are.
type body struct {
	to *endpoint
	// payload says what to ask MPI for. For a plain endpoint, that is the envelope.
	payload payloadKey
	// inPieces and offer are set for a payload in the sender's device memory.
	inPieces bool
	offer    offer
	state    bodyState
	// data has the bytes, in scratch memory, unless they are with the sender.
	data    mem.Region
	err     error
	dropped bool
}

type bodyState uint8

const (
	withSender bodyState = iota
	fetching
	here
)

type arrival = transport.Arrival[body]

var arrivals = sync.Pool{New: func() any { return new(arrival) }}

func release(a *arrival) {
	a.Body.data.Return()
	*a = arrival{}
	arrivals.Put(a)
}

// post starts a receive or probe.
func (e *engine) post(to *endpoint, m *transport.Message) {
	e.mu.Lock()
	defer e.unlock()
	if e.postDirect(to, m) {
		return
	}
	if a := to.matcher.Match(&e.Process, m); a != nil {
		e.pair(a, m)
	} else if to.plain {
		e.startProbing(to)
	}
}

// The methods down to drop need the engine's mutex.

// arriveShort takes a message whose bytes do not outlast the call.
func (e *engine) arriveShort(to *endpoint, h *transport.Header, data []byte) {
	m := to.matcher.TakeReceive(h.Envelope)
	if m != nil && m.FillsQuickly() {
		m.Fill(h, data)
		e.Signal(&m.Done)
		return
	}
	a := newArrival(to, h)
	a.Body.state, a.Body.data = here, mem.Scratch(elem.Byte, len(data))
	copy(a.Body.data.Bytes(), data)
	e.route(a, m)
}

func (e *engine) arriveLong(to *endpoint, h *transport.Header, payload payloadKey, b *envelope) {
	// Payload tags come round again. MPI gives the first receive the older message.
	if older := e.unfetched[payload]; older != nil {
		e.fetch(older)
	}
	a := newArrival(to, h)
	if a.Body.payload, a.Body.inPieces = payload, b.kind == messageInPieces; b.kind == offeredMessage {
		a.Body.offer = *b.offer()
	}
	if e.route(a, to.matcher.TakeReceive(h.Envelope)); a.Unexpected() {
		e.unfetched[payload] = a
	}
}

func newArrival(to *endpoint, h *transport.Header) *arrival {
	a := arrivals.Get().(*arrival)
	a.Header, a.Body.to = *h, to
	to.matcher.Number(a)
	return a
}

// route gives a message to receive m, or keeps it if m is nil.
func (e *engine) route(a *arrival, m *transport.Message) {
	if m != nil {
		e.pair(a, m)
		return
	}
	matcher := &a.Body.to.matcher
	matcher.Keep(a)
	matcher.AnswerProbes(&e.Process, &a.Header)
}

// pair has a message delivered to m. MPI cannot take back a receive that has
// begun, so one that may give up gets the payload by way of scratch memory.
func (e *engine) pair(a *arrival, m *transport.Message) {
	if a.Body.state == withSender && m.MayGiveUp {
		a.Receiver = nil // or a fetch that is over at once would deliver to it
		e.fetch(a)
	}
	if a.Receiver = m; a.Body.state == fetching {
		m.State = a
		return
	}
	e.forget(a)
	e.matched.Push(a)
}

func (e *engine) forget(a *arrival) {
	if len(e.unfetched) > 0 && e.unfetched[a.Body.payload] == a {
		delete(e.unfetched, a.Body.payload)
	}
}

// fetch starts to receive a payload into scratch memory.
func (e *engine) fetch(a *arrival) {
	e.forget(a)
	a.Body.state, a.Body.data = fetching, mem.Scratch(elem.Byte, a.Bytes)
	if a.Body.offer.bytes != 0 {
		e.answerOffer(a, 0)
	}
	if a.Body.inPieces {
		p := e.newPipeline(nil, a.Body.data.Sub(0, a.Bytes), pieceBytes())
		p.arrival = a
		p.receive(a)
		return
	}
	op := newOperation()
	code := e.receivePayload(op, a, &a.Body.data, a.Bytes)
	if e.failOn(e.Check(code)); int32(code) == 0 {
		op.arrival = a
		e.track(op)
	}
}

// receivePayload posts a receive of n elements into r.
func (e *engine) receivePayload(op *operation, a *arrival, r *mem.Region, n int) (code uintptr) {
	to, from, comm := a.Body.to, a.Body.payload, e.payloadComm
	if to.plain {
		comm, to.claimed = to.comm, false
	}
	t := e.types.Of(r, n)
	defer e.types.Release(t)
	return e.call(e.Irecv, e.use(op, r), t.Count, t.Datatype, uintptr(from.source), uintptr(from.tag), comm, at(&op.handle))
}

func (e *engine) fetched(a *arrival, err error) {
	a.Body.state, a.Body.err = here, err
	if a.Body.dropped {
		release(a)
	} else if a.Receiver != nil {
		a.Receiver.State = nil
		e.matched.Push(a)
	}
}

// drop disposes of a message that is in no queue. A payload is still received, since
// its send would otherwise never complete.
func (e *engine) drop(a *arrival) {
	switch a.Body.dropped = true; {
	case a.Body.offer.bytes != 0:
		e.forget(a)
		e.answerOffer(a, a.Bytes)
		release(a)
	case a.Body.state == withSender:
		e.fetch(a)
	case a.Body.state == here:
		release(a)
	}
}

// deliver fills a receive, or has MPI do so. It runs outside the mutex, since
// sizing a buffer runs the program's code.
func (e *engine) deliver(a *arrival) {
	m := a.Receiver
	if a.Body.state == here {
		if m.Err = a.Body.err; m.Err == nil {
			m.Fill(&a.Header, a.Body.data.Bytes())
		}
		release(a)
		e.Signal(&m.Done)
		return
	}
	r, from := &m.Region, &a.Body
	n, ok := m.Accept(&a.Header)
	switch {
	case ok && from.offer.bytes != 0 && e.takeOffer(a, m, n):
		release(a)
		return
	case from.offer.bytes != 0 || from.inPieces,
		ok && r.Device != nil && !from.to.plain && (m.Sizer != nil || !e.takesPayload(r.Device, from.payload.source)):
		e.deliverByHost(a, n)
		return
	}
	op := newOperation()
	if !ok {
		a.Body.data, n = mem.Scratch(elem.Byte, a.Bytes), a.Bytes
		r, op.ownsRegion = &a.Body.data, true
	}
	op.message = m
	e.mu.Lock()
	// A payload that has been sent eagerly is complete at once.
	if done, code := e.firstTest(&op.request, e.receivePayload(op, a, r, n)); done {
		e.complete(op, e.Check(code))
	} else {
		e.track(op)
	}
	e.unlock()
	a.Body.data = mem.Region{}
	release(a)
}

// deliverByHost has MPI receive a payload of n elements into host memory, and copies it on if the receive's
// own is not plain. If the receive has failed, the payload is dropped.
func (e *engine) deliverByHost(a *arrival, n int) {
	m := a.Receiver
	var host, target mem.Region
	switch {
	case m.Err != nil:
	case m.Region.Plain():
		host = m.Region.Sub(0, n)
	default:
		target = m.Region
		target.Len = n
		host, m.Err = mem.ScratchFor(&target, false)
	}
	e.mu.Lock()
	defer e.unlock()
	if m.Err != nil {
		a.Receiver = nil
		e.drop(a)
		e.Signal(&m.Done)
		return
	}
	if a.Body.offer.bytes != 0 {
		e.answerOffer(a, 0)
	}
	p := e.newPipeline(m, host, lo.Ternary(a.Body.inPieces, pieceBytes(), a.Bytes))
	p.target = target
	p.receive(a)
	release(a)
}

// arrivingGrace is how long a receive that gives up still waits for a message
// that is on its way.
const arrivingGrace = 20 * time.Millisecond

func (l *link) Cancel(m *transport.Message) (ending bool) {
	if m.Mode <= transport.Synchronous {
		return l.e.cancelSend(m)
	}
	l.e.cancelReceive(l.messages, m)
	return true
}

// cancelReceive first takes in what has arrived. If the payload for m is still
// arriving after that, it goes back to wait for the next receive.
func (e *engine) cancelReceive(to *endpoint, m *transport.Message) {
	e.catchUp()
	for deadline := now() + arrivingGrace; ; e.Yield() {
		e.mu.Lock()
		a, arriving := m.State.(*arrival)
		if arriving && now() < deadline {
			e.poll()
			e.unlock()
			continue
		}
		if arriving {
			a.Receiver, m.State = nil, nil
			e.route(a, to.matcher.TakeReceive(a.Envelope))
		}
		if arriving || to.matcher.Unpost(m) {
			to.matcher.Cancel(&e.Process, m)
		}
		e.cancelDirect(m)
		e.unlock()
		return
	}
}
