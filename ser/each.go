package ser

import (
	"errors"
	"fmt"
	"sync"

	"github.com/mpipe-go/mpipe/internal/codec/exact"
	"github.com/mpipe-go/mpipe/pipe"
)

// A PerRank is the source of a pipe that sends one value to each rank.
type PerRank[T any] struct{ values []T }

// Each returns a source that sends values[i] to rank i, in comm.Scatterv and
// comm.Alltoallv. The values are encoded apart, so they arrive sharing nothing.
func Each[T any](values []T) PerRank[T] { return PerRank[T]{values} }

// Then starts the pipe.
func (p PerRank[T]) Then(format Format) *pipe.Sender[byte, []T] {
	return pipe.NewSender[byte, []T](&scatterer[T]{format: format, values: p.values})
}

type scatterer[T any] struct {
	format Format
	values []T

	// The counts are known only by encoding, so Partition encodes for the
	// SendSpan that follows it. Sends that start together may swap their
	// encodings, which are of the same values.
	mu      sync.Mutex
	encoded []exact.Buffer
}

func (s *scatterer[T]) Underlying() []T { return s.values }

func (s *scatterer[T]) Partition(ranks int) (pipe.Partition, error) {
	if len(s.values) != ranks {
		return pipe.Partition{}, fmt.Errorf("ser: Each has %d values for %d ranks: it needs one for each", len(s.values), ranks)
	}
	var out exact.Buffer
	counts := make([]int, ranks)
	for rank := range counts {
		start := len(out.Bytes())
		if err := encode(s.format, &out, &s.values[rank]); err != nil {
			out.Release()
			return pipe.Partition{}, fmt.Errorf("the value for rank %d: %w", rank, err)
		}
		counts[rank] = len(out.Bytes()) - start
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.encoded = append(s.encoded, out)
	return pipe.Partition{Counts: counts}, nil
}

func (s *scatterer[T]) SendSpan() (pipe.Span[byte], error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	last := len(s.encoded) - 1
	if last < 0 {
		return pipe.Span[byte]{}, errors.New("ser: Each is for Scatterv and Alltoallv: send a slice as one value with ser.Value")
	}
	span := handOver(&s.encoded[last])
	s.encoded[last], s.encoded = exact.Buffer{}, s.encoded[:last]
	return span, nil
}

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
	inbox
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
