package embedded

import (
	"sync"

	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/transport"
)

// A body is where the elements of a message are.
type body struct {
	// data is a copy that the message owns, unless a sender waits.
	data mem.Region
	// sender is the send that waits, and from its rank.
	sender *transport.Message
	from   *mailbox
}

type arrival = transport.Arrival[body]

var arrivals = sync.Pool{New: func() any { return new(arrival) }}

func (l *link) Start(m *transport.Message) (over bool) {
	if m.Mode <= transport.Synchronous {
		return l.send(m)
	}
	b := l.box
	b.mu.Lock()
	if e := b.world.explorer; e != nil {
		l.matcher.Post(m)
		e.settle(l)
	} else if a := l.matcher.Match(&b.Process, m); a != nil {
		b.queueDelivery(a)
	} else {
		b.drain(0)
	}
	b.unlock(l.box)
	return false
}

func (l *link) send(m *transport.Message) (over bool) {
	to, size := l.links[m.Peer], m.Region.Size()
	b := to.box
	buffered := m.Mode == transport.Standard && size <= transport.EagerBytes
	if e := b.world.explorer; e != nil {
		buffered = m.Mode == transport.Standard && e.buffers(l.box.Rank)
	} else if buffered && m.Region.Device == nil && b.put(to, l.rank, m.Tag, &m.Region) {
		return true
	}

	sent := body{m.Region, m, l.box}
	if buffered {
		// Reading a device is too slow to do under the mutex.
		sent = body{data: mem.Scratch(m.Region.Elem, m.Region.Len)}
		if m.Err = mem.Copy(&sent.data, &m.Region, m.Region.Len); m.Err != nil {
			sent.data.Return()
			return true
		}
	}
	header := transport.Header{Envelope: transport.Envelope{Source: l.rank, Tag: m.Tag}, Elem: m.Region.Elem, Bytes: size}
	b.mu.Lock()
	b.drain(b.tail.Load()) // this rank's earlier messages come first
	to.arrive(&header, &sent, to.takeReceive(header.Envelope))
	b.unlock(l.box)
	return buffered
}

// The methods down to pair need the mailbox's mutex.

func (l *link) takeReceive(message transport.Envelope) *transport.Message {
	if l.box.world.explorer != nil {
		return nil
	}
	return l.matcher.TakeReceive(message)
}

// arriveShort takes a message whose bytes do not outlast the call.
func (l *link) arriveShort(h *transport.Header, data []byte) {
	m := l.takeReceive(h.Envelope)
	if m != nil && m.FillsQuickly() {
		m.Fill(h, data)
		l.box.Signal(&m.Done)
		return
	}
	kept := body{data: mem.Scratch(h.Elem, h.Elem.Count(h.Bytes))}
	copy(kept.data.Bytes(), data)
	l.arrive(h, &kept, m)
}

// arrive has a message delivered to receive m, or keeps it if m is nil.
func (l *link) arrive(h *transport.Header, sent *body, m *transport.Message) {
	a := arrivals.Get().(*arrival)
	if a.Header, a.Body = *h, *sent; m != nil {
		l.pair(m, a)
		return
	}
	if sent.sender != nil {
		sent.sender.State = a
	}
	l.matcher.Number(a)
	l.matcher.Keep(a)
	if e := l.box.world.explorer; e != nil {
		e.settle(l)
	} else {
		l.matcher.AnswerProbes(&l.box.Process, h)
	}
}

func (l *link) pair(m *transport.Message, a *arrival) {
	a.Receiver = m
	l.box.queueDelivery(a)
}

// deliver copies a message to its receiver, of mailbox b, and ends both sides. by
// is the rank whose goroutine this is.
func (b *mailbox) deliver(a *arrival, by *mailbox) {
	m := a.Receiver
	if n, ok := m.Accept(&a.Header); ok && !b.shareCopy(a, by) {
		m.Err = mem.Copy(&m.Region, &a.Body.data, n)
	}
	release(a)
	b.Signal(&m.Done)
}

// release ends the sender's side of a message.
func release(a *arrival) {
	if sent := &a.Body; sent.sender != nil {
		sent.from.Signal(&sent.sender.Done)
	} else {
		sent.data.Return()
	}
	*a = arrival{}
	arrivals.Put(a)
}

// Cancel always reports true, since a copy that has begun needs no other rank.
func (l *link) Cancel(m *transport.Message) (ending bool) {
	if m.Mode <= transport.Synchronous {
		to := l.links[m.Peer]
		to.box.mu.Lock()
		if a, _ := m.State.(*arrival); a != nil {
			to.matcher.Remove(a)
			m.State, m.Err = nil, job.ErrCanceled
			release(a)
		}
		to.box.unlock(l.box)
		return true
	}
	b := l.box
	b.mu.Lock()
	b.drain(b.tail.Load())
	if e := b.world.explorer; e != nil {
		e.release(l, m)
	}
	if l.matcher.Unpost(m) {
		l.matcher.Cancel(&b.Process, m)
	}
	b.unlock(b)
	return true
}

// Abandon has nothing to do: the collector keeps what a peer still uses.
func (l *link) Abandon(*transport.Message) {}

// discard drops the messages that have been sent to l and not received.
func (l *link) discard() transport.Lost {
	b := l.box
	b.mu.Lock()
	defer b.unlock(b)
	b.drain(b.tail.Load())
	delete(b.links, l)
	return l.matcher.Discard(release)
}
