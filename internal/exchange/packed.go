package exchange

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/internal/bind"
	"github.com/mpipe-go/mpipe/pipe"
)

// Packed is a round that packs one pipe, sends each peer a block of it, and unpacks all that
// arrives into another. On a device that is one launch and one copy each way, whatever the peers.
type Packed[T any] struct {
	Send, Recv Side[T]
	// Tag must differ between rounds that ranks could mix up.
	Tag comm.Tag[T]

	out, in packedBuffer[T]
	// requests holds values, since keeping the pointers would allocate.
	requests []comm.Request
}

// A Side is a pipe whose consecutive blocks are for some peers, or from them.
type Side[T any] struct {
	Pipe   pipe.SendRecvBuffer[T]
	Blocks []Block
}

// A Block is the elements of one message.
type Block struct{ Peer, Count int }

type packedBuffer[T any] struct {
	bind.Buffer
	messages []message[T]
}

// stage readies a buffer that has been bound, and cuts it into messages.
func (b *packedBuffer[T]) stage(c *comm.Comm, blocks []Block, load bool) error {
	if b.Err != nil {
		return fmt.Errorf("%w: %w", comm.ErrArgument, b.Err)
	}
	toSelf := slices.ContainsFunc(blocks, func(b Block) bool { return b.Peer == c.Rank() })
	if err := b.Stage(b.PlaceBlocks(linkOf(c), toSelf), load); err != nil {
		return err
	}
	b.messages = b.messages[:0]
	first := 0
	for _, block := range blocks {
		b.messages, first = append(b.messages, message[T](b.Wire().Sub(first, block.Count))), first+block.Count
	}
	return nil
}

func (p *Packed[T]) start(r *Runner) (err error) {
	// A side that has no blocks does not wait for its device.
	if len(p.Recv.Blocks) > 0 {
		bind.Recv(&p.in.Buffer, p.Recv.Pipe, bind.OneBlock)
		err = p.in.stage(r.comm, p.Recv.Blocks, false)
	}
	if len(p.Send.Blocks) > 0 {
		bind.Send(&p.out.Buffer, p.Send.Pipe, bind.OneBlock)
		err = cmp.Or(err, p.out.stage(r.comm, p.Send.Blocks, true))
	}
	if err != nil {
		return p.finish(err)
	}
	p.requests = p.requests[:0]
	for i, block := range p.Recv.Blocks {
		p.requests = append(p.requests, *comm.Irecv(r.comm, &p.in.messages[i], block.Peer, p.Tag))
	}
	for i, block := range p.Send.Blocks {
		p.requests = append(p.requests, *comm.Isend(r.comm, &p.out.messages[i], block.Peer, p.Tag))
	}
	return nil
}

func (p *Packed[T]) wait(r *Runner) (done bool, err error) {
	if err = r.waitAll(p.requests); r.contextEnded(err) {
		return false, err
	}
	return true, p.finish(err)
}

func (p *Packed[T]) finish(err error) error {
	if errors.Is(err, comm.ErrAborted) || errors.Is(err, comm.ErrClosed) {
		// The rank has stopped, and other ranks may still be using the memory.
		return err
	}
	if err == nil {
		err = p.in.Commit(p.in.User.Len)
	}
	p.in.Release()
	p.out.Release()
	return err
}
