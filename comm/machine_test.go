package comm_test

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/internal/testing/mpitest"
	"github.com/mpipe-go/mpipe/pipe"
	"github.com/mpipe-go/mpipe/views"
)

// These tests use up what the processes of a machine have in shared memory.

// The lengths take turns between those that always fit in a ring, those that do if there is room, and longer ones.
func TestMessagesStayInOrderWhenTheReceiverIsBehind(t *testing.T) {
	conform(t, func(r *rank) {
		length := func(i int) int { return []int{1, 400, 8000, 20, 9000}[i%5] }
		const messages = 300
		if r.me%2 == 1 {
			time.Sleep(5 * time.Millisecond)
		}
		sends := lo.Times(messages, func(i int) *comm.Request {
			return comm.Isend(r.Comm, pipe.Of(block(r.me, i%100, length(i))), r.right, 0)
		})
		for i := range messages {
			got := views.Auto[int64]()
			r.okStatus(comm.Recv(r.Comm, got, r.left, 0))
			equal(r, got.Underlying(), block(r.left, i%100, length(i)), i)
		}
		r.ok(comm.WaitAll(sends...))
	})
}

// The first two ranks have more communicators than the others, so they run out at different times.
func TestLongCollectivesOnManyCommunicatorsAtOnce(t *testing.T) {
	conformChecked(t, func(r *rank) {
		var extra []*comm.Comm
		for range 3 {
			extra = append(extra, lo.Must(r.Split(lo.Ternary(r.me < 2, 0, -1), 0)))
		}
		for range 2 {
			all := lo.Times(66, func(int) *comm.Comm { return lo.Must(r.Dup()) })
			sums := lo.Times(len(all), func(i int) pipe.Slice[int] { return slices.Repeat([]int{i}, 1000) })
			r.ok(comm.WaitAll(lo.Times(len(all), func(i int) *comm.Request {
				i = (i + 7*r.me) % len(all)
				return comm.Iallreduce(all[i], sums[i], sums[i], comm.Sum)
			})...))
			for i, c := range all {
				equal(r, sums[i], slices.Repeat([]int{i * r.size}, 1000), i)
				r.ok(c.Free())
			}
		}
		for _, c := range extra {
			r.ok(c.Free())
		}
	})
}

// MPICH has room for about 2,000 communicators, and one that spans machines would like three.
func TestLongCollectivesWhenCommunicatorsRunOut(t *testing.T) {
	if os.Getenv("TEST_EXHAUST") == "" {
		mpitest.Each(t, func(t *testing.T, l mpitest.Launcher) {
			if !strings.Contains(l.Version, "4.0") || l.OpenMPI || testing.Short() {
				t.Skip("it takes seconds, and relies on the limit of MPICH 4.0")
			}
			l.Test(t, "^TestLongCollectivesWhenCommunicatorsRunOut$", 3, append([]string{"TEST_EXHAUST=1"}, mpitest.TwoMachines...)...)
		})
		return
	}
	conform(t, func(r *rank) {
		var all []*comm.Comm
		for {
			c, err := r.Dup()
			if err != nil {
				r.fails(err, err, "free the communicators")
				break
			}
			all = append(all, c)
		}
		// The first has a hierarchy, so freeing it leaves room for three. A split that spans no machines takes one
		// of those, and the new duplicate then gets only one of the two that its hierarchy needs.
		r.ok(all[0].Free())
		all = append(all[1:], lo.Must(r.Split(r.me, 0)), lo.Must(r.Dup()))
		sum := pipe.Of(slices.Repeat([]int{1}, 3000))
		r.ok(comm.Allreduce(all[len(all)-1], sum, sum, comm.Sum))
		is(r, sum[2999], r.size)
		for _, c := range all {
			r.ok(c.Free())
		}
	})
}
