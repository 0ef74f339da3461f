package comm_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/pipe"
	"github.com/mpipe-go/mpipe/views"
)

// many is a number of waiters or requests that a quadratic cost would make take minutes.
func many(r *rank, n int) int {
	if testing.Short() || r.size > 2 {
		return n / 50
	}
	return n
}

func TestManyGoroutinesWait(t *testing.T) {
	conform(t, func(r *rank) {
		n := many(r, 5000)
		got, errs := make([]int64, n), make([]error, n)
		var wg sync.WaitGroup
		for i := range n {
			wg.Go(func() { got[i], _, errs[i] = comm.RecvValue(r.Comm, r.left, comm.Tag[int64](i)) })
		}
		want := block(0, 0, n)
		for _, i := range rand.New(rand.NewPCG(1, 2)).Perm(n) {
			r.ok(comm.SendValue(r.Comm, want[i], r.right, comm.Tag[int64](i)))
		}
		wg.Wait()
		r.ok(errors.Join(errs...))
		equal(r, got, want)
	})
}

func TestManyRequestsInAnyOrder(t *testing.T) {
	conform(t, func(r *rank) {
		n := many(r, 50_000)
		if unchecked {
			n /= 10 // MPI searches its own queue of unexpected messages
		}
		for _, sendFirst := range []bool{false, true} {
			got, want, reqs := make([]int64, n), block(0, 0, n), make([]*comm.Request, n)
			send := func() {
				for i := range n {
					r.ok(comm.SendValue(r.Comm, want[n-1-i], r.right, comm.Tag[int64](n-1-i)))
				}
			}
			if sendFirst {
				send()
			}
			for i := range reqs {
				reqs[i] = comm.Irecv(r.Comm, pipe.Of(got[i:i+1]), []int{r.left, comm.AnySource}[i%2], comm.Tag[int64](i))
			}
			if !sendFirst {
				send()
			}
			for range n {
				i, status, err := comm.WaitAny(reqs...)
				r.ok(err)
				is(r, status.Tag, i)
				is(r, got[i], want[i])
			}
			i, _, _ := comm.WaitAny(reqs...)
			is(r, i, -1)
			r.ok(comm.Barrier(r.Comm))
		}
	})
}

// Long lists of requests are found by hints, which another WaitAny may take.
func TestWaitAnyOnSeveralGoroutines(t *testing.T) {
	conform(t, func(r *rank) {
		const lists, each = 3, 100
		var wg sync.WaitGroup
		var errs [lists]error
		for list := range lists {
			wg.Go(func() {
				reqs := make([]*comm.Request, each)
				for i := range reqs {
					reqs[i] = comm.Irecv(r.Comm, pipe.Of(blank(1)), r.left, comm.Tag[int64](list*each+i))
				}
				for i, _, err := comm.WaitAny(reqs...); i >= 0; i, _, err = comm.WaitAny(reqs...) {
					errs[list], reqs[i] = errors.Join(errs[list], err), nil
				}
			})
		}
		for _, tag := range rand.New(rand.NewPCG(3, 4)).Perm(lists * each) {
			if r.ok(comm.SendValue(r.Comm, 1, r.right, comm.Tag[int64](tag))); tag%30 == 0 {
				time.Sleep(time.Millisecond)
			}
		}
		wg.Wait()
		r.ok(errors.Join(errs[:]...))
	})
}

// A library sends a long strided message in pieces, and only while it is called.
// A receive that gives up on it leaves its buffer alone, and the message for the next.
func TestGivingUpOnAMessageThatIsArriving(t *testing.T) {
	conform(t, func(r *rank) {
		const rows, columns = 1024, 512
		data := block(0, 0, 2*rows*columns)
		view := device.ViewOf(data, rows, 2*columns).Slice(1, 0, columns)
		want, _ := view.ToSlice()
		send := comm.Isend(r.Comm, view.Then(views.Kokkos()), r.right, 0)
		ctx, cancel := context.WithCancel(context.Background())
		cancel()
		r.okStatus(comm.Probe[int64](r.Comm, r.left, 0))
		got := blank(len(want))
		_, err := comm.Recv(r.WithContext(ctx), pipe.Of(got), r.left, 0)
		if err != nil {
			r.fails(err, context.Canceled)
			equal(r, got, blank(len(want)), "after giving up")
			r.okStatus(comm.Recv(r.Comm, pipe.Of(got), r.left, 0))
		}
		equal(r, got, want)
		r.okStatus(send.Wait())
	})
}

func TestAMessageThatHasArrivedBeatsAnEndedContext(t *testing.T) {
	conform(t, func(r *rank) {
		ctx, cancel := context.WithCancel(context.Background())
		cancel()
		r.ok(comm.SendValue[int64](r.WithContext(ctx), 5, r.right, 0))
		r.okStatus(comm.Probe[int64](r.Comm, r.left, 0))
		got, _, err := comm.RecvValue[int64](r.WithContext(ctx), r.left, 0)
		r.ok(err)
		is(r, got, 5)
	})
}
