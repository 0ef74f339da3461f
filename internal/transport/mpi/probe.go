package mpi

import (
	"slices"
	"sync/atomic"

	"github.com/mpipe-go/mpipe/internal/transport"
)

// A plain endpoint learns of its messages by MPI_Iprobe, and posts a receive to MPI
// only when it knows the length: Open MPI writes a message that is too long in full
// before it reports truncation. It takes no message that it has no receive for,
// since C code may want that one. Matched probes would serve too, but Open MPI 5
// cannot receive by them over libfabric.
//
// The methods here need the engine's mutex, but for the last.

func (e *engine) startProbing(to *endpoint) {
	if !slices.Contains(e.probing, to) {
		e.probing = append(e.probing, to)
		e.probers.Add(1)
	}
}

func (e *engine) pollProbes() (found bool) {
	for i := len(e.probing) - 1; i >= 0; i-- {
		to := e.probing[i]
		found = !to.claimed && e.probe(to) || found
		if to.matcher.Receives.Len()+to.matcher.Probes.Len() == 0 {
			e.probing = slices.Delete(e.probing, i, i+1)
			e.probers.Add(-1)
		}
	}
	return found
}

// probe finds one message for a receive or probe, as MPI would have had they been posted.
func (e *engine) probe(to *endpoint) bool {
	queues := [...]*transport.Queue[transport.Message]{&to.matcher.Receives, &to.matcher.Probes}
	// One look usually settles it, however many there are.
	if queues[0].Len()+queues[1].Len() > 1 {
		if h, ok := e.peek(to, transport.Envelope{Source: transport.AnySource, Tag: transport.AnyTag}); !ok || e.claim(to, h) {
			return ok
		}
	}
	for _, queue := range queues {
		for m := range queue.All {
			if h, ok := e.peek(to, m.Entry.Envelope); ok {
				return e.claim(to, h)
			}
		}
	}
	return false
}

// wildcards returns an envelope with MPI's own wildcards.
func (e *engine) wildcards(wanted transport.Envelope) (source, tag uintptr) {
	source, tag = uintptr(wanted.Source), uintptr(wanted.Tag)
	if wanted.Source == transport.AnySource {
		source = e.anySource
	}
	if wanted.Tag == transport.AnyTag {
		tag = e.anyTag
	}
	return source, tag
}

func (e *engine) peek(to *endpoint, wanted transport.Envelope) (h transport.Header, found bool) {
	source, tag := e.wildcards(wanted)
	r := &e.probed
	r.flag = 0
	e.failOn(e.Check(e.call(e.Iprobe, source, tag, to.comm, at(&r.flag), at(&r.status))))
	if r.flag == 0 {
		return h, false
	}
	h.Source, h.Tag, h.Bytes = e.types.Message(&r.status)
	return h, true
}

// claim gives a message that a probe has found to the first receive that accepts
// it, or else to the probes, and reports whether any wanted it.
func (e *engine) claim(to *endpoint, h transport.Header) bool {
	m := to.matcher.Receives.Accepting(h.Envelope)
	if m == nil {
		m = to.matcher.Probes.Accepting(h.Envelope)
	}
	if m == nil {
		return false
	}
	// One that accepts any tag is due the sender's oldest message.
	if m.Tag == transport.AnyTag {
		if oldest, ok := e.peek(to, transport.Envelope{Source: h.Source, Tag: transport.AnyTag}); ok && oldest.Tag != h.Tag {
			return e.claim(to, oldest)
		}
	}
	if to.matcher.Unpost(m); m.Mode == transport.Probe {
		m.Describe(&h)
		e.Signal(&m.Done)
		return true
	}
	a := newArrival(to, &h)
	a.Body.payload, to.claimed = payloadKey{h.Source, h.Tag}, true
	e.pair(a, m)
	return true
}

// probeInBackground makes progress on another goroutine until stop is called.
func (e *engine) probeInBackground() (stop func()) {
	var stopped atomic.Bool
	done := make(chan struct{})
	go func() {
		defer close(done)
		for start := now(); !stopped.Load() && e.probers.Load() != 0; e.Yield() {
			if !e.Progress() && now()-start > spinFor {
				sleep(shortSleep)
			}
		}
	}()
	return func() {
		stopped.Store(true)
		<-done
	}
}
