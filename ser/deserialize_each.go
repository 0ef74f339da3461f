package ser

import (
	"errors"
	"fmt"

	"github.com/mpipe-go/mpipe/pipe"
)

// DeserializeEach returns a receive buffer for comm.Gatherv, comm.Allgatherv
// and comm.Alltoallv. After each, its Underlying is a new slice with the value
// from rank i at index i.
func DeserializeEach[T any]() *pipe.Buffer[byte, []T] { return DeserializeEachAs[T](Serialize()) }

// DeserializeEachAs is [DeserializeEach] for any format.
func DeserializeEachAs[T any](format Format) *pipe.Buffer[byte, []T] {
	return pipe.New[byte, []T](&gatherer[T]{format: format})
}

var errNotPerRank = errors.New("ser: DeserializeEach is for receiving in Gatherv, Allgatherv and Alltoallv: for one value use ser.Deserialize")

type gatherer[T any] struct {
	recvBytes
	format Format
	values []T
	blocks []extent // for each rank, until the commit
}

type extent struct{ start, end int }

func (g *gatherer[T]) Underlying() []T { return g.values }

func (*gatherer[T]) SendSpan() (pipe.Span[byte], error) { return pipe.Span[byte]{}, errNotPerRank }

func (g *gatherer[T]) RecvSpan() (pipe.Span[byte], error) { return g.lend() }

func (*gatherer[T]) Partition(int) (pipe.Partition, error) { return pipe.Partition{Infer: true}, nil }

func (g *gatherer[T]) ObservePartition(p pipe.Partition) {
	g.blocks = g.blocks[:0]
	start := 0
	for rank, count := range p.Counts {
		if p.Displs != nil {
			start = p.Displs[rank]
		}
		g.blocks = append(g.blocks, extent{start, start + count})
		start += count
	}
}

func (g *gatherer[T]) Commit(int) error {
	// Displacements may leave gaps, so the blocks say what arrived.
	data, blocks := g.lent, g.blocks
	g.lent, g.blocks = nil, g.blocks[:0]
	if len(blocks) == 0 {
		return errNotPerRank
	}
	values := make([]T, len(blocks))
	for rank, b := range blocks {
		if b.start < 0 || b.end < b.start || b.end > len(data) {
			return fmt.Errorf("ser: rank %d's block lies outside the %d bytes received", rank, len(data))
		}
		if err := Decode(g.format, data[b.start:b.end], &values[rank]); err != nil {
			return fmt.Errorf("the value from rank %d: %w", rank, err)
		}
	}
	g.values = values
	return nil
}
