package comm

import (
	"fmt"
	"math"
	"slices"

	"github.com/mpipe-go/mpipe/internal/bind"
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/transport"
)

var errOverlap = badArgument("the send and receive buffers overlap: to work in place, pass the same buffer for both")

// prepare checks this rank's arguments and readies its buffers. What it finds
// wrong is left in k.bad, for the agreement to tell the others.
func (k *collective) prepare() {
	k.count = -1
	if k.bad == nil && k.Kind != transport.Barrier && !k.prepareSimple() {
		if err := k.prepareBuffers(); err != nil {
			k.bad = argument(err)
		}
	}
}

// prepareSimple takes the commonest case: slices that fit and lie apart. For
// anything else, mistakes too, it does nothing and reports false.
func (k *collective) prepareSimple() bool {
	send, recv := &k.send.User, &k.recv.User
	if k.Varying || k.private || !k.send.Simple() || !k.recv.Simple() || k.Kind.Reduces() && k.Op == nil {
		return false
	}
	t, count := recv.Elem, recv.Len // a rank that only receives has one block
	if k.sends {
		if t, count = send.Elem, send.Len; k.Kind.Deals() {
			if count /= k.comm.size; count*k.comm.size != send.Len {
				return false
			}
		}
		if k.receives && (recv.Elem != t || recv.Len != count*k.blocksIn() || mem.Overlap(send, recv)) {
			return false
		}
		k.Send.Ptr, k.Send.Len, k.Send.Count = send.Ptr, send.Len, count
	}
	if k.receives {
		k.Recv.Ptr, k.Recv.Len, k.Recv.Count = recv.Ptr, recv.Len, count
	}
	k.elem, k.Send.Elem, k.Recv.Elem, k.count = t, t, t, count
	return true
}

// blocksIn returns how many blocks a receiver has.
func (k *collective) blocksIn() int { return max(1, k.ranksIf(k.Kind.Collects())) }

func (k *collective) prepareBuffers() error {
	send, recv := &k.send, &k.recv
	if k.elem = recv.User.Elem; k.sends {
		k.elem = send.User.Elem
	}
	k.Send.Elem, k.Recv.Elem = k.elem, k.elem
	switch {
	case k.sends && send.Err != nil:
		return send.Err
	case k.receives && recv.Err != nil:
		return recv.Err
	case k.receives && recv.User.Elem != k.elem:
		return mismatch("it sends %s but receives %s", k.elem.Name, recv.User.Elem.Name)
	case k.Kind.Reduces() && k.Op == nil:
		return badArgument("the reduction is nil")
	case k.Kind.Reduces() && send.Retyped():
		return badArgument("a buffer that travels as another type cannot be reduced")
	}
	k.infers = recv.Deferred() && (!k.Varying || recv.Partition().Counts == nil) ||
		k.Varying && recv.Partition().Infer

	if k.private && k.infers {
		recv.Partition().Displs = slices.Clone(recv.Partition().Displs) // read after the caller may have gone
	}

	both := k.sends && k.receives
	overlap := both && !recv.Deferred() && mem.Overlap(&send.User, &recv.User)
	inPlace := overlap && mem.Same(&send.User, &recv.User)
	if err := k.measure(inPlace); err != nil {
		return err
	}
	if overlap && !inPlace && !k.ownBlockShared() {
		return errOverlap
	}
	if k.sends {
		if err := send.Stage(k.placement(send), true); err != nil {
			return err
		}
		k.Send.Region = *send.Wire()
		if last := k.comm.size - 1; k.Kind == transport.ReduceScatter && k.Send.Counts != nil {
			k.Send.Len = k.Send.Displs[last] + k.Send.Counts[last] // ranks agree on this much, and no more
		}
		if inPlace && k.Kind.Collects() && !k.Kind.Deals() {
			own := k.Recv
			own.Region = k.Send.Region
			k.Send.Region = own.Block(k.comm.rank)
		}
	}
	if k.receives && !k.infers {
		return k.stageRecv()
	}
	return nil
}

// measure works out the blocks of both sides, as far as this rank knows them.
func (k *collective) measure(inPlace bool) error {
	gathersInPlace := inPlace && k.Kind.Collects() && !k.Kind.Deals()
	k.keepsOwn = inPlace && k.Kind == transport.Scatter
	if k.sends {
		if err := k.measureSide(&k.Send, &k.send, k.Kind.Deals(), k.ints[0:2]); err != nil {
			return fmt.Errorf("the send buffer %w", err)
		}
	}
	if k.receives {
		if err := k.measureSide(&k.Recv, &k.recv, k.Kind.Collects(), k.ints[2:4]); err != nil {
			return fmt.Errorf("the receive buffer %w", err)
		}
	}
	rank := k.comm.rank
	switch {
	case gathersInPlace && k.infers:
		return badArgument("in place, the counts cannot be inferred: give them with views.Counts")
	case gathersInPlace:
		k.Send.Count = blockLen(&k.Recv, rank)
	case k.keepsOwn, inPlace && k.Kind == transport.ReduceScatter:
		k.Recv.Count = blockLen(&k.Send, rank)
	}
	if k.Varying {
		return nil
	}
	if k.count = k.Recv.Count; k.sends {
		k.count = blockLen(&k.Send, rank)
	}
	if k.Send.Counts != nil {
		k.detail = fmt.Sprint("counts ", k.Send.Counts)
	}
	if k.sends && k.receives && !k.infers && k.Recv.Count != k.count {
		return mismatch("it sends blocks of %d %s, but its receive buffer has blocks of %d", k.count, k.elem.Name, k.Recv.Count)
	}
	return nil
}

func blockLen(s *transport.Side, rank int) int {
	if s.Counts != nil {
		return s.Counts[rank]
	}
	return s.Count
}

// measureSide divides one buffer. Count is −1 if it is yet to be learned.
func (k *collective) measureSide(s *transport.Side, b *bind.Buffer, blocked bool, ints [][]int) error {
	size, unsized := k.comm.size, b == &k.recv && b.Deferred()
	if s.Count = b.User.Len; unsized {
		s.Count = -1
	}
	if !blocked {
		return nil
	}
	p := b.Partition()
	switch uneven := k.Kind == transport.ReduceScatter && p.Counts != nil; {
	case uneven && p.Displs != nil:
		return badArgument("has displacements, but its blocks must follow one another")
	case !k.Varying && !uneven && (p.Counts != nil || p.Displs != nil || p.Infer):
		return badArgument("has counts of its own for each rank: call %sv", k.form.name)
	case !k.Varying && !uneven && !unsized:
		if s.Count /= size; s.Count*size != b.User.Len {
			return badArgument("has %d elements, which do not divide among %d ranks", b.User.Len, size)
		}
	case !k.Varying && !uneven, b == &k.recv && k.infers:
	case p.Counts == nil:
		return badArgument("has no counts: add views.Counts or, to a receive buffer, views.AutoCounts or views.Resize")
	default:
		room := b.User.Len
		if unsized {
			room = math.MaxInt / k.elem.Size
		}
		return divide(s, p.Counts, p.Displs, size, room, b == &k.recv, ints)
	}
	return nil
}

// ownBlockShared reports whether one buffer is exactly this rank's block of
// the other, or may turn out to be, which is in place too.
func (k *collective) ownBlockShared() bool {
	whole, part := k.Recv, &k.send.User
	whole.Region = k.recv.User
	if k.Kind == transport.Scatter || k.Kind == transport.ReduceScatter {
		whole, part = k.Send, &k.recv.User
		whole.Region = k.send.User
	} else if k.Kind.Deals() || !k.Kind.Collects() {
		return false
	}
	if k.infers || whole.Shape != nil {
		return k.infers
	}
	own := whole.Block(k.comm.rank)
	return mem.Same(&own, part)
}

func (k *collective) placement(b *bind.Buffer) transport.Placement {
	if k.private || !b.User.Plain() && b.User.Size() <= rideBytes {
		return transport.OnHost
	}
	return b.Place(k.comm.link, transport.Use{Collective: &k.Collective})
}

// extent returns how many elements of the receive buffer the blocks span.
func (k *collective) extent() int {
	r := &k.Recv
	if r.Counts == nil {
		return r.Count * k.blocksIn()
	}
	end := 0
	for i, n := range r.Counts {
		if n > 0 {
			end = max(end, r.Displs[i]+n)
		}
	}
	return end
}

// sizeRecv readies a receive buffer once the counts that it waited for are known.
func (k *collective) sizeRecv() {
	if !k.infers || !k.receives || k.bad != nil {
		return
	}
	if !k.Varying {
		k.Recv.Count = k.count
	}
	if k.private {
		// The caller may have gone, so the container is left to deliverLate.
		k.late = mem.Scratch(k.elem, k.extent())
		k.Recv.Region = k.late
		return
	}
	k.bad = argument(k.stageRecv())
}

// deliverLate sizes the container of a private call, and copies the blocks in.
func (k *collective) deliverLate() error {
	landed := k.Recv
	k.private = false
	err := k.stageRecv()
	for i := 0; err == nil && i < k.blocksIn(); i++ {
		dst, src := k.Recv.Block(i), landed.Block(i)
		err = mem.Copy(&dst, &src, src.Len)
	}
	return argument(err)
}

// stageRecv gives the transport its receive memory, apart from the send memory.
func (k *collective) stageRecv() error {
	b := &k.recv
	if k.keepsOwn {
		k.Recv.Region = k.Sent(k.comm.rank)
		return nil
	}
	if b.Deferred() {
		if err := b.Resize(k.extent()); err != nil {
			return err
		}
	}
	at := k.placement(b)
	if k.Recv.Region = b.User; at == transport.AsIs && k.sends && mem.Overlap(&k.Send.Region, &b.User) && !k.sharesOnlyOwnBlock() {
		at = transport.OnHost
	}
	// The copy goes back whole, so it must hold whatever lies between the blocks.
	err := b.Stage(at, at != transport.AsIs && b.Partition().Displs != nil)
	k.Recv.Region = *b.Wire()
	return err
}

// sharesOnlyOwnBlock reports whether the transport can work on both sides in place.
func (k *collective) sharesOnlyOwnBlock() bool {
	if k.Kind == transport.Alltoall || k.Kind == transport.ReduceScatter {
		return false
	}
	sent, received := k.Sent(k.comm.rank), k.Received(k.comm.rank)
	return mem.Same(&sent, &received)
}
