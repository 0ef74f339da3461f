package device_test

import (
	"slices"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/pipe"
	"github.com/mpipe-go/mpipe/views"
)

// These are faults that other libraries have had. TestComm runs them.

// pass sends one view to the right and receives another from the left.
func (r *rank[B]) pass(out, in device.View[int64, B]) {
	must(comm.Sendrecv(r.c, out.Then(views.Kokkos()), r.right, 0, in.Then(views.Kokkos()), r.left, 0))
}

func (r *rank[B]) layoutsDiffer() {
	columns, rows := must(device.NewColumnMajor[int64](r.q, 2, 3)), must(device.NewView[int64](r.q, 2, 3))
	ok(device.Copy(columns, device.ViewOf(counting(r.me, 6), 2, 3)))
	r.pass(columns, rows)
	wantView(r, rows, counting(r.left, 6)...)
}

func (r *rank[B]) reusedPipeSendsNewData() {
	v, got := must(device.NewView[int64](r.q, 2, 2)).Index(1, 1), make([]int64, 2)
	out := v.Then(views.Kokkos())
	for x := range int64(3) {
		ok(v.Fill(x))
		must(comm.Sendrecv(r.c, out, r.right, 0, pipe.Of(got), r.left, 0))
		wantSlice(r, got, []int64{x, x})
	}
}

func (r *rank[B]) broadcastInPlace() {
	v := viewWith(r.q, counting(100*r.me, 5))
	ok(comm.Bcast(r.c, v.Then(views.Kokkos()), 0))
	ok(addTo(v, 1))
	wantView(r, v, counting(1, 5)...)
}

// A receive must wait too, or the kernel would overwrite what arrived.
func (r *rank[B]) sendWaitsForSlowKernel() {
	other := must(device.Open[B](device.ForRank(r.c)))
	out, in := must(device.NewView[int64](r.q, 2)), must(device.NewView[int64](other, 2))
	ok(slowFill(out, 7))
	r.pass(out, in)
	wantView(r, in, 7, 7)
	ok(slowFill(in, 9))
	r.pass(out, in)
	wantView(r, in, 7, 7)
	ok(other.Close())
}

func (r *rank[B]) requestsFollowSlowKernels() {
	out, in, sum := must(device.NewView[int64](r.q, 2)), must(device.NewView[int64](r.q, 2)), must(device.NewView[int64](r.q, 2))
	ok(slowFill(out, 7))
	ok(slowFill(in, 9))
	ok(slowFill(sum, 1))
	ok(comm.WaitAll(
		comm.Isend(r.c, out.Then(views.Kokkos()).Select([]int{1, 0}), r.right, 0), comm.Irecv(r.c, in.Then(views.Kokkos()), r.left, 0),
		comm.Iallreduce(r.c, sum.Then(views.Kokkos()), sum.Then(views.Kokkos()), comm.Sum)))
	wantView(r, in, 7, 7)
	wantView(r, sum, int64(r.c.Size()), int64(r.c.Size()))
}

func (r *rank[B]) aloneNothingWaits() {
	alone := must(r.c.Split(r.me, 0))
	x, y := must(device.NewView[int64](r.q, 2)), must(device.NewView[int64](r.q, 2, 2)).Index(1, 1)
	from, to := x.Then(views.Kokkos()), y.Then(views.Kokkos())
	ok(r.q.Fence())
	ok(slowFill(x, 7))
	ok(comm.Allreduce(alone, from, to, comm.Sum))
	ok(addTo(y, 1))
	ok(comm.WaitAll(comm.Iallgather(alone, to, from)))
	ok(comm.Allreduce(alone, from, from, comm.Max))
	ok(addTo(x, 1))
	if queued := device.Unawaited(r.q); !device.IsHost[B]() && queued != 5 {
		r.Errorf("%v: the host has waited for all but %d of three kernels and two copies", *new(B), queued)
	}
	wantView(r, x, 9, 9)
	ok(alone.Free())
}

func (r *rank[B]) noStaleTail() {
	const n = 100_000
	scale := device.Program{Source: "KERNEL scale(i64 n, VIEW(double, x), double a) { FOR_EACH(i, n) DATA(x)[i] *= a; }"}.Kernel("scale")
	v, want := viewWith(r.q, slices.Repeat([]float64{1}, n)), 1.0
	x, both := v.Data(), v.Then(views.Kokkos())
	for i := range 10 {
		ok(r.q.For(n, func(lo, hi int) {
			for j := lo; j < hi; j++ {
				x[j] *= 2
			}
		}, scale, v.Arg(), device.Value(2.0)))
		if i%2 == 0 {
			ok(comm.Allreduce(r.c, both, both, comm.Sum))
		} else {
			must(comm.Iallreduce(r.c, both, both, comm.Sum).Wait())
		}
		want *= 2 * float64(r.c.Size())
	}
	wantView(r, v, slices.Repeat([]float64{want}, n)...)
}

// On an axis of one rank the neighbours are the rank itself, and on one of two
// they are each other.
func (r *rank[B]) periodicHalo() {
	for _, ring := range []struct{ left, right int }{{r.me, r.me}, {r.left, r.right}} {
		v := viewWith(r.q, counting(100*r.me, 8), 2, 4)
		face := func(j int) buffer { return v.Index(1, j).Then(views.Kokkos()) }
		must(comm.Sendrecv(r.c, face(2), ring.right, 0, face(0), ring.left, 0))
		ok(comm.WaitAll(comm.Irecv(r.c, face(3), ring.right, 1), comm.Isend(r.c, face(1), ring.left, 1)))
		left, me, right := int64(100*ring.left), int64(100*r.me), int64(100*ring.right)
		wantView(r, v, left+2, me+1, me+2, right+1, left+6, me+5, me+6, right+5)
	}
}

func (r *rank[B]) synchronousStridedSend() {
	v, got := viewWith(r.q, counting(0, 4), 2, 2).Index(1, 1), make([]int64, 2)
	sending := comm.Issend(r.c, v.Then(views.Kokkos()), r.right, 0)
	ok(comm.Barrier(r.c))
	if _, done, err := sending.Test(); done || err != nil {
		r.Errorf("a synchronous send was over before its receive: %v", err)
	}
	ok(comm.Barrier(r.c))
	must(comm.Recv(r.c, pipe.Of(got), r.left, 0))
	must(sending.Wait())
	wantSlice(r, got, []int64{1, 3})
}

func (r *rank[B]) freedInFlight() {
	const n = 1 << 16
	out, in := viewWith(r.q, counting(r.me, n)), must(device.NewView[int64](r.q, n))
	sending := comm.Isend(r.c, out.Then(views.Kokkos()), r.right, 0)
	ok(out.Free())
	viewWith(r.q, make([]int64, n))
	ok(comm.Barrier(r.c))
	must(comm.Recv(r.c, in.Then(views.Kokkos()), r.left, 0))
	must(sending.Wait())
	wantView(r, in, counting(r.left, n)...)
	wantErr(r, comm.Send(r.c, out.Then(views.Kokkos()), r.right, 0), device.ErrFreed)
}

func (r *rank[B]) mistakes() {
	for _, n := range []int{4, 1 << 14} {
		short := newGuarded(r.q, r.random, asInt64, n/2)
		_, err := comm.Sendrecv(r.c, viewWith(r.q, counting(0, n)).Then(views.Kokkos()), r.right, 0, short.view.Then(views.Kokkos()), r.left, 0)
		wantErr(r, err, comm.ErrTruncated)
		short.expect(r, must(short.view.ToSlice()))
	}
	v := viewWith(r.q, counting(0, 4))
	wantErr(r, comm.Allreduce(r.c, v.Slice(0, 0, 3).Then(views.Kokkos()), v.Slice(0, 1, 4).Then(views.Kokkos()), comm.Sum), nil, "overlap")
	if r.me == 0 {
		ok(v.Free())
	}
	wantErr(r, comm.Bcast(r.c, v.Then(views.Kokkos()), 1), nil, "freed")
	ok(comm.Barrier(r.c))
}
