package comm_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/pipe"
	"github.com/mpipe-go/mpipe/ser"
	"github.com/mpipe-go/mpipe/views"
)

func TestCollectivesRefuseStagesThatTheyWouldIgnore(t *testing.T) {
	conformChecked(t, func(r *rank) {
		n := 2 * r.size
		plain := func() buffer { return over(blank(n)) }
		ones := slices.Repeat([]int{1}, r.size)
		for _, stage := range []pipe.Stage{views.Counts(ones), views.Displs(ones), views.AutoCounts(nil)} {
			staged := plain().Then(stage)
			for _, err := range []error{
				comm.Allreduce(r.Comm, staged, plain(), comm.Sum),
				comm.Allreduce(r.Comm, plain(), staged, comm.Sum),
				comm.Allreduce(r.Comm, staged, staged, comm.Sum),
				comm.WaitAll(comm.Iscan(r.Comm, staged, plain(), comm.Sum)),
				comm.Bcast(r.Comm, staged, 0),
				comm.Gather(r.Comm, staged, growing(), 0),
				comm.Allgatherv(r.Comm, staged, growing()),
				comm.Scatter(r.Comm, over(blank(n*r.size)), staged, 0),
				comm.ReduceScatter(r.Comm, over(blank(n*r.size)), staged, comm.Sum),
			} {
				r.failsAlike(err, comm.ErrArgument, "as one block")
			}
		}
		for _, send := range []buffer{plain(), plain().Then(views.Counts(ones))} {
			err := comm.ReduceScatter(r.Comm, send.Then(views.Displs(ones)), growing(), comm.Sum)
			r.failsAlike(err, comm.ErrArgument, "leave out views.Displs")
		}

		// Slices that are flattened are one block, however many there are.
		for _, slicesEach := range []int{1, 2, r.size} {
			all := growing()
			r.ok(comm.Allgather(r.Comm, views.Flatten(slices.Repeat([][]int64{{4}}, slicesEach)), all))
			equal(r, all.Underlying(), slices.Repeat([]int64{4}, slicesEach*r.size))
		}
	})
}

func TestAutoDisplsOfEqualBlocks(t *testing.T) {
	conform(t, func(r *rank) {
		var sent, received, want []int
		for rank := range r.size {
			want = append(want, 3*rank)
		}
		r.ok(comm.Alltoall(r.Comm, over(blank(3*r.size)).Then(views.AutoDispls(&sent)), growing().Then(views.AutoDispls(&received))))
		equal(r, sent, want)
		equal(r, received, want)
	})
}

func TestARefusedPipeIsReadAnew(t *testing.T) {
	conformChecked(t, func(r *rank) {
		values := slices.Repeat([]string{"old"}, r.size)
		each, in := ser.Each(values).Then(ser.Serialize()), ser.DeserializeEach[string]()
		r.fails(comm.Alltoallv(r.Comm, each, pipe.Of([]byte{})), comm.ErrArgument)
		r.fails(comm.Alltoallv(r.Comm, each.Then(views.As[[64]byte]()), in), comm.ErrArgument)
		r.fails(comm.Alltoall(r.Comm, each, in), comm.ErrArgument)
		for i := range values {
			values[i] = "new"
		}
		r.ok(comm.Alltoallv(r.Comm, each, in))
		equal(r, in.Underlying(), values)
	})
}

func TestACollectiveThatGivesUpReturnsItsLoans(t *testing.T) {
	conform(t, func(r *rank) {
		side, err := r.Dup()
		r.ok(err)
		for _, n := range blockLengths[1:] {
			for root := range min(2, r.size) {
				buf := &lender{data: block(r.me, 0, n)}
				if r.me == 0 && r.size > 1 {
					// The other ranks are late, and the barrier holds up even an unchecked root.
					pending := comm.Ibarrier(r.Comm)
					ctx, cancel := context.WithTimeout(context.Background(), time.Millisecond)
					r.fails(comm.Bcast(r.WithContext(ctx), buf, root), context.DeadlineExceeded)
					cancel()
					is(r, buf.out.Load(), 0)
					clear(buf.data)
					r.ok(comm.Barrier(side))
					r.okStatus(pending.Wait())
				} else {
					r.ok(comm.Barrier(side))
					r.okStatus(comm.Ibarrier(r.Comm).Wait())
					r.ok(comm.Bcast(r.Comm, buf, root))
					equal(r, buf.data, block(root, 0, n))
				}
				r.ok(comm.Barrier(r.Comm))
				is(r, buf.out.Load(), 0)
			}
		}
		r.ok(side.Free())
	})
}
