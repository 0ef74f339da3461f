package exchange

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/internal/bind"
	"github.com/mpipe-go/mpipe/internal/bridge/view"
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/transport"
	"github.com/mpipe-go/mpipe/pipe"
)

// Packed is a round that packs one pipe, sends each peer a block of it, and unpacks all that
// arrives into another. On a device that is one launch and about one copy each way, whatever the
// peers. Those are queued like the program's own kernels, so only the messages wait for them.
type Packed[T any, B device.Backend] struct {
	q       *device.Queue[B]
	tag     comm.Tag[T]
	out, in *packedSide[T]
	// requests holds values, since keeping the pointers would allocate.
	requests []comm.Request
}

// A Side is a pipe whose consecutive blocks are for some peers, or from them. No peer has two.
type Side[T any] struct {
	Pipe   pipe.SendRecvBuffer[T]
	Blocks []Block
}

// A Block is the elements of one message.
type Block struct{ Peer, Count int }

// NewPacked returns a round between two pipes over views of a queue. Each is lazy, or else contiguous.
// The tag must differ between rounds that ranks could mix up.
func NewPacked[T any, B device.Backend](q *device.Queue[B], tag comm.Tag[T], send, recv Side[T]) *Packed[T, B] {
	p := &Packed[T, B]{q: q, tag: tag, out: &packedSide[T]{Side: send}, in: &packedSide[T]{Side: recv}}
	for _, s := range []*packedSide[T]{p.out, p.in} {
		s.DefersWait = true
		runtime.AddCleanup(p, func(s *packedSide[T]) { go s.close() }, s)
	}
	return p
}

// A packedSide is a Side, and the memory through which it passes. That is laid out in its first round.
type packedSide[T any] struct {
	Side[T]
	bind.Buffer
	// packed has the elements in order, where the pipe's view is. It is that view unless the pipe is lazy.
	packed mem.Region
	// pinned is a copy of packed on the host, or is empty if the transport takes device memory.
	pinned mem.Region
	// The block that the rank has for itself is ownCount elements from index own. It is no message.
	own, ownCount int
	messages      []packedMessage[T]
}

// A packedMessage is a block of a side. It implements [bind.Follower].
type packedMessage[T any] struct {
	message[T]
	peer    int
	follows mem.Device
}

func (m *packedMessage[T]) Follows() mem.Device { return m.follows }

// layOut gives a side that has been bound its memory, unless it has that.
func (p *Packed[T, B]) layOut(r *Runner, s *packedSide[T]) error {
	if s.Err != nil {
		return fmt.Errorf("%w: %w", comm.ErrArgument, s.Err)
	}
	if s.packed.Elem != nil || s.User.Len == 0 {
		return nil
	}
	packed := s.User.Sub(0, s.User.Len)
	if s.User.Lazy() != nil {
		v, err := device.NewView[T](p.q, packed.Len)
		if err != nil {
			return err
		}
		packed = view.Region(v)
	}
	wire, follows := packed, mem.Device(nil)
	if mean := packed.Sub(0, packed.Len/len(s.Blocks)); packed.Device != nil && r.link.Place(&mean, transport.Use{}) == transport.OnHost {
		pinned, err := mem.ScratchFor(&packed, false)
		if err != nil {
			return err
		}
		s.pinned, wire, follows = pinned, pinned, packed.Device
	}
	s.packed = packed
	first := 0
	for _, b := range s.Blocks {
		if b.Peer == r.comm.Rank() {
			s.own, s.ownCount = first, b.Count
		} else {
			s.messages = append(s.messages, packedMessage[T]{message[T](wire.Sub(first, b.Count)), b.Peer, follows})
		}
		first += b.Count
	}
	return nil
}

// copyMessages copies all but the rank's own block between packed and pinned, if there is that.
func (s *packedSide[T]) copyMessages(dst, src *mem.Region) error {
	for _, run := range [...][2]int{{0, s.own}, {s.own + s.ownCount, s.pinned.Len}} {
		if n := run[1] - run[0]; n > 0 && s.pinned.Len > 0 {
			to, from := dst.Sub(run[0], n), src.Sub(run[0], n)
			if err := mem.CopyInOrder(&to, &from); err != nil {
				return err
			}
		}
	}
	return nil
}

// awaitQueue waits for the work that is queued on the packed elements.
func (s *packedSide[T]) awaitQueue() error {
	if s.packed.Device == nil {
		return nil
	}
	err := s.packed.Device.Hold()
	if err == nil {
		s.packed.Device.Release()
	}
	return err
}

// close lets go of a side once the queue no longer uses its pinned memory, nor its pipe's lists.
func (s *packedSide[T]) close() {
	// If this fails, the queue's work is over all the same: freeing and closing wait for it.
	_ = s.awaitQueue()
	s.pinned.Return()
	runtime.KeepAlive(s.Pipe)
}

func (p *Packed[T, B]) start(r *Runner, waits bool) error {
	bind.Recv(&p.in.Buffer, p.in.Pipe, bind.OneBlock)
	bind.Send(&p.out.Buffer, p.out.Pipe, bind.OneBlock)
	err := cmp.Or(p.layOut(r, p.in), p.layOut(r, p.out))
	if err == nil {
		err = p.pack()
	}
	// Waiting here spares each message a deferred start.
	if err == nil && waits {
		err = cmp.Or(p.out.awaitQueue(), p.in.awaitQueue())
	}
	if err != nil {
		return p.finish(err)
	}
	p.requests = p.requests[:0]
	for i := range p.in.messages {
		p.requests = append(p.requests, *comm.Irecv(r.comm, &p.in.messages[i], p.in.messages[i].peer, p.tag))
	}
	for i := range p.out.messages {
		p.requests = append(p.requests, *comm.Isend(r.comm, &p.out.messages[i], p.out.messages[i].peer, p.tag))
	}
	return nil
}

func (p *Packed[T, B]) pack() error {
	out, in := p.out, p.in
	if out.User.Lazy() != nil {
		if err := mem.CopyInOrder(&out.packed, &out.User); err != nil {
			return err
		}
	}
	if out.ownCount > 0 {
		dst, src := in.packed.Sub(in.own, in.ownCount), out.packed.Sub(out.own, out.ownCount)
		if err := mem.CopyInOrder(&dst, &src); err != nil {
			return err
		}
	}
	return out.copyMessages(&out.pinned, &out.packed)
}

func (p *Packed[T, B]) wait(r *Runner) (done bool, err error) {
	if err = r.waitAll(p.requests); r.contextEnded(err) {
		return false, err
	}
	return true, p.finish(err)
}

func (p *Packed[T, B]) finish(err error) error {
	in := p.in
	if errors.Is(err, comm.ErrAborted) || errors.Is(err, comm.ErrClosed) {
		// The rank has stopped, and other ranks may still be using the memory.
		in.pinned.Loan, p.out.pinned.Loan = nil, nil
		return err
	}
	if err == nil {
		err = in.copyMessages(&in.packed, &in.pinned)
	}
	if err == nil && in.User.Lazy() != nil {
		err = mem.CopyInOrder(&in.User, &in.packed)
	}
	in.Release()
	p.out.Release()
	runtime.KeepAlive(p)
	return err
}
