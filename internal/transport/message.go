package transport

import (
	"fmt"

	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/mem/elem"
	"github.com/mpipe-go/mpipe/internal/parallel/publish"
)

// A Mode is what a Message does.
type Mode uint8

// The modes.
const (
	Standard Mode = iota
	Synchronous
	Receive
	Probe
)

// A Sizer supplies the memory of a receive once its length is known.
type Sizer interface {
	Size(n int) (mem.Region, error)
}

// A Message is one point-to-point operation. Its owner reuses it after Test
// has reported it over.
type Message struct {
	Mode Mode
	// Peer and Tag may be wildcards in a receive or probe. They end up as
	// those of the message that matched.
	Peer, Tag int
	// Region has just its Elem set if there is a Sizer.
	Region mem.Region
	Sizer  Sizer

	// Bytes is the length of the message that matched.
	Bytes int
	Err   error
	Done  publish.Flag

	// Next and Native belong to the transport, and Native outlives reuse.
	Next   *Message
	Native any
}

// Matches reports whether a receive or probe accepts an envelope.
func (m *Message) Matches(source, tag int) bool {
	return (m.Peer == source || m.Peer == AnySource) && (m.Tag == tag || m.Tag == AnyTag)
}

// Accept records the envelope that a receive matched, and sizes the region.
// sent is nil if the sender's type is not known. It returns the number of
// elements, and false after setting Err if they must be dropped.
func (m *Message) Accept(source, tag, bytes int, sent *elem.Type) (n int, ok bool) {
	m.Peer, m.Tag, m.Bytes = source, tag, bytes
	want := m.Region.Elem
	n = want.Count(bytes)
	switch {
	case sent != nil && sent != want && bytes > 0:
		m.Err = job.Errorf(job.ErrMismatch, "rank %d sent %s with tag %d, but the buffer holds %s", source, sent.Name, tag, want.Name)
	case n*want.Size != bytes:
		m.Err = job.Errorf(job.ErrMismatch, "rank %d sent %d bytes with tag %d, which is not a whole number of %s", source, bytes, tag, want.Name)
	case m.Sizer != nil:
		var region mem.Region
		if region, m.Err = m.Sizer.Size(n); m.Err == nil {
			m.Region = region
		}
	}
	if m.Err == nil && n > m.Region.Len {
		m.Truncated(fmt.Sprint(n))
	}
	return n, m.Err == nil
}

// Truncated fails a receive whose message had count elements.
func (m *Message) Truncated(count string) {
	m.Err = job.Errorf(job.ErrTruncated, "rank %d sent %s %s with tag %d, but the buffer holds %d: enlarge it or add views.Resize()",
		m.Peer, count, m.Region.Elem.Name, m.Tag, m.Region.Len)
}

// A Queue is messages in the order of their posting.
type Queue struct{ Head, tail *Message }

// Push adds m at the end.
func (q *Queue) Push(m *Message) {
	m.Next = nil
	if q.Head == nil {
		q.Head = m
	} else {
		q.tail.Next = m
	}
	q.tail = m
}

// Remove takes m out, and reports whether it was there.
func (q *Queue) Remove(m *Message) bool {
	var before *Message
	for at := &q.Head; *at != nil; before, at = *at, &(*at).Next {
		if *at == m {
			if *at = m.Next; q.tail == m {
				q.tail = before
			}
			return true
		}
	}
	return false
}

// Receiver returns the first receive, probes aside, that accepts an envelope.
func (q *Queue) Receiver(source, tag int) *Message {
	for m := q.Head; m != nil; m = m.Next {
		if m.Mode == Receive && m.Matches(source, tag) {
			return m
		}
	}
	return nil
}

// All yields the messages in order.
func (q *Queue) All(yield func(*Message) bool) {
	for m := q.Head; m != nil && yield(m); m = m.Next {
	}
}
