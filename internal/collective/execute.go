package collective

import (
	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/transport"
)

// Execute moves the data, after [Part.Agree] has succeeded.
func (p *Part) Execute() error {
	switch {
	case p.enqueued:
		return nil
	case p.inline:
		return p.takeInline()
	}
	// The transport may wait too deep in its own calls to see the caller's line.
	if w := p.waiter; !w.Captured {
		w.Stack.Capture()
		w.Captured = true
	}
	return p.move(&p.Collective)
}

// move runs c among the ranks that the call is among.
func (p *Part) move(c *transport.Collective) error {
	if p.neighbors != nil {
		return p.neighbors.exchange(p.waiter, c)
	}
	return p.member.link.Collective(p.waiter, c)
}

func (p *Part) setInternal(kind transport.Kind, send, recv mem.Region, count int) {
	p.internal = transport.Collective{
		Kind: kind, Root: p.Root, Nonblocking: p.Nonblocking,
		Send: transport.Side{Region: send, Count: count}, Recv: transport.Side{Region: recv, Count: count},
	}
}

// runInternal runs a collective that the user did not call, with blocks of count elements.
func (p *Part) runInternal(kind transport.Kind, send, recv mem.Region, count int) error {
	p.setInternal(kind, send, recv, count)
	err := p.member.link.Collective(p.waiter, &p.internal)
	if err == nil {
		p.internal = transport.Collective{}
	}
	return err
}

// Finish brings what a successful call received to the user's container, and
// returns the number of elements.
func (p *Part) Finish() (int, error) {
	if p.Kind.Scatters() && p.SendBuffer.Used {
		p.SendBuffer.showBlocks(&p.Send, p.sendBlocks())
	}
	if !p.RecvBuffer.Used || p.keepsOwn {
		return 0, nil
	}
	if p.Kind == transport.Exscan && p.member.rank == 0 {
		if err := p.receiveIdentity(); err != nil {
			return 0, err
		}
	}
	if p.late.Loan != nil {
		if err := p.deliverLate(); err != nil {
			return 0, err
		}
	}
	if p.Kind.Gathers() {
		p.RecvBuffer.showBlocks(&p.Recv, p.recvBlocks())
	}
	n := extent(&p.Recv, p.recvBlocks())
	if !p.unstagesBlocks() {
		return n, p.RecvBuffer.Commit(n)
	}
	for i := range p.recvBlocks() {
		if p.arrives(i) {
			if err := p.RecvBuffer.Unstage(p.Recv.Span(i)); err != nil {
				return 0, err
			}
		}
	}
	return n, p.RecvBuffer.Announce(n)
}

// receiveIdentity gives the first rank of an Exscan its result.
func (p *Part) receiveIdentity() error {
	if p.Recv.Plain() {
		p.Op.Identity(p.Recv.Ptr, p.count)
		return nil
	}
	identity := mem.Scratch(p.Terms.Elem, p.count)
	defer identity.Return()
	p.Op.Identity(identity.Ptr, p.count)
	return mem.Copy(&p.Recv.Region, &identity, p.count)
}

// hasGaps reports whether the receive buffer may have elements that no rank sends.
func (p *Part) hasGaps() bool {
	return p.RecvBuffer.Partition().Displs != nil || p.neighbors != nil && p.neighbors.hasNullSource
}

// unstagesBlocks reports whether a receive buffer with gaps is filled a block at a time. A lazy
// one must be, since packing and unpacking a gap could change it.
func (p *Part) unstagesBlocks() bool { return p.RecvBuffer.User.Lazy() != nil && p.hasGaps() }

// arrives reports whether some rank sends the i-th block of the receive buffer.
func (p *Part) arrives(i int) bool {
	return p.neighbors == nil || p.neighbors.In[i].Rank != transport.Nobody
}

// showBlocks tells a container where each rank's block lay, as views.AutoDispls asks.
func (b *buffer) showBlocks(s *transport.Side, ranks int) {
	switch {
	case !b.Observes():
	case s.Counts != nil:
		b.Observe(s)
	default:
		b.layout.setEven(s.Count, ranks)
		b.Observe(&transport.Side{Counts: b.layout.counts, Displs: b.layout.displs})
	}
}

// deliverLate sizes the container of a private call, and copies the blocks in.
func (p *Part) deliverLate() error {
	late := p.Recv
	p.Terms.Private = false
	err := p.stageRecv(true)
	for i := 0; err == nil && i < p.recvBlocks(); i++ {
		if dst, src := p.Recv.Block(i), late.Block(i); p.arrives(i) {
			err = mem.Copy(&dst, &src, src.Len)
		}
	}
	return job.Argument(err)
}
