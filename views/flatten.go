package views

import (
	"fmt"
	"maps"
	"slices"

	"github.com/mpipe-go/mpipe/internal/bridge"
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/mem/elem"
	"github.com/mpipe-go/mpipe/pipe"
)

// Flatten returns a send buffer of the buckets' elements, joined, in which
// buckets[i] is the block for rank i.
func Flatten[T any](buckets [][]T) *pipe.Sender[T, [][]T] {
	return pipe.NewSender(nested[T](buckets))
}

// FlattenMap is [Flatten] for buckets keyed by rank. A rank that has no entry
// gets nothing, and a key that is no rank is an error.
func FlattenMap[T any](buckets map[int][]T) *pipe.Sender[T, map[int][]T] {
	return pipe.NewSender(keyed[T](buckets))
}

type nested[T any] [][]T

func (n nested[T]) Underlying() [][]T { return n }

func (n nested[T]) SendSpan() (pipe.Span[T], error) {
	t := elem.Of[T]()
	if t.Err != nil {
		return pipe.Span[T]{}, t.Err
	}
	return bridge.Span[T](mem.Join(n)), nil
}

func (n nested[T]) Partition(ranks int) (pipe.Partition, error) {
	if len(n) != ranks {
		return pipe.Partition{}, fmt.Errorf("views.Flatten: there are %d buckets for %d ranks", len(n), ranks)
	}
	counts := make([]int, ranks)
	for rank, bucket := range n {
		counts[rank] = len(bucket)
	}
	return pipe.Partition{Counts: counts}, nil
}

type keyed[T any] map[int][]T

func (k keyed[T]) Underlying() map[int][]T { return k }

func (k keyed[T]) SendSpan() (pipe.Span[T], error) {
	ordered := make(nested[T], 0, len(k))
	for _, rank := range slices.Sorted(maps.Keys(k)) {
		ordered = append(ordered, k[rank])
	}
	return ordered.SendSpan()
}

func (k keyed[T]) Partition(ranks int) (pipe.Partition, error) {
	counts := make([]int, ranks)
	for rank, bucket := range k {
		if rank < 0 || rank >= ranks {
			return pipe.Partition{}, fmt.Errorf("views.FlattenMap: the key %d is no rank: the communicator has ranks 0 to %d", rank, ranks-1)
		}
		counts[rank] = len(bucket)
	}
	return pipe.Partition{Counts: counts}, nil
}
