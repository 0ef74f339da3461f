package transport

import (
	"math/bits"

	"github.com/mpipe-go/mpipe/internal/job"
)

// MaxRecord is the longest record that Swap carries: under the eager limit of
// every MPI's shared-memory path.
const MaxRecord = 2048 + 64

// A Step is what one rank does in one round of a [Butterfly].
type Step struct {
	// Round is the same for the sender and the receiver, and is below [Rounds].
	Round int
	// To is the rank that gets this rank's record, and From is the rank whose record
	// this rank gets. One of them may be Nobody. Otherwise they are equal.
	To, From int
	// First marks the step with which the rank begins each Butterfly.
	First bool
	// below says that From is a lower rank, and final that its record is the result.
	below, final bool
}

// Partner returns the other rank of the step.
func (s *Step) Partner() int { return max(s.To, s.From) }

// Rounds returns how many rounds there can be among size ranks.
func Rounds(size int) int { return bits.Len(uint(size)) + 1 }

// Schedule returns the steps of one rank among size. The exchange needs a power of
// two, so the lowest ranks form as many pairs as there are ranks too many. The even
// rank of a pair gives its record to the odd one at the start, and gets the result
// from it at the end.
func Schedule(rank, size int) []Step {
	rounds := bits.Len(uint(size)) - 1
	pairs := size - 1<<rounds
	paired := rank < 2*pairs
	if paired && rank%2 == 0 {
		return []Step{
			{Round: rounds, To: rank + 1, From: Nobody, First: true},
			{Round: rounds + 1, To: Nobody, From: rank + 1, final: true},
		}
	}
	var steps []Step
	if paired {
		steps = append(steps, Step{Round: rounds, To: Nobody, From: rank - 1, First: true, below: true})
	}
	for round := range rounds {
		// A place numbers the ranks that remain, and counts each pair once.
		place := max(rank/2, rank-pairs) ^ 1<<round
		partner := place + min(place+1, pairs)
		steps = append(steps, Step{Round: round, To: partner, From: partner, First: steps == nil, below: partner < rank})
	}
	if paired {
		steps = append(steps, Step{Round: rounds + 1, To: rank - 1, From: Nobody})
	}
	return steps
}

// A Merger accumulates records.
type Merger interface {
	// Record returns what has been accumulated.
	Record() []byte
	// Merge adds the record of the ranks just below, or just above, those so far.
	Merge(other []byte, below bool)
	// Replace sets the final record.
	Replace(all []byte)
}

// Butterfly merges a record from each rank, in rank order, in O(log size)
// rounds. Every rank ends with the result of the same tree of merges. With a
// nil merger it is a barrier.
func Butterfly(l Swapper, w *job.Waiter, m Merger) error {
	steps := l.Steps()
	for i := range steps {
		step := &steps[i]
		var out []byte
		if m != nil && step.To != Nobody {
			out = m.Record()
		}
		switch in, err := l.Swap(w, step, out); {
		case err != nil:
			return err
		case m == nil || step.From == Nobody:
		case step.final:
			m.Replace(in)
		default:
			m.Merge(in, step.below)
		}
	}
	return nil
}
