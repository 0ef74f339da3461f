package transport

import (
	"fmt"

	"github.com/mpipe-go/mpipe/internal/job"
)

// An Arrival is a message between reaching its rank and being delivered. B is
// what its transport needs to get at the elements.
type Arrival[B any] struct {
	Header
	Body B
	// Receiver is set once the message is matched.
	Receiver *Message
	entry    Entry[Arrival[B]]
	next     *Arrival[B]
}

// Unexpected reports whether the message waits for a receive.
func (a *Arrival[B]) Unexpected() bool { return a.entry.Queued() }

// Deliveries has matched messages whose delivery waits until a mutex is
// released, since it may be slow or run the program's code.
type Deliveries[B any] struct{ first, last *Arrival[B] }

// Push adds a message at the end.
func (d *Deliveries[B]) Push(a *Arrival[B]) {
	if d.first == nil {
		d.first = a
	} else {
		d.last.next = a
	}
	d.last = a
}

// Pop takes the first message, or returns nil.
func (d *Deliveries[B]) Pop() *Arrival[B] {
	a := d.first
	if a != nil {
		if d.first, a.next = a.next, nil; d.first == nil {
			d.last = nil
		}
	}
	return a
}

// A Matcher pairs one rank's receives on one communicator with the messages that
// reach it, in the order that MPI prescribes. Its user provides the locking.
type Matcher[B any] struct {
	Receives, Probes Queue[Message]
	Unexpected       Queue[Arrival[B]]
	// gaveUp has the envelope of each receive that was canceled.
	gaveUp map[Envelope]struct{}
}

func (t *Matcher[B]) queueOf(m *Message) *Queue[Message] {
	if m.Mode == Probe {
		return &t.Probes
	}
	return &t.Receives
}

// Post has a receive or probe wait for its message.
func (t *Matcher[B]) Post(m *Message) {
	m.Entry.Envelope = Envelope{m.Peer, m.Tag}
	t.queueOf(m).Push(&m.Entry, m)
}

// Unpost undoes Post, and reports whether m was still waiting.
func (t *Matcher[B]) Unpost(m *Message) bool {
	posted := m.Entry.Queued()
	if posted {
		t.queueOf(m).Remove(&m.Entry)
	}
	return posted
}

// Match starts a receive or probe of process p. It answers a probe if it can, and
// returns the message that a receive takes. If there is none yet, it posts m.
func (t *Matcher[B]) Match(p *job.Process, m *Message) *Arrival[B] {
	switch a := t.Unexpected.AcceptedBy(Envelope{m.Peer, m.Tag}); {
	case a == nil:
		t.Post(m)
	case m.Mode == Probe:
		m.Describe(&a.Header)
		p.Signal(&m.Done)
	default:
		t.Remove(a)
		a.Receiver = m
		return a
	}
	return nil
}

// TakeReceive returns the receive that a new message goes to, or nil.
func (t *Matcher[B]) TakeReceive(message Envelope) *Message {
	m := t.Receives.Accepting(message)
	if m != nil {
		t.Receives.Remove(&m.Entry)
	}
	return m
}

// Number gives a new message its place in the order of arrival.
func (t *Matcher[B]) Number(a *Arrival[B]) {
	a.entry.Envelope = a.Envelope
	t.Unexpected.Number(&a.entry)
}

// Keep has a message that was numbered wait for its receive.
func (t *Matcher[B]) Keep(a *Arrival[B]) { t.Unexpected.Insert(&a.entry, a) }

// Remove undoes Keep.
func (t *Matcher[B]) Remove(a *Arrival[B]) { t.Unexpected.Remove(&a.entry) }

// AnswerProbes ends the probes of process p that a message answers.
func (t *Matcher[B]) AnswerProbes(p *job.Process, h *Header) {
	for m := t.Probes.Accepting(h.Envelope); m != nil; m = t.Probes.Accepting(h.Envelope) {
		t.Probes.Remove(&m.Entry)
		m.Describe(h)
		p.Signal(&m.Done)
	}
}

// Cancel ends a receive or probe of process p that is no longer posted. The
// program then has no way to know whether its message comes, so one that it
// could have taken is not lost.
func (t *Matcher[B]) Cancel(p *job.Process, m *Message) {
	if !m.Polls {
		if t.gaveUp == nil {
			t.gaveUp = map[Envelope]struct{}{}
		}
		t.gaveUp[Envelope{m.Peer, m.Tag}] = struct{}{}
	}
	m.Err = job.ErrCanceled
	p.Signal(&m.Done)
}

// Discard passes every message that nobody has received to drop, and returns
// those that are lost.
func (t *Matcher[B]) Discard(drop func(*Arrival[B])) (lost Lost) {
	for a := t.Unexpected.First(); a != nil; a = t.Unexpected.First() {
		if !t.excuses(a.Envelope) {
			lost.Add(Lost{1, a.Header})
		}
		t.Remove(a)
		drop(a)
	}
	return lost
}

func (t *Matcher[B]) excuses(message Envelope) bool {
	for _, receive := range message.acceptors() {
		if _, ok := t.gaveUp[receive]; ok {
			return true
		}
	}
	return false
}

// Lost counts the messages that were sent to a rank and never received.
type Lost struct {
	Count int
	First Header
}

// Add counts more messages.
func (l *Lost) Add(more Lost) {
	if l.Count == 0 {
		l.First = more.First
	}
	l.Count += more.Count
}

// Err returns nil if there are none.
func (l Lost) Err() error {
	if l.Count == 0 {
		return nil
	}
	h, others := &l.First, ""
	if l.Count > 1 {
		others = fmt.Sprintf(", nor were %d more", l.Count-1)
	}
	return job.Errorf(job.ErrMismatch, "a message of %d %s that rank %d sent with tag %d was never received%s",
		h.Elem.Count(h.Bytes), h.Elem.Name, h.Source, h.Tag, others)
}
