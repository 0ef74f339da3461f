package comm_test

import (
	"slices"
	"testing"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/pipe"
	"github.com/mpipe-go/mpipe/views"
)

// The block is too long to travel inside the agreement.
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

func TestLoneRankKeepsCollectivesFromItsReceives(t *testing.T) {
	conform(t, func(r *rank) {
		alone, err := r.Split(r.me, 0)
		r.ok(err)
		word, own, got := []int64{0}, block(r.me, 0, 600), make([]int64, 600)
		recv := comm.Irecv(alone, pipe.Of(word), comm.AnySource, comm.AnyTag)
		counts := views.Counts([]int{len(own)})
		r.ok(comm.WaitAll(
			comm.Ialltoallv(alone, pipe.Of(own).Then(counts), pipe.Of(got).Then(counts)),
			comm.Isend(alone, pipe.Of([]int64{7}), 0, 0), recv,
		))
		equal(r, got, own)
		is(r, word[0], 7)
		r.ok(alone.Free())
	})
}
