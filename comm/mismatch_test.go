package comm_test

import (
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"testing"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/pipe"
	"github.com/mpipe-go/mpipe/views"
)

// failsAlike checks that all the ranks have one error, and can go on.
func (r *rank) failsAlike(err, class error, phrases ...string) {
	r.fails(err, class, phrases...)
	if e, ok := errors.AsType[*comm.Error](err); !ok || len(e.Ranks) == 0 {
		r.failf("%v names no ranks", err)
	}
	first, bcastErr := comm.BcastSlice(r.Comm, []byte(fmt.Sprint(err)), 0)
	r.ok(bcastErr)
	is(r, fmt.Sprint(err), string(first))
}

// either returns odd on the last rank, and usual on the others.
func either[T any](r *rank, usual, odd T) T {
	if r.me == r.size-1 {
		return odd
	}
	return usual
}

func TestRanksThatDisagree(t *testing.T) {
	conformChecked(t, func(r *rank) {
		if r.size == 1 {
			return
		}
		last := r.size - 1
		for _, n := range []int{4, 4000} {
			s, longer := pipe.Of(make([]float64, n)), pipe.Of(make([]float64, n+1))
			usualLine, oddLine := below(1), below(2)
			usual := func() error { return comm.Allreduce(r.Comm, s, s, comm.Sum) }
			odd := func() error { return comm.Allreduce(r.Comm, longer, longer, comm.Sum) }
			r.failsAlike(either(r, usual, odd)(), comm.ErrMismatch,
				fmt.Sprintf("comm: Allreduce: rank 0 passed %d float64 (%s) but rank %d passed %d (%s)", n, usualLine, last, n+1, oddLine))

			for phrase, odd := range sorted(map[string]func() error{
				"called Bcast":      func() error { return comm.Bcast(r.Comm, s, 0) },
				"called Barrier":    func() error { return comm.Barrier(r.Comm) },
				"called Iallreduce": func() error { return comm.WaitAll(comm.Iallreduce(r.Comm, s, s, comm.Sum)) },
				"called Dup":        func() error { _, err := r.Dup(); return err },
				"reduces by Max":    func() error { return comm.Allreduce(r.Comm, s, s, comm.Max) },
				"the function at":   func() error { return comm.Allreduce(r.Comm, s, s, comm.Func(func(a, _ float64) float64 { return a })) },
				"passed int64":      func() error { return comm.Allreduce(r.Comm, pipe.Of(blank(n)), growing(), comm.Sum) },
			}) {
				r.failsAlike(either(r, usual, odd)(), comm.ErrMismatch, phrase, usualLine, fmt.Sprint("rank ", last))
			}
			r.failsAlike(comm.Bcast(r.Comm, s, either(r, 0, 1)), comm.ErrMismatch, "root 0", "root 1")
			r.failsAlike(comm.WaitAll(comm.Ibcast(r.Comm, either(r, s, longer), 0)), comm.ErrMismatch, "mismatch_test.go:")
			r.failsAlike(comm.Allgather(r.Comm, pipe.Of(blank(either(r, n, n+1))), growing()), comm.ErrMismatch, "passed")

			counts := slices.Repeat([]int{n}, r.size)
			in, check := guarded(r, n*r.size, n)
			r.failsAlike(comm.Gatherv(r.Comm, pipe.Of(blank(either(r, n, 2*n))), over(in).Then(views.Counts(counts)), 0),
				comm.ErrMismatch, fmt.Sprintf("expects %d int64 from rank %d, which sends %d", n, last, 2*n))
			// Only the last rank checks counts; the others learn them.
			r.failsAlike(comm.Allgatherv(r.Comm, pipe.Of(blank(n+1)), either(r, growing(), over(in).Then(views.Counts(counts)))), comm.ErrMismatch, "expects")
			r.failsAlike(comm.Allgatherv(r.Comm, pipe.Of(blank(n+1)), either(r, growing(), over(in).Then(views.AutoCounts(nil)))), comm.ErrTruncated, "too few")
			equal(r, in, blank(len(in)), "nothing moves")
			check()
		}
		_, err := r.Cart([]int{either(r, 1, 0), either(r, 0, 1)}, nil)
		r.failsAlike(err, comm.ErrMismatch, "dims")
	})
}

func TestOneRankWithABadArgument(t *testing.T) {
	conformChecked(t, func(r *rank) {
		size := r.size
		ones := slices.Repeat([]int{1}, size)
		good := func() buffer { return over(blank(size)).Then(views.Counts(ones)) }
		for phrase, bad := range sorted(map[string]buffer{
			"counts for":       over(blank(size)).Then(views.Counts(append(ones[:size:size], 1))),
			"negative":         over(blank(size)).Then(views.Counts(slices.Repeat([]int{-1}, size))),
			"too few":          over(blank(size - 1)).Then(views.Counts(ones)),
			"has no counts":    over(blank(size)),
			"displacements":    good().Then(views.Displs(nil)),
			"is outside":       good().Then(views.Count(size + 1)),
			"cannot be resize": good().Then(views.Resize()),
		}) {
			r.failsAlike(comm.Alltoallv(r.Comm, good(), either(r, good(), bad)), comm.ErrArgument, phrase, fmt.Sprintf("rank %d (mismatch_test.go:", size-1))
		}
		s := blank(4)
		r.failsAlike(comm.Bcast(r.Comm, pipe.Of(s), either(r, 0, size)), comm.ErrArgument, "root")
		r.failsAlike(comm.Allreduce(r.Comm, pipe.Of(s[:2]), pipe.Of(either(r, s[2:], s[1:3])), comm.Sum), comm.ErrArgument, "overlap")
		r.failsAlike(comm.Allreduce(r.Comm, pipe.Of(s), pipe.Of(s), either[comm.Op[int64]](r, comm.Sum, nil)), comm.ErrArgument, "nil")
		r.failsAlike(comm.Allreduce(r.Comm, pipe.Of(s), pipe.Of(blank(either(r, 4, 3))), comm.Sum), comm.ErrMismatch, "blocks of 3")
		r.failsAlike(comm.Alltoall(r.Comm, either(r, over(blank(size)), good()), growing()), comm.ErrArgument, "call Alltoallv")
		retyped := over(s).Then(views.As[int32]())
		r.failsAlike(comm.Allreduce(r.Comm, retyped, retyped, comm.Sum), comm.ErrArgument, "another type")
		r.failsAlike(comm.Alltoallv(r.Comm, views.FlattenMap(map[int][]int64{either(r, 0, size): {1}}), growing()), comm.ErrArgument, "no rank")
		_, err := comm.AlltoallSparse(r.Comm, map[int][]int{either(r, 0, -1): {1}})
		r.failsAlike(err, comm.ErrArgument, "no rank")
		_, err = comm.AlltoallSlices(r.Comm, nil, make([][]int, either(r, size, size+1)))
		r.failsAlike(err, comm.ErrArgument, "buckets")
		_, err = comm.BcastValue(r.Comm, "text", 0)
		r.failsAlike(err, comm.ErrArgument, "package ser")
		if size > 1 {
			r.failsAlike(comm.Alltoall(r.Comm, pipe.Of(blank(either(r, size, size+1))), growing()), comm.ErrArgument, "do not divide")
			r.failsAlike(comm.Alltoall(r.Comm, pipe.Of(blank(size+1)), pipe.Of(blank(size))), comm.ErrArgument, "do not divide")
			r.failsAlike(comm.Alltoallv(r.Comm, good(), either(r, good(), good().Then(views.Displs(make([]int, size))))), comm.ErrArgument, "overlap")
		}
	})
}

// sorted yields a map in an order that is the same on all ranks.
func sorted[V any](m map[string]V) iter.Seq2[string, V] {
	return func(yield func(string, V) bool) {
		for _, key := range slices.Sorted(maps.Keys(m)) {
			if !yield(key, m[key]) {
				return
			}
		}
	}
}
