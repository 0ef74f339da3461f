package comm_test

import (
	"slices"
	"testing"

	"github.com/samber/lo"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/pipe"
)

// Open MPI's Iallreduce takes another algorithm in place, from 4 ranks and 64 KiB.
const longEnoughForARing = 20000

func TestOneRankMayStageACallInPlace(t *testing.T) {
	conform(t, func(r *rank) {
		x := slices.Repeat([]int{1}, longEnoughForARing)
		both := pipe.New(pipe.Of(x))
		if r.me == 0 {
			both = both.Select(lo.RangeWithSteps(len(x)-1, -1, -1))
		}
		r.ok(comm.Allreduce(r.Comm, both, both, comm.Sum))
		r.okStatus(comm.Iallreduce(r.Comm, both, both, comm.Sum).Wait())
		equal(r, x, slices.Repeat([]int{r.size * r.size}, len(x)))
	})
}

func TestOneRankAloneMayBeInPlace(t *testing.T) {
	conformChecked(t, func(r *rank) {
		const n = longEnoughForARing
		sums, all := make([]int, n), make([]int, n*r.size)
		terms, own := make([]int, n), make([]int, n)
		if r.me == 0 {
			terms, own = sums, all[:n]
		}
		for i := range n {
			terms[i], own[i] = 1, r.me*n+i
		}
		r.okStatus(comm.Iallreduce(r.Comm, pipe.Of(terms), pipe.Of(sums), comm.Sum).Wait())
		equal(r, sums, slices.Repeat([]int{r.size}, n))
		r.ok(comm.Allgather(r.Comm, pipe.Of(own), pipe.Of(all)))
		equal(r, all, lo.Range(len(all)))
	})
}
