package ser

import (
	"errors"

	"github.com/mpipe-go/mpipe/internal/codec/exact"
	"github.com/mpipe-go/mpipe/internal/mem/scratch"
	"github.com/mpipe-go/mpipe/pipe"
)

// handOver gives out's memory to one send, which releases it.
func handOver(out *exact.Buffer) pipe.Span[byte] {
	span := pipe.SpanOf(out.Bytes())
	if out.Block == nil {
		return span
	}
	return span.Lend(out.Block)
}

// An inbox is the bytes of one receive, from its announcement to its commit.
type inbox struct {
	count int
	// ready was made by Materialize and has not been lent yet.
	ready *scratch.Block
	lent  []byte
}

func (*inbox) Deferred() bool { return true }

func (in *inbox) SetRecvCount(n int) { in.count = n }

func (in *inbox) Materialize() error {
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

func (in *inbox) lend() (pipe.Span[byte], error) {
	if err := in.Materialize(); err != nil {
		return pipe.Span[byte]{}, err
	}
	block := in.ready
	in.ready, in.lent = nil, block.Bytes
	return pipe.SpanOf(block.Bytes).Lend(block), nil
}

// arrived returns the n bytes that came, for use until the commit returns.
func (in *inbox) arrived(n int) ([]byte, error) {
	data := in.lent
	in.lent = nil
	if n < 0 || n > len(data) {
		return nil, errors.New("ser: Commit was told of more bytes than RecvSpan lent")
	}
	return data[:n], nil
}
