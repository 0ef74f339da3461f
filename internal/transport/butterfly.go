package transport

import (
	"iter"
	"math/bits"

	"github.com/mpipe-go/mpipe/internal/job"
)

// MaxRecord is the longest record that Swap carries: under the eager limit of
// every MPI's shared-memory path.
const MaxRecord = 2048 + 64

// A Step is one round of a Butterfly. Sender and receiver give it the same
// number, below Steps(size), and each rank's Butterfly begins at First.
type Step struct {
	Round int
	First bool
}

// Steps returns the number of rounds among size ranks.
func Steps(size int) int { return bits.Len(uint(size)) + 1 }

// A Merger accumulates records.
type Merger interface {
	// Record returns what has been accumulated.
	Record() []byte
	// Merge adds the record of the ranks just below, or just above, those so far.
	Merge(other []byte, below bool)
	// Replace sets the final record.
	Replace(all []byte)
}

// Partners yields the rounds that a rank takes part in, each with its partner.
func Partners(rank, size int) iter.Seq2[int, int] {
	return func(yield func(round, partner int) bool) {
		rounds, pairs := plan(size)
		if rank < 2*pairs && (!yield(rounds, rank^1) || !yield(rounds+1, rank^1) || rank%2 == 0) {
			return
		}
		for round := 0; round < rounds && yield(round, partner(rank, round, pairs)); round++ {
		}
	}
}

// plan has the first ranks pair off, to leave a power of two.
func plan(size int) (rounds, pairs int) {
	rounds = bits.Len(uint(size)) - 1
	return rounds, size - 1<<rounds
}

func partner(rank, round, pairs int) int {
	place := max(rank/2, rank-pairs) ^ 1<<round
	return place + min(place+1, pairs)
}

// Butterfly merges a record from each rank, in rank order, in O(log size)
// rounds. Every rank ends with the result of the same tree of merges. With a
// nil merger it is a barrier.
func Butterfly(l Swapper, w *job.Waiter, m Merger) error {
	rank := l.Rank()
	rounds, pairs := plan(l.Size())
	first := true
	swap := func(round, to, from int) error {
		var out []byte
		if m != nil && to != Nobody {
			out = m.Record()
		}
		in, err := l.Swap(w, Step{round, first}, to, from, out)
		first = false
		switch {
		case err != nil || m == nil || from == Nobody:
		case round > rounds:
			m.Replace(in)
		default:
			m.Merge(in, from < rank)
		}
		return err
	}

	if rank < 2*pairs {
		if rank%2 == 0 {
			if err := swap(rounds, rank+1, Nobody); err != nil {
				return err
			}
			return swap(rounds+1, Nobody, rank+1)
		}
		if err := swap(rounds, Nobody, rank-1); err != nil {
			return err
		}
	}
	for round := range rounds {
		other := partner(rank, round, pairs)
		if err := swap(round, other, other); err != nil {
			return err
		}
	}
	if rank < 2*pairs {
		return swap(rounds+1, rank-1, Nobody)
	}
	return nil
}
