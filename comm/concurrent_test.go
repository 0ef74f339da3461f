package comm_test

import (
	"errors"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/pipe"
	"github.com/mpipe-go/mpipe/proptest"
)

// sums are the ways to sum one number over the ranks.
var sums = map[string]func(c *comm.Comm, x int) (int, error){
	"blocking": func(c *comm.Comm, x int) (int, error) { return comm.AllreduceValue(c, x, comm.Sum) },
	"nonblocking": func(c *comm.Comm, x int) (int, error) {
		s := pipe.Of([]int{x})
		_, err := comm.Iallreduce(c, s, s, comm.Sum).Wait()
		return s[0], err
	},
}

func TestConcurrentCollectivesFailInsteadOfMixing(t *testing.T) {
	conformChecked(t, func(r *rank) {
		if r.size == 1 {
			return
		}
		c, err := r.Dup()
		r.ok(err)
		// Rank 0 has two goroutines in a sum at once. Only then do the others join,
		// with their operands in an order of their own.
		var errs [2]error
		if r.me == 0 {
			var wg sync.WaitGroup
			for i := range errs {
				wg.Go(func() { _, errs[i] = comm.AllreduceValue(c, i, comm.Sum) })
			}
			comm.AwaitOverlap(c)
			r.ok(comm.Barrier(r.Comm))
			wg.Wait()
		} else {
			r.ok(comm.Barrier(r.Comm))
			for i := range errs {
				_, errs[i] = comm.AllreduceValue(c, 1-i, comm.Sum)
			}
		}
		for _, err := range append(errs[:], comm.Barrier(c)) {
			r.fails(err, comm.ErrMismatch, "rank 0", "Dup", "concurrent_test.go:")
		}
		r.ok(c.Free())
	})
}

func TestRacingGoroutinesGetTheirOwnSumsOrAnError(t *testing.T) {
	if proptest.Launched() {
		t.Skip("it needs a job of its own: earlier tests may have used up the pauses that expose a race")
	}
	conform(t, func(r *rank) {
		for _, sum := range sorted(sums) {
			c, err := r.Dup()
			r.ok(err)
			var wg, started sync.WaitGroup
			var wrong atomic.Int32
			started.Add(2)
			for _, x := range []int{1, 1000} {
				wg.Go(func() {
					started.Done()
					started.Wait()
					for range 10 {
						if got, err := sum(c, x); err == nil && got != x*r.size || err != nil && !errors.Is(err, comm.ErrMismatch) {
							wrong.Add(1)
						}
					}
				})
			}
			wg.Wait()
			is(r, wrong.Load(), 0)
			r.ok(c.Free())
		}
	})
}

func TestGoroutinesMayTakeTurnsAtCollectives(t *testing.T) {
	conform(t, func(r *rank) {
		for _, sum := range sorted(sums) {
			for i := range 6 {
				turn := func() {
					got, err := sum(r.Comm, i)
					r.ok(err)
					is(r, got, i*r.size)
				}
				// The ranks differ in both the goroutine and the line that call.
				if (r.me+i)%3 == 0 {
					turn()
					continue
				}
				var wg sync.WaitGroup
				wg.Go(turn)
				wg.Wait()
			}
		}

		// One goroutine waits for a collective while another calls the next.
		s := pipe.Of([]int{1})
		first := comm.Iallreduce(r.Comm, s, s, comm.Sum)
		waited := make(chan error)
		go func() { waited <- comm.WaitAll(first) }()
		second, err := comm.AllreduceValue(r.Comm, 1000, comm.Sum)
		r.ok(errors.Join(err, <-waited))
		equal(r, []int{s[0], second}, []int{r.size, 1000 * r.size})
	})
}
