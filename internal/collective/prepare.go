package collective

import (
	"fmt"
	"math"

	"github.com/mpipe-go/mpipe/internal/bind"
	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/transport"
)

// ErrOverlap is the error for two buffers that share some, but not all, of their memory.
var ErrOverlap = badArgument("the send and receive buffers overlap: to work in place, pass the same buffer for both")

// Prepare checks this rank's arguments and readies its buffers. It keeps any
// error for [Part.Agree], since the other ranks must hear of it too. If the caller
// will not wait for the call, neither does Prepare wait for a device.
func (p *Part) Prepare(nonblocking bool) {
	p.count, p.counts.blamed = unknown, noRank
	if p.Terms.Bad == nil && p.Kind != transport.Barrier {
		err := p.prepare()
		if err == nil && p.Terms.Plan != nil {
			err = p.checkPlan(p.Terms.Plan)
		}
		if err == nil {
			err = p.stageOrDefer(nonblocking)
		}
		if err != nil {
			p.Terms.Bad = job.Argument(err)
		}
	}
}

func (p *Part) prepare() error {
	send, recv := &p.SendBuffer, &p.RecvBuffer
	if err := p.checkElements(); err != nil {
		return err
	}
	if recv.Deferred() || p.Varying {
		p.counts.prepare(recv, p.Varying, p.capacity(recv))
	}
	overlap := send.Used && recv.Used && !recv.Deferred() && mem.Overlap(&send.User, &recv.User)
	inPlace := overlap && mem.Same(&send.User, &recv.User)
	if inPlace && p.neighbors != nil && !p.Kind.Scatters() {
		return badArgument("%s cannot work in place, since a rank need not be its own neighbour", p.form.name)
	}
	if send.IgnoresPartition() || recv.IgnoresPartition() {
		if err := p.checkIgnoredPartitions(inPlace); err != nil {
			return err
		}
	}
	if err := p.measure(inPlace); err != nil {
		return err
	}
	if overlap && !inPlace && !p.oneIsOwnBlock() {
		return ErrOverlap
	}
	p.InPlace, p.sameBuffer = overlap, inPlace
	return nil
}

// checkElements finds the element type, and checks that it suits the call.
func (p *Part) checkElements() error {
	send, recv := &p.SendBuffer, &p.RecvBuffer
	t := recv.User.Elem
	if send.Used {
		t = send.User.Elem
	}
	p.Terms.Elem, p.Send.Elem, p.Recv.Elem = t, t, t
	switch {
	case send.Used && send.Err != nil:
		return send.Err
	case recv.Used && recv.Err != nil:
		return recv.Err
	case recv.Used && recv.User.Elem != t:
		return mismatch("it sends %s but receives %s", t.Name, recv.User.Elem.Name)
	case p.Kind.Reduces() && p.Op == nil:
		return badArgument("the reduction is nil")
	case p.Kind.Reduces() && send.Retyped():
		return badArgument("a buffer that travels as another type cannot be reduced")
	}
	return nil
}

// checkIgnoredPartitions refuses counts and displacements on a side that has one block.
func (p *Part) checkIgnoredPartitions(inPlace bool) error {
	send, recv := &p.SendBuffer, &p.RecvBuffer
	// In place, one pipe is both buffers, and its partition is for the other side.
	// The ranks that lack that side cannot tell whether the call is in place.
	takesCounts := p.Varying || p.Kind == transport.ReduceScatter
	if takesCounts && (inPlace || !send.Used || !recv.Used || send.User.Len+recv.User.Len == 0) {
		return nil
	}
	for _, b := range []*buffer{send, recv} {
		if b.Used && b.IgnoresPartition() {
			return badArgument("%s %s", p.nameOf(b), bind.IgnoredPartition)
		}
	}
	return nil
}

func (p *Part) nameOf(b *buffer) string {
	if b == &p.SendBuffer {
		return "the send buffer"
	}
	return "the receive buffer"
}

// capacity returns how many elements a buffer can hold.
func (p *Part) capacity(b *buffer) int {
	if b == &p.RecvBuffer && b.Deferred() {
		return math.MaxInt / max(1, p.Terms.Elem.Size)
	}
	return b.User.Len
}

// measure works out the blocks of both sides, as far as this rank knows them.
func (p *Part) measure(inPlace bool) error {
	send, recv, rank := &p.SendBuffer, &p.RecvBuffer, p.member.rank
	if send.Used {
		if p.Send.Count = send.User.Len; p.Kind.Scatters() {
			if err := p.divide(&p.Send, send); err != nil {
				return fmt.Errorf("%s %w", p.nameOf(send), err)
			}
		}
	}
	if recv.Used {
		if p.Recv.Count = recv.User.Len; recv.Deferred() {
			p.Recv.Count = unknown
		}
		if p.Kind.Gathers() {
			if err := p.divide(&p.Recv, recv); err != nil {
				return fmt.Errorf("%s %w", p.nameOf(recv), err)
			}
		}
	}
	// In place, the side with one block is the rank's own block of the other side.
	switch {
	case !inPlace || p.Kind.Scatters() == p.Kind.Gathers():
	case p.Kind.Scatters():
		p.Recv.Count, p.keepsOwn = p.Send.BlockLen(rank), !p.Kind.Reduces()
	case p.counts.learns:
		return badArgument("in place, the counts cannot be inferred: give them with views.Counts")
	default:
		p.Send.Count = p.Recv.BlockLen(rank)
	}
	if p.Varying {
		return nil
	}
	if p.count = p.Recv.Count; send.Used && p.sendBlocks() > 0 {
		p.count = p.Send.BlockLen(rank)
	}
	if p.recvBlocks() == 0 && !p.counts.learns {
		p.Recv.Count = p.count
	}
	if p.Send.Counts != nil {
		p.Terms.Detail = fmt.Sprint("counts ", p.Send.Counts)
	}
	if recv.Used && !p.counts.learns && p.Recv.Count != p.count {
		return mismatch("it sends blocks of %d %s, but its receive buffer has blocks of %d", p.count, p.Terms.Elem.Name, p.Recv.Count)
	}
	return nil
}

// divide gives s a block for each rank. s.Count starts as the length of the buffer.
func (p *Part) divide(s *transport.Side, b *buffer) (err error) {
	size, given, receives := p.sendBlocks(), b.Partition(), b == &p.RecvBuffer
	if receives {
		size = p.recvBlocks()
	}
	switch uneven := given.Counts != nil || given.Displs != nil || given.Infer; {
	case !uneven && !p.Varying && size == 0:
		if s.Count = unknown; b.User.Len > 0 && (!receives || !b.Deferred()) {
			return badArgument("has %d elements, but the rank has no neighbours on that side", b.User.Len)
		}
		return nil
	case !uneven && !p.Varying:
		if s.Count != unknown {
			if s.Count /= size; s.Count*size != b.User.Len {
				return badArgument("has %d elements, which do not divide among %d ranks", b.User.Len, size)
			}
		}
		return nil
	case p.Kind == transport.ReduceScatter && given.Displs != nil:
		return badArgument("has displacements, but the blocks of %s follow one another: leave out views.Displs", p.form.name)
	case p.Kind != transport.ReduceScatter && !p.Varying:
		return badArgument("has counts of its own for each rank: call %sv", p.form.name)
	case receives && p.counts.learns:
		return nil
	case given.Counts == nil:
		return badArgument("has no counts: add views.Counts or, to a receive buffer, views.AutoCounts or views.Resize")
	case receives:
		err = b.layout.setDisjoint(given.Counts, given.Displs, size, p.capacity(b))
	default:
		err = b.layout.set(given.Counts, given.Displs, size, p.capacity(b))
	}
	if err == nil {
		b.layout.describe(s)
	}
	return err
}

// oneIsOwnBlock reports whether one buffer is exactly this rank's block of the
// other, or may turn out to be. That is in place too.
func (p *Part) oneIsOwnBlock() bool {
	if p.Kind.Scatters() == p.Kind.Gathers() || p.neighbors != nil {
		return false
	}
	whole, block := p.Recv, &p.SendBuffer.User
	whole.Region = p.RecvBuffer.User
	if p.Kind.Scatters() {
		whole, block = p.Send, &p.RecvBuffer.User
		whole.Region = p.SendBuffer.User
	}
	if p.counts.learns || whole.Shape != nil {
		return p.counts.learns
	}
	own := whole.Block(p.member.rank)
	return mem.Same(&own, block)
}
