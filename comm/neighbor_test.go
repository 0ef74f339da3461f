package comm_test

import (
	"context"
	"math"
	"slices"
	"testing"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/pipe"
	"github.com/mpipe-go/mpipe/views"
)

// On a periodic axis of one rank or two, both neighbours are one rank.
func TestEachSideGetsTheOppositeBlock(t *testing.T) {
	conform(t, func(r *rank) {
		grid, err := r.Cart([]int{0, 1}, []bool{true, true})
		r.ok(err)
		lower, upper := grid.Shift(0, 1)
		blocks := pipe.Of([]int{10 * r.me, 10*r.me + 1, 10*r.me + 2, 10*r.me + 3})
		r.ok(comm.NeighborAlltoall(grid, blocks, blocks))
		equal(r, blocks, []int{10*lower + 1, 10 * upper, 10*r.me + 3, 10*r.me + 2})

		row, err := grid.Sub(false, true)
		r.ok(err)
		got := views.Auto[int]()
		r.ok(comm.NeighborAllgather(row, blocks[:1], got))
		equal(r, got.Underlying(), []int{blocks[0], blocks[0]})
		r.ok(row.Free())
		r.ok(grid.Free())
	})
}

func TestGraphKeepsTheOrderOfItsLists(t *testing.T) {
	conform(t, func(r *rank) {
		next, previous := (r.me+1)%r.size, (r.me+r.size-1)%r.size
		ctx, cancel := context.WithCancel(context.Background())
		defer cancel()
		graph, err := r.WithContext(ctx).Graph([]int{previous, r.me, previous}, []int{next, r.me, next})
		r.ok(err)
		sources, destinations := graph.Neighbors()
		equal(r, slices.Concat(sources, destinations), []int{previous, r.me, previous, next, r.me, next})

		var counts []int
		got := views.Auto[int]().Then(views.AutoCounts(&counts))
		items := pipe.Of([]int{10*r.me + 2, 10 * r.me, 10*r.me + 3, 10*r.me + 5})
		r.ok(comm.NeighborAlltoallv(graph, items.Route(func(x int) int { return x % 10 % 3 }), got))
		equal(r, got.Underlying(), []int{10 * previous, 10*previous + 3, 10*previous + 2, 10*previous + 5})
		equal(r, counts, []int{2, 0, 2})

		// It is a communicator like any other, and sparse exchanges do not disturb its neighbours' messages.
		sparse, err := comm.AlltoallSparse(graph, map[int][]int{next: {r.me}})
		r.ok(err)
		equal(r, sparse[previous], []int{previous})
		r.ok(graph.Free())
	})
}

func TestNeighborMistakes(t *testing.T) {
	conformChecked(t, func(r *rank) {
		two := pipe.Of([]int{1, 2})
		r.failsAlike(comm.NeighborAlltoall(r.Comm, two, two), comm.ErrArgument, "has no neighbours")
		r.fails(comm.NeighborAlltoall((*comm.Cart)(nil), two, two), comm.ErrClosed, "nil")
		r.fails(comm.NeighborAlltoall(nil, two, two), comm.ErrClosed, "nil")
		_, err := r.Graph(nil, either(r, nil, []int{r.size}))
		r.failsAlike(err, comm.ErrArgument, "comm: Graph", "to be a neighbour", "neighbor_test.go")
		_, err = r.Graph(either(r, nil, []int{0}), nil)
		r.failsAlike(err, comm.ErrMismatch, "its sources are [0], but the ranks that send to it are []")

		ring, err := r.Cart([]int{0}, []bool{true})
		r.ok(err)
		other := pipe.Of(make([]int, 2))
		r.failsAlike(comm.NeighborAllgather(ring, two, two), comm.ErrArgument, "cannot work in place")
		r.failsAlike(comm.NeighborAlltoall(ring, either(r, two, two[:1]), other), comm.ErrArgument, "do not divide")
		// The totals agree, and so would the counts if the two edges between a pair were confused.
		counts := views.Counts([]int{2, 0})
		r.failsAlike(comm.NeighborAlltoallv(ring, two.Then(counts), other.Then(counts)), comm.ErrMismatch, "it expects 2 int from rank")
		if r.size > 1 {
			r.failsAlike(either(r, comm.NeighborAlltoall[int, pipe.Slice[int], pipe.Slice[int]], comm.NeighborAllgather)(ring, two, pipe.Of(make([]int, either(r, 2, 4)))),
				comm.ErrMismatch, "called NeighborAlltoall", "called NeighborAllgather")
		}
		equal(r, other, []int{0, 0})
		r.ok(ring.Free())
	})
}

func TestReducesFloatsOf16Bits(t *testing.T) {
	conform(t, func(r *rank) {
		for _, n := range []int{1, 3, 5001} {
			x, want := make([]float32, n), make([]float32, n)
			for i := range x {
				x[i], want[i] = float32(i%16*(r.me%2)), float32(i%16*(r.size/2))
			}
			half := views.Convert[pipe.BFloat16](pipe.Of(x))
			r.ok(comm.Allreduce(r.Comm, half, half, comm.Sum))
			equal(r, x, want)
		}
		greatest, err := comm.AllreduceValue(r.Comm, pipe.NewFloat16(-float64(r.me+1)), comm.Max)
		r.ok(err)
		is(r, greatest.Float64(), -1)
		least, err := comm.ExscanValue(r.Comm, pipe.NewFloat16(0.5), comm.Min)
		r.ok(err)
		is(r, least.Float64(), map[bool]float64{true: math.Inf(1), false: 0.5}[r.me == 0])
	})
}

func TestARouteServesCallsOfDifferentSizes(t *testing.T) {
	conformChecked(t, func(r *rank) {
		ring, err := r.Graph(nil, []int{r.right})
		r.ok(err)
		to, got := r.size-1, views.Auto[int]()
		routed := pipe.Of([]int{r.me}).Route(func(int) int { return to })
		r.ok(comm.Alltoallv(r.Comm, routed, got))
		if r.size > 1 {
			r.fails(comm.NeighborAlltoallv(ring, routed, got), comm.ErrArgument, "beyond the call's 1 blocks")
		}
		to = 0
		r.ok(comm.NeighborAlltoallv(ring, routed, got))
		equal(r, got.Underlying(), []int{r.left})
		r.ok(ring.Free())
	})
}
