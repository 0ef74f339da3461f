package embedded

import (
	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/transport"
)

func (l *link) Start(m *transport.Message) (over bool) {
	if m.Mode <= transport.Synchronous {
		return l.send(m)
	}
	b := l.box
	b.mu.Lock()
	if b.world.explorer != nil {
		l.posted.Push(m)
		b.world.explorer.settle(l)
	} else if t := l.unexpected.find(m.Mode == transport.Receive, func(t *letter) bool { return m.Matches(t.source, t.tag) }); t != nil {
		l.pair(m, t)
	} else {
		l.posted.Push(m)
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
	} else if buffered && m.Region.Device == nil && b.drop(to, l.rank, m.Tag, &m.Region) {
		return true
	}

	data, waiting := m.Region, m
	if buffered {
		waiting = nil
		if data.Device != nil {
			// Reading a device is too slow to do under the mutex.
			data = mem.Scratch(data.Elem, data.Len)
			defer data.Return()
			m.Err = mem.Copy(&data, &m.Region, data.Len)
		}
	}
	if m.Err == nil {
		b.mu.Lock()
		b.drain(b.tail.Load())
		if t := to.arrive(l.rank, m.Tag, &data, waiting); t != nil {
			t.from = l.box
		}
		b.unlock(l.box)
	}
	return buffered
}

// arrive matches a message or queues it, and returns its letter if it needs
// one. If no sender waits, data is host memory that does not outlast the call.
func (l *link) arrive(source, tag int, data *mem.Region, sender *transport.Message) *letter {
	explorer := l.box.world.explorer
	var m *transport.Message
	if explorer == nil {
		if m = l.posted.Receiver(source, tag); m != nil {
			l.posted.Remove(m)
		}
	}
	if m != nil && sender == nil && m.Sizer == nil && m.Region.Device == nil {
		if n, ok := m.Accept(source, tag, data.Size(), data.Elem); ok {
			m.Err = mem.Copy(&m.Region, data, n)
		}
		l.box.finish(m)
		return nil
	}

	t := letterPool.Get().(*letter)
	t.source, t.tag, t.data, t.sender = source, tag, *data, sender
	if sender == nil {
		t.data = mem.Scratch(data.Elem, data.Len)
		_ = mem.Copy(&t.data, data, data.Len) // host copies cannot fail
	}
	if m != nil {
		l.pair(m, t)
		return t
	}
	l.unexpected.push(t)
	if explorer != nil {
		explorer.settle(l)
		return t
	}
	for probe := l.posted.Head; probe != nil; {
		next := probe.Next
		if probe.Matches(source, tag) {
			l.posted.Remove(probe)
			l.pair(probe, t)
		}
		probe = next
	}
	return t
}

// pair answers a probe, or has a letter delivered to a receive.
func (l *link) pair(m *transport.Message, t *letter) {
	if m.Mode == transport.Probe {
		m.Peer, m.Tag, m.Bytes = t.source, t.tag, t.data.Size()
		l.box.finish(m)
		return
	}
	t.receiver = m
	l.box.matched.push(t)
}

func (l *link) Test(m *transport.Message) bool {
	if m.Done.Raised() {
		return true
	}
	l.box.poll()
	return m.Done.Raised()
}

func (l *link) Linger(m *transport.Message) bool {
	for range l.box.world.lingering {
		if l.Test(m) {
			return true
		}
	}
	return m.Done.Raised()
}

func (l *link) Cancel(m *transport.Message) bool {
	var withdrawn bool
	if m.Mode <= transport.Synchronous {
		to := l.links[m.Peer]
		to.box.mu.Lock()
		withdrawn = to.unexpected.find(true, func(t *letter) bool { return t.sender == m }) != nil
		to.box.unlock(l.box)
	} else {
		l.box.mu.Lock()
		l.box.drain(l.box.tail.Load())
		if e := l.box.world.explorer; e != nil {
			e.release(l, m)
		}
		withdrawn = l.posted.Remove(m)
		l.box.unlock(l.box)
	}
	if withdrawn {
		m.Err = job.ErrCanceled
		l.box.finish(m)
	}
	return true
}

func (l *link) Revokes() bool { return true }

// Abandon has nothing to do: the collector keeps what a peer still uses.
func (l *link) Abandon(*transport.Message) {}
