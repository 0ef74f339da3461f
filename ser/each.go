package ser

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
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

var errNotPartitioned = errors.New("ser: Each is for Scatterv and Alltoallv: send a slice as one value with ser.Value")

// A scatterer encodes its values twice: in Partition to learn the counts, and in
// SendSpan to send them. An operation can be refused between those two calls, so
// SendSpan cannot assume that the values are still the ones that were measured.
type scatterer[T any] struct {
	format Format
	values []T

	// measured has an encoding for each Partition that no SendSpan has followed
	// yet. Sends that start together may take each other's, which is harmless
	// because they are of the same values.
	mu       sync.Mutex
	measured []encoding
}

// An encoding is the values for all ranks, one after another.
type encoding struct {
	exact.Buffer
	counts []int
}

func (s *scatterer[T]) Underlying() []T { return s.values }

func (s *scatterer[T]) Partition(ranks int) (pipe.Partition, error) {
	if len(s.values) != ranks {
		return pipe.Partition{}, fmt.Errorf("ser: Each has %d values for %d ranks: it needs one for each", len(s.values), ranks)
	}
	measured, err := s.encodeAll()
	if err != nil {
		return pipe.Partition{}, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.measured = append(s.measured, measured)
	return pipe.Partition{Counts: measured.counts}, nil
}

func (s *scatterer[T]) SendSpan() (pipe.Span[byte], error) {
	measured, ok := s.takeMeasured()
	if !ok {
		return pipe.Span[byte]{}, errNotPartitioned
	}
	defer measured.Release()
	current, err := s.encodeAll()
	if err != nil {
		return pipe.Span[byte]{}, err
	}
	if !slices.Equal(current.counts, measured.counts) {
		// A length can depend on the order in which a map was read, and then only
		// the first encoding fits the counts. If the values themselves differ, it
		// was an earlier operation that called Partition, and this one did not.
		if !s.sameValues(&current, &measured) {
			current.Release()
			return pipe.Span[byte]{}, errNotPartitioned
		}
		current, measured = measured, current
	}
	return spanOf(&current.Buffer), nil
}

func (s *scatterer[T]) takeMeasured() (measured encoding, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	last := len(s.measured) - 1
	if last < 0 {
		return encoding{}, false
	}
	measured = s.measured[last]
	s.measured = slices.Delete(s.measured, last, last+1)
	return measured, true
}

func (s *scatterer[T]) encodeAll() (encoding, error) {
	out := encoding{counts: make([]int, len(s.values))}
	for rank := range s.values {
		start := len(out.Bytes())
		if err := encode(s.format, &out.Buffer, &s.values[rank]); err != nil {
			out.Release()
			return encoding{}, fmt.Errorf("the value for rank %d: %w", rank, err)
		}
		out.counts[rank] = len(out.Bytes()) - start
	}
	return out, nil
}

// sameValues reports whether two encodings decode to equal values. DeepEqual
// finds no NaN equal, and a digest depends on what MarshalBinary returns, so
// either test is enough.
func (s *scatterer[T]) sameValues(a, b *encoding) bool {
	x, errX := s.decodeAll(a)
	y, errY := s.decodeAll(b)
	if errX != nil || errY != nil {
		return false
	}
	sumX, errX := exact.Digest(&x, nil)
	sumY, errY := exact.Digest(&y, nil)
	return errX == nil && errY == nil && sumX == sumY || reflect.DeepEqual(x, y)
}

func (s *scatterer[T]) decodeAll(e *encoding) ([]T, error) {
	values, data := make([]T, len(e.counts)), e.Bytes()
	for rank, count := range e.counts {
		if err := Decode(s.format, data[:count], &values[rank]); err != nil {
			return nil, err
		}
		data = data[count:]
	}
	return values, nil
}
