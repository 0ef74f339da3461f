package comm_test

import (
	"slices"
	"testing"
	"time"

	"github.com/samber/lo"

	"github.com/mpipe-go/mpipe/comm"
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
