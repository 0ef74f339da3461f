package comm_test

import (
	"math"
	"testing"

	"github.com/mpipe-go/mpipe/comm"
)

func TestEach(t *testing.T) {
	type vector [3]float64
	conform(t, func(r *rank) {
		value := func(rank, i int) vector { return vector{float64(rank), float64(i - rank), 0.5} }
		add := func(a, b vector) vector { return vector{a[0] + b[0], a[1] + b[1], a[2] + b[2]} }
		checkReductions(r, comm.Each[vector](comm.Sum[float64]), add, value)

		most := func(a, b [2]int8) [2]int8 { return [2]int8{max(a[0], b[0]), max(a[1], b[1])} }
		checkOp(r, comm.Each[[2]int8](comm.Max[int8]), most,
			func(rank, i int) [2]int8 { return [2]int8{int8(rank * i), int8(-rank)} }, [2]int8{math.MinInt8, math.MinInt8})

		last := comm.Each[[2]int](comm.Func(func(_, b int) int { return b }))
		got, err := comm.AllreduceValue(r.Comm, [2][2]int{{r.me, 1}, {2, -r.me}}, comm.Each[[2][2]int](last))
		r.ok(err)
		is(r, got, [2][2]int{{r.size - 1, 1}, {2, 1 - r.size}})
	})
}

func TestEachOfDifferentOps(t *testing.T) {
	conformChecked(t, func(r *rank) {
		if r.size == 1 {
			return
		}
		op := comm.Each[[2]int](comm.Sum[int])
		if r.me == 1 {
			op = comm.Each[[2]int](comm.Max[int])
		}
		_, err := comm.AllreduceValue(r.Comm, [2]int{}, op)
		r.fails(err, comm.ErrMismatch, "Sum on each element", "Max on each element")
	})
}

func TestEachOfBuiltinAllocatesNothing(t *testing.T) {
	if n := testing.AllocsPerRun(10, func() { comm.Each[[3]float64](comm.Sum[float64]) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}
