package algo

import (
	"fmt"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/internal/compound"
	"github.com/mpipe-go/mpipe/internal/mem/elem"
	"github.com/mpipe-go/mpipe/internal/parallel"
	"github.com/mpipe-go/mpipe/pipe"
	"github.com/mpipe-go/mpipe/views"
)

// Rebalance returns this rank's part of the same sequence, cut evenly. If the
// length does not divide, the first ranks have one element more.
func Rebalance[T any](c *comm.Comm, part []T) ([]T, error) {
	return compound.Run(c, opening[T]("Rebalance"), rebalance[T]{compound.Input(c, part)})
}

// opening has the ranks check that they call one function on one type.
func opening[T any](function string) compound.Opening {
	return compound.Opening{Name: function, Elem: elem.Of[T]()}
}

// rebalance is the body of Rebalance.
type rebalance[T any] struct{ part []T }

func (r rebalance[T]) Run(c *comm.Comm, _ compound.Summary) ([]T, error) {
	old, err := locate(c, len(r.part), 0)
	if err != nil {
		return nil, err
	}
	total, even := old[c.Size()], make(layout, len(old))
	for rank := range even {
		even[rank], _ = parallel.Share(total, rank, c.Size())
	}
	balanced := make([]T, even[c.Rank()+1]-even[c.Rank()])
	if err := move(c, balanced, even, r.part, old); err != nil {
		return nil, err
	}
	return balanced, nil
}

// Shift returns this rank's part of the sequence moved some places towards its
// end, or towards its start if places is negative. Elements that fall off are
// dropped, and fill takes the places left empty. Parts keep their lengths. All
// ranks must pass the same places.
func Shift[T any](c *comm.Comm, part []T, places int, fill T) ([]T, error) {
	return compound.Run(c, opening[T]("Shift"), shift[T]{compound.Input(c, part), places, fill})
}

// shift is the body of Shift.
type shift[T any] struct {
	part   []T
	places int
	fill   T
}

func (s shift[T]) Run(c *comm.Comm, _ compound.Summary) ([]T, error) {
	fixed, err := locate(c, len(s.part), s.places)
	if err != nil {
		return nil, err
	}
	total, moved := fixed[c.Size()], make(layout, len(fixed))
	for rank, start := range fixed {
		moved[rank] = start + min(max(s.places, -total), total)
	}
	shifted := make([]T, len(s.part))
	for i := range shifted {
		shifted[i] = s.fill
	}
	if err := move(c, shifted, fixed, s.part, moved); err != nil {
		return nil, err
	}
	return shifted, nil
}

// A layout has the index at which each rank's part starts, and then the end.
type layout []int

// locate returns the layout of parts with the given lengths. The same exchange
// checks that the ranks agree on how far to shift.
func locate(c *comm.Comm, length, places int) (layout, error) {
	type arguments struct{ length, places int }
	all, err := comm.AllgatherValue(c, nil, arguments{length, places})
	if err != nil {
		return nil, err
	}
	starts := make(layout, len(all)+1)
	for rank, a := range all {
		if a.places != all[0].places {
			return nil, fmt.Errorf("algo: Shift: %w: rank 0 shifts by %d but rank %d by %d", comm.ErrMismatch, all[0].places, rank, a.places)
		}
		starts[rank+1] = starts[rank] + a.length
	}
	return starts, nil
}

// move copies each element of src to the element of dst with the same index.
func move[T any](c *comm.Comm, dst []T, to layout, src []T, from layout) error {
	return comm.Alltoallv(c, divide(src, from[c.Rank()], to), divide(dst, to[c.Rank()], from))
}

// divide cuts part, which begins at index start of the sequence, into a block for
// each rank: the elements whose indexes that rank has in the layout peers.
func divide[T any](part []T, start int, peers layout) *pipe.Buffer[T, []T] {
	within := func(index int) int { return min(max(index-start, 0), len(part)) }
	counts, displs := make([]int, len(peers)-1), make([]int, len(peers)-1)
	for rank := range counts {
		displs[rank] = within(peers[rank])
		counts[rank] = within(peers[rank+1]) - displs[rank]
	}
	return pipe.Pipe(pipe.Of(part), views.Counts(counts), views.Displs(displs))
}
