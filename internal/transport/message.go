package transport

import (
	"strconv"

	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/mem/elem"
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

// A Message is one point-to-point operation. Its owner may reuse it once Done
// has happened.
type Message struct {
	Mode Mode
	// Peer and Tag may be wildcards in a receive or probe. They end up as
	// those of the message that matched.
	Peer, Tag int
	// Region has just its Elem set if there is a Sizer.
	Region mem.Region
	Sizer  Sizer
	// MayGiveUp says that the caller may want Region back at any moment.
	MayGiveUp bool
	// Polls marks a probe that only looks once, so canceling it is not giving up.
	Polls bool

	// Bytes is the length of the message that matched.
	Bytes int
	Err   error
	Done  job.Event

	// Entry and State belong to the transport while it has the message.
	Entry Entry[Message]
	State any
}

// A Header describes a message that has been sent.
type Header struct {
	Envelope
	// Elem is nil if the message comes without its type.
	Elem  *elem.Type
	Bytes int
}

// Describe records the message that a receive or probe has matched.
func (m *Message) Describe(h *Header) { m.Peer, m.Tag, m.Bytes = h.Source, h.Tag, h.Bytes }

// Accept records the message that a receive has matched, checks its type and length,
// and has any Sizer find the memory. It returns the number of elements. If they must
// be dropped, it sets Err and returns false.
func (m *Message) Accept(h *Header) (n int, ok bool) {
	m.Describe(h)
	want := m.Region.Elem
	n = want.Count(h.Bytes)
	switch {
	case h.Elem != nil && h.Elem.Hash != want.Hash && h.Bytes > 0:
		sent := h.Elem.Name
		if sent == want.Name {
			sent = "another " + sent
		}
		m.Err = job.Errorf(job.ErrMismatch, "rank %d sent %s with tag %d, but the buffer holds %s", h.Source, sent, h.Tag, want.Name)
	case n*want.Size != h.Bytes:
		m.Err = job.Errorf(job.ErrMismatch, "rank %d sent %d bytes with tag %d, which is not a whole number of %s", h.Source, h.Bytes, h.Tag, want.Name)
	case m.Sizer != nil:
		var region mem.Region
		if region, m.Err = m.Sizer.Size(n); m.Err == nil {
			m.Region = region
		}
	}
	if m.Err == nil && n > m.Region.Len {
		m.Err = m.Truncated(strconv.Itoa(n))
	}
	return n, m.Err == nil
}

// Truncated returns the error of a receive whose message has count elements.
func (m *Message) Truncated(count string) error {
	return job.Errorf(job.ErrTruncated, "rank %d sent %s %s with tag %d, but the buffer holds %d: enlarge it or add views.Resize()",
		m.Peer, count, m.Region.Elem.Name, m.Tag, m.Region.Len)
}

// FillsQuickly reports whether a receive can be filled with a mutex held: that
// runs none of the program's code, and waits for no device.
func (m *Message) FillsQuickly() bool { return m.Sizer == nil && m.Region.Device == nil }

// Fill accepts a message whose bytes are at hand, and copies them.
func (m *Message) Fill(h *Header, data []byte) {
	switch n, ok := m.Accept(h); {
	case !ok || n == 0:
	case m.Region.Device == nil:
		m.Region.Unpack(data)
	default:
		src := mem.Over(data, m.Region.Elem)
		m.Err = mem.Copy(&m.Region, &src, n)
	}
}
