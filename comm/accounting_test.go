package comm_test

import (
	"context"
	"runtime"
	"sync/atomic"
	"testing"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/pipe"
)

func TestElementTypesAreChecked(t *testing.T) {
	type onlyTheSenderKnows struct{ X, Y float32 }
	conformChecked(t, func(r *rank) {
		for _, n := range []int{1, 10_000} {
			send := comm.Isend(r.Comm, pipe.Of(make([]onlyTheSenderKnows, n)), r.right, 3)
			got := blank(n)
			_, err := comm.Recv(r.Comm, pipe.Of(got), r.left, 3)
			r.fails(err, comm.ErrMismatch, "sent comm_test.onlyTheSenderKnows with tag 3, but the buffer holds int64")
			equal(r, got, blank(n))
			r.okStatus(send.Wait())
		}
	})
}

func TestNoMessageOutlivesItsCommunicator(t *testing.T) {
	conformChecked(t, func(r *rank) {
		ended, cancel := context.WithCancel(context.Background())
		cancel()
		for _, n := range []int{1, 10_000} {
			old, err := r.Dup()
			r.ok(err)
			_, _, err = comm.RecvValue[int64](old.WithContext(ended), comm.AnySource, 0)
			r.fails(err, context.Canceled)
			r.ok(comm.Barrier(r.Comm))
			// One message has a receive that gave up, and the other a send that did.
			_ = comm.SendSlice(old.WithContext(ended), blank(n), r.right, 0)
			r.fails(comm.Ssend(old.WithContext(ended), pipe.Of(blank(n)), r.right, 1), context.Canceled)
			r.ok(old.Free())

			fresh, err := r.Dup()
			r.ok(err)
			r.ok(comm.SendValue[int64](fresh, 222, r.right, 0))
			got, _, err := comm.RecvValue[int64](fresh, r.left, comm.AnyTag)
			r.ok(err)
			is(r, got, 222)
			r.ok(fresh.Free())
		}
	})
}

func TestARefusedFreeDisturbsNoOtherCall(t *testing.T) {
	conformChecked(t, func(r *rank) {
		dup, err := r.Dup()
		r.ok(err)
		// Rank 0's request has every rank's Free refused.
		var pending *comm.Request
		if r.me == 0 {
			pending = comm.Irecv(dup, growing(), 0, 1)
		}
		for _, c := range []*comm.Comm{r.World(), dup} {
			var stop atomic.Bool
			sends := make(chan error)
			go func() {
				var err error
				for err == nil && !stop.Load() {
					err = comm.SendValue(c, 0, comm.ProcNull, 0)
					runtime.Gosched()
				}
				sends <- err
			}()
			for range 20 {
				r.fails(c.Free(), comm.ErrArgument)
			}
			stop.Store(true)
			r.ok(<-sends)
		}
		r.ok(pending.Cancel())
		_, _ = pending.Wait()
		r.ok(dup.Free())
	})
}
