package collective

import (
	"cmp"

	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/transport"
)

// stageOrDefer stages the buffers, unless the call can go on without waiting for their device.
func (p *Part) stageOrDefer(nonblocking bool) (err error) {
	send, recv := &p.SendBuffer, &p.RecvBuffer
	if p.member.size == 1 && send.User.Device != nil {
		if p.enqueued, err = p.enqueueAlone(); p.enqueued || err != nil {
			return err
		}
	}
	if p.unstaged = nonblocking && (send.Busy() || recv.Busy()); p.unstaged {
		return cmp.Or(send.Mark(), recv.Mark())
	}
	return p.stage(!nonblocking)
}

// enqueueAlone queues the one copy that a collective of one rank comes to, and reports whether it could.
func (p *Part) enqueueAlone() (bool, error) {
	src, dst := &p.SendBuffer.User, &p.SendBuffer.User
	if p.RecvBuffer.Used {
		dst = &p.RecvBuffer.User
	}
	if p.neighbors != nil || p.Varying || p.Kind == transport.Exscan || p.Terms.Plan != nil && !p.isSettled() ||
		dst.Device == nil || dst.Len != src.Len || dst.Lazy() != nil || src.Lazy() != nil {
		return false, nil
	}
	return mem.Enqueue(dst, src)
}

// stage waits for the device work on the buffers, and gives the transport its memory. waits says that
// the caller does not return before the call is over.
func (p *Part) stage(waits bool) error {
	send, recv := &p.SendBuffer, &p.RecvBuffer
	if send.Busy() || recv.Busy() {
		if err := cmp.Or(send.Await(), recv.Await()); err != nil {
			return err
		}
	}
	if send.Used {
		if err := p.stageSend(waits); err != nil {
			return err
		}
	}
	if recv.Used && !p.counts.learns {
		return p.stageRecv(p.InPlace)
	}
	return nil
}

// mayStage reports whether the transport might need a copy of a buffer.
func (p *Part) mayStage(b *buffer) bool { return p.Terms.Private || !b.User.Plain() }

// placement returns where the transport needs the elements of such a buffer.
func (p *Part) placement(b *buffer) transport.Placement {
	if p.Terms.Private || b.User.Size() <= inlineBytes {
		return transport.OnHost
	}
	if p.neighbors != nil {
		return b.PlaceBlocks(p.member.link, p.neighbors.toSelf)
	}
	return b.Place(p.member.link, transport.Use{Collective: &p.Collective})
}

// packsPieces reports whether the transport can pack the send buffer as it goes, with no copy in between.
func (p *Part) packsPieces() bool {
	send, recv := &p.SendBuffer, &p.RecvBuffer
	if !p.member.packsPieces || p.Terms.Private || p.neighbors != nil || p.InPlace || p.callsUserFunction() || send.User.Size() <= inlineBytes {
		return false
	}
	// A receive buffer that has yet to size itself may turn out to be anywhere.
	return !recv.Deferred() && send.User.PacksInPieces(&recv.User)
}

// stageSend gives the transport its send memory.
func (p *Part) stageSend(waits bool) error {
	b := &p.SendBuffer
	if p.mayStage(b) && (!waits || !p.packsPieces()) {
		if err := b.Stage(p.placement(b), true); err != nil {
			return err
		}
	}
	p.Send.Region = *b.Wire()
	switch {
	case p.Kind == transport.ReduceScatter:
		// The ranks agree on the blocks, but not on what lies after them.
		p.Send.Len = extent(&p.Send, p.member.size)
	case p.sameBuffer && p.Kind.Gathers() && !p.Kind.Scatters():
		p.Send.Region = p.Send.Sub(p.Recv.Span(p.member.rank))
	}
	return nil
}

// stageRecv gives the transport its receive memory, apart from the send memory.
// mayOverlap is false if the user's buffers are known to be apart.
func (p *Part) stageRecv(mayOverlap bool) error {
	b := &p.RecvBuffer
	if p.keepsOwn {
		p.Recv.Region = p.Sent(p.member.rank)
		return nil
	}
	if b.Deferred() {
		if err := b.Resize(extent(&p.Recv, p.recvBlocks())); err != nil {
			return err
		}
		mayOverlap = true
	}
	p.Recv.Region = b.User
	at := transport.AsIs
	if p.mayStage(b) {
		at = p.placement(b)
	}
	if at == transport.AsIs {
		if !mayOverlap || !mem.Overlap(&p.Send.Region, &b.User) || p.worksInPlace() {
			return nil
		}
		at = transport.OnHost
	}
	// The copy goes back whole, so it must hold whatever lies between the blocks.
	err := b.Stage(at, p.hasGaps() && !p.unstagesBlocks())
	p.Recv.Region = *b.Wire()
	return err
}

// worksInPlace reports whether the transport can work on two sides that overlap.
func (p *Part) worksInPlace() bool {
	if p.Kind == transport.Alltoall || p.Kind == transport.ReduceScatter || p.neighbors != nil {
		return false
	}
	sent, received := p.Sent(p.member.rank), p.Received(p.member.rank)
	return mem.Same(&sent, &received)
}
