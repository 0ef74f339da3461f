package collective

import (
	"cmp"
	"slices"

	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/transport"
)

// An Edge is a rank's end of a connection. Its Number is the same at both ends, and tells
// it from the other edges between the same two ranks.
type Edge struct{ Rank, Number int }

// Neighbors is a rank's part of a topology. A neighbourhood collective sends a message along
// each edge, since MPI libraries disagree on how edges pair up on a short periodic axis.
type Neighbors struct {
	In, Out []Edge
	// link returns the one for the messages. Its first call is collective.
	link                  func(*job.Waiter) (transport.Link, error)
	hasNullSource, toSelf bool

	// These are for the collective that is running.
	messages []transport.Message
	started  []started
}

type started struct {
	*transport.Message
	peer int
}

// NewNeighbors returns the neighbours of a rank.
func NewNeighbors(rank int, in, out []Edge, link func(*job.Waiter) (transport.Link, error)) *Neighbors {
	has := func(rank int) bool { return slices.ContainsFunc(in, func(e Edge) bool { return e.Rank == rank }) }
	return &Neighbors{In: in, Out: out, link: link, hasNullSource: has(transport.Nobody), toSelf: has(rank)}
}

// NewNeighborForms is [NewForms] for a neighbourhood collective.
func NewNeighborForms(name string, kind transport.Kind, varying bool) (blocking, nonblocking *Form) {
	blocking, nonblocking = NewForms(name, kind, varying)
	blocking.amongNeighbors, nonblocking.amongNeighbors = true, true
	return blocking, nonblocking
}

// exchange runs an Allgather or an Alltoall along the edges.
func (n *Neighbors) exchange(w *job.Waiter, c *transport.Collective) error {
	link, err := n.link(w)
	if err != nil {
		return err
	}
	if n.messages == nil {
		n.messages = make([]transport.Message, len(n.In)+len(n.Out))
	}
	n.started = n.started[:0]
	for i, e := range n.In {
		n.start(link, &n.messages[i], transport.Receive, e, c.Received(i))
	}
	for i, e := range n.Out {
		n.start(link, &n.messages[len(n.In)+i], transport.Standard, e, c.Sent(i))
	}
	defer func() { w.Peer = transport.Nobody }()
	for _, m := range n.started {
		w.Peer = m.peer
		m.Done.Notify(w)
		// Only the end of the rank cuts this wait short, and then no message is used again.
		if err := link.Info().Process.Wait(w, m.Done.Happened); err != nil {
			return err
		}
	}
	for i := range n.messages {
		m := &n.messages[i]
		err, m.Region, m.Err = cmp.Or(err, m.Err), mem.Region{}, nil
	}
	return err
}

func (n *Neighbors) start(link transport.Link, m *transport.Message, mode transport.Mode, e Edge, block mem.Region) {
	if e.Rank == transport.Nobody {
		return
	}
	m.Mode, m.Peer, m.Tag, m.Bytes, m.Region = mode, e.Rank, 1+e.Number, 0, block
	if m.Done.Reset(); !link.Start(m) {
		n.started = append(n.started, started{m, e.Rank})
	}
}

// balanceAmongNeighbors is [Part.balance] over the edges.
func (p *Part) balanceAmongNeighbors() int64 {
	var sum uint64
	for i, e := range p.neighbors.Out {
		if e.Rank != transport.Nobody {
			sum += mix(blockHash(p.member.rank, e.Rank, p.Send.BlockLen(p.Kind.SentIndex(i))) + uint64(e.Number))
		}
	}
	for i, e := range p.neighbors.In {
		if e.Rank != transport.Nobody && !p.counts.learns {
			sum -= mix(blockHash(e.Rank, p.member.rank, p.Recv.BlockLen(i)) + uint64(e.Number))
		}
	}
	return int64(sum)
}

// Inline, the block for each edge follows a word of four 16-bit numbers: the sender, the receiver, the
// edge's number, and the block's length in bytes.
const edgeHeader, edgeFieldBits = 8, 16

func edgeKey(from, to, number int) uint64 {
	return (uint64(from)<<edgeFieldBits|uint64(to))<<edgeFieldBits | uint64(number)
}

// edgeBytes returns how much of a record this rank's blocks need, or more than it holds.
func (p *Part) edgeBytes() (size int) {
	for i, e := range p.neighbors.Out {
		if max(p.member.size, e.Number)>>edgeFieldBits != 0 {
			return inlineBytes + 1
		}
		size += edgeHeader + p.Send.BlockLen(p.Kind.SentIndex(i))*p.Terms.Elem.Size
	}
	return size
}

func (p *Part) appendEdges() {
	r := &p.agreement
	for i, e := range p.neighbors.Out {
		if e.Rank != transport.Nobody {
			block := p.Send.BlockBytes(p.Kind.SentIndex(i))
			r.bytes = append(le.AppendUint64(r.bytes, edgeKey(p.member.rank, e.Rank, e.Number)<<edgeFieldBits|uint64(len(block))), block...)
		}
	}
}

// edgeBlock finds what comes along an edge in the merged record.
func (p *Part) edgeBlock(e Edge) (block []byte) {
	key := edgeKey(e.Rank, p.member.rank, e.Number)
	for data := p.agreement.data(); e.Rank != transport.Nobody && len(data) > 0; data = data[edgeHeader+len(block):] {
		word := le.Uint64(data)
		if block = data[edgeHeader:][:uint16(word)]; word>>edgeFieldBits == key {
			return block
		}
	}
	return nil
}
