package mpi

import (
	"cmp"

	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/transport"
)

// A swapper carries a checked link's agreements: through slots in shared memory to
// partners that have them, and otherwise as messages to an endpoint of its own.
type swapper struct {
	steps      []transport.Step
	records    *endpoint
	send, recv transport.Message
	in         [transport.MaxRecord]byte
}

func (l *link) Steps() []transport.Step { return l.swapper.steps }

func (l *link) Swap(w *job.Waiter, step *transport.Step, out []byte) ([]byte, error) {
	if l.group != nil {
		if in, ok, err := l.group.Swap(w, step, out); ok {
			return in, err
		}
	}
	return l.swapMessages(w, step.To, step.From, out)
}

func (l *link) swapMessages(w *job.Waiter, to, from int, out []byte) ([]byte, error) {
	e, s := l.e, l.swapper
	prepare := func(m *transport.Message, mode transport.Mode, peer int, data []byte) *transport.Message {
		m.Mode, m.Peer, m.Tag, m.Region, m.Err = mode, peer, 0, mem.Of(data), nil
		m.Done.Reset()
		m.Done.Notify(w)
		return m
	}
	w.Peer = to
	sent := to == transport.Nobody || l.send(s.records, prepare(&s.send, transport.Standard, to, out))
	received := from == transport.Nobody
	if !received {
		w.Peer = from
		e.post(s.records, prepare(&s.recv, transport.Receive, from, s.in[:]))
	}
	// Only the rank's stopping ends this wait early, and the link is not used again.
	err := e.Wait(w, func() bool { return (sent || s.send.Done.Happened()) && (received || s.recv.Done.Happened()) })
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(s.send.Err, s.recv.Err); err != nil || received {
		return nil, err
	}
	return s.in[:s.recv.Bytes], nil
}

// onAllRanks reports whether something holds on every rank of a checked link.
func (l *link) onAllRanks(w *job.Waiter, holds bool) (bool, error) {
	if l.refusals[0] = 1; holds {
		l.refusals[0] = 0
	}
	err := transport.Butterfly(l, w, &l.refusals)
	return err == nil && l.refusals[0] == 0, err
}

// A sum adds up a number from each rank. It implements transport.Merger.
type sum [1]int64

func (s *sum) Record() []byte { r := mem.Of(s[:]); return r.Bytes() }

func (s *sum) Merge(other []byte, _ bool) {
	own := s[0]
	s.Replace(other)
	s[0] += own
}

func (s *sum) Replace(all []byte) { copy(s.Record(), all) }
