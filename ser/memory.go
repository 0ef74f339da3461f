package ser

import (
	"errors"

	"github.com/mpipe-go/mpipe/internal/codec/exact"
	"github.com/mpipe-go/mpipe/internal/mem/scratch"
	"github.com/mpipe-go/mpipe/pipe"
)

// spanOf returns out's bytes as a span that owns their memory. The send releases
// it.
func spanOf(out *exact.Buffer) pipe.Span[byte] {
	span := pipe.SpanOf(out.Bytes())
	if out.Block == nil {
		return span
	}
	return span.Lend(out.Block)
}

// A recvBytes holds the bytes of one receive, from SetRecvCount until Commit.
type recvBytes struct {
	count int
	// ready was made by Materialize and has not been lent yet.
	ready *scratch.Block
	lent  []byte
}

func (*recvBytes) Deferred() bool { return true }

func (in *recvBytes) SetRecvCount(n int) { in.count = n }

func (in *recvBytes) Materialize() error {
	if in.count < 0 {
		return errors.New("ser: a message cannot have a negative size")
	}
	if in.ready != nil && len(in.ready.Bytes) != in.count {
		in.ready.Release()
		in.ready = nil
	}
	if in.ready == nil {
		in.ready = scratch.Get(in.count)
	}
	return nil
}

func (in *recvBytes) lend() (pipe.Span[byte], error) {
	if err := in.Materialize(); err != nil {
		return pipe.Span[byte]{}, err
	}
	block := in.ready
	in.ready, in.lent = nil, block.Bytes
	return pipe.SpanOf(block.Bytes).Lend(block), nil
}

// arrived returns the n bytes that were received. They are valid until Commit
// returns.
func (in *recvBytes) arrived(n int) ([]byte, error) {
	data := in.lent
	in.lent = nil
	if n < 0 || n > len(data) {
		return nil, errors.New("ser: Commit was told of more bytes than RecvSpan lent")
	}
	return data[:n], nil
}
