package comm_test

import (
	"slices"
	"testing"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/pipe"
	"github.com/mpipe-go/mpipe/views"
)

// The block is too long to ride in the agreement.
func TestLoneRankKeepsItsDisplacement(t *testing.T) {
	conform(t, func(r *rank) {
		alone, err := r.Split(r.me, 0)
		r.ok(err)
		own := block(r.me, 0, 600)
		want := slices.Concat([]int64{guard}, own)
		for _, inPlace := range []bool{false, true} {
			all, send := slices.Repeat([]int64{guard}, len(want)), own
			if inPlace {
				send = all[1:]
				copy(send, own)
			}
			r.ok(comm.Allgatherv(alone, pipe.Of(send), pipe.Pipe(pipe.Of(all), views.Counts([]int{len(own)}), views.Displs([]int{1}))))
			equal(r, all, want, inPlace)
		}
		r.ok(alone.Free())
	})
}
