package device_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/internal/testing/mpitest"
	"github.com/mpipe-go/mpipe/pipe"
	"github.com/mpipe-go/mpipe/views"
)

// TestComm is one job, because MPI starts once in a process.
func TestComm(t *testing.T) {
	var suites []func(*comm.Comm) error
	onEach(t,
		func(_ *testing.T, _ *device.Queue[device.Host]) { suites = append(suites, commSuite[device.Host](t)) },
		func(_ *testing.T, _ *device.Queue[device.OpenCL]) {
			suites = append(suites, commSuite[device.OpenCL](t))
		},
		func(_ *testing.T, _ *device.Queue[device.CUDA]) { suites = append(suites, commSuite[device.CUDA](t)) })
	check(t, comm.Run(func(c *comm.Comm) error {
		for _, suite := range suites {
			if err := suite(c); err != nil {
				return err
			}
		}
		if t.Failed() {
			return errors.New("a check failed")
		}
		return nil
	}, comm.Ranks(3)))
}

func TestCommUnderMPI(t *testing.T) { mpitest.Relaunch(t, "^TestComm$", 2) }

// A rank is one rank of a job on one backend. A failure to communicate panics,
// which ends the job.
type rank[B device.Backend] struct {
	*testing.T
	c               *comm.Comm
	q               *device.Queue[B]
	random          *rand.Rand
	me, left, right int
}

func ok(err error) { must(0, err) }

func commSuite[B device.Backend](t *testing.T) func(*comm.Comm) error {
	return func(c *comm.Comm) error {
		q := must(device.Open[B](device.ForRank(c)))
		me, size := c.Rank(), c.Size()
		r := &rank[B]{t, c, q, rand.New(rand.NewPCG(13, uint64(me))), me, (me + size - 1) % size, (me + 1) % size}
		r.everyAdaptorInEveryCall()
		r.selfSizing()
		r.layoutsDiffer()
		r.reusedPipeSendsNewData()
		r.broadcastInPlace()
		r.sendWaitsForSlowKernel()
		r.requestsFollowSlowKernels()
		r.aloneNothingWaits()
		r.noStaleTail()
		r.periodicHalo()
		r.synchronousStridedSend()
		r.freedInFlight()
		r.mistakes()
		return q.Close()
	}
}

type buffer = pipe.SendRecvBuffer[int64]

// A container calls use with a pipe over a copy of data, and returns what it
// holds afterwards.
type container func(data []int64, stage pipe.Stage, use func(buffer)) []int64

func plainSlice(data []int64, stage pipe.Stage, use func(buffer)) []int64 {
	data = slices.Clone(data)
	use(pipe.Of(data).Then(stage))
	return data
}

func (r *rank[B]) containers() []container {
	return []container{
		plainSlice,
		func(data []int64, stage pipe.Stage, use func(buffer)) []int64 {
			g := newGuarded(r.q, r.random, asInt64, 2, len(data)/2)
			ok(device.Copy(g.view, device.ViewOf(data, 2, len(data)/2)))
			use(pipe.Pipe(g.view, views.Kokkos(), stage))
			after := must(g.view.ToSlice())
			g.expect(r, after)
			ok(g.whole.Free())
			return after
		},
		func(data []int64, stage pipe.Stage, use func(buffer)) []int64 {
			v := must(device.VectorOf(r.q, data))
			defer func() { ok(v.Free()) }()
			use(pipe.Pipe(v, views.Thrust(), stage))
			return must(v.ToSlice())
		},
		func(data []int64, stage pipe.Stage, use func(buffer)) []int64 {
			data = slices.Clone(data)
			b := must(device.BufferOf(r.q, data))
			r.q.Submit(func(h *device.Handler[B]) {
				a := b.ReadWrite(h)
				h.HostTask(func(ih device.Interop) error { use(pipe.Pipe(a, views.SYCL(ih), stage)); return nil })
			})
			ok(b.Close())
			return data
		},
		func(data []int64, stage pipe.Stage, use func(buffer)) []int64 {
			data = slices.Clone(data)
			b := must(device.BufferOf(r.q, data))
			a := must(b.HostReadWrite())
			use(pipe.Pipe(a, views.SYCLHost(), stage))
			a.Release()
			ok(b.Close())
			return data
		},
	}
}

// A call has buffers of so many elements, with stages, and a blocking and a
// nonblocking form.
type call struct {
	name                 string
	sent, received       int
	sendStage, recvStage pipe.Stage
	block                func(s, r buffer) error
	start                func(s, r buffer) *comm.Request
}

func (r *rank[B]) calls(n int) []call {
	type request = *comm.Request
	c, all, root := r.c, n*r.c.Size(), r.c.Size()-1
	none := func(l pipe.Layer) pipe.Layer { return l }
	// Blocks in reverse order, with gaps that must stay as they were.
	counts, displs := slices.Repeat([]int{n - 2}, c.Size()), make([]int, c.Size())
	for i := range displs {
		displs[i] = all - (i+1)*n + 1
	}
	blocks := func(l pipe.Layer) pipe.Layer { return views.Displs(displs)(views.Counts(counts)(l)) }
	part, inOrder := views.Count(n-2), comm.Func(func(a, b int64) int64 { return b })
	finish := func(sending, receiving request) request { must(receiving.Wait()); return sending }
	return []call{
		{"Send", n, n + 2, none, none,
			func(s, b buffer) error {
				receiving := comm.Irecv(c, b, r.left, 0)
				return errors.Join(comm.Send(c, s, r.right, 0), comm.WaitAll(receiving))
			},
			func(s, b buffer) request { return finish(comm.Issend(c, s, r.right, 0), comm.Irecv(c, b, r.left, 0)) }},
		{"Recv", n, n, part, none,
			func(s, b buffer) error {
				sending := comm.Isend(c, s, r.right, 0)
				must(comm.Recv(c, b, comm.AnySource, 0))
				return errors.Join(comm.WaitAll(sending), comm.Barrier(c))
			},
			func(s, b buffer) request { return comm.Isendrecv(c, s, r.me, 1, b, r.me, 1) }},
		{"Sendrecv", n, n, none, none,
			func(s, b buffer) error { _, err := comm.Sendrecv(c, s, r.right, 0, b, r.left, 0); return err },
			func(s, b buffer) request { return comm.Isendrecv(c, s, r.right, 0, b, r.left, 0) }},
		{"Bcast", 0, n, none, none,
			func(_, b buffer) error { return comm.Bcast(c, b, root) },
			func(_, b buffer) request { return comm.Ibcast(c, b, root) }},
		{"Gather", n, all, none, none,
			func(s, b buffer) error { return comm.Gather(c, s, b, root) },
			func(s, b buffer) request { return comm.Igather(c, s, b, root) }},
		{"Gatherv", n, all, part, blocks,
			func(s, b buffer) error { return comm.Gatherv(c, s, b, root) },
			func(s, b buffer) request { return comm.Igatherv(c, s, b, root) }},
		{"Scatter", all, n, none, none,
			func(s, b buffer) error { return comm.Scatter(c, s, b, root) },
			func(s, b buffer) request { return comm.Iscatter(c, s, b, root) }},
		{"Scatterv", all, n, blocks, part,
			func(s, b buffer) error { return comm.Scatterv(c, s, b, root) },
			func(s, b buffer) request { return comm.Iscatterv(c, s, b, root) }},
		{"Allgather", n, all, none, none,
			func(s, b buffer) error { return comm.Allgather(c, s, b) },
			func(s, b buffer) request { return comm.Iallgather(c, s, b) }},
		{"Allgatherv", n, all, part, blocks,
			func(s, b buffer) error { return comm.Allgatherv(c, s, b) },
			func(s, b buffer) request { return comm.Iallgatherv(c, s, b) }},
		{"Alltoall", all, all, none, none,
			func(s, b buffer) error { return comm.Alltoall(c, s, b) },
			func(s, b buffer) request { return comm.Ialltoall(c, s, b) }},
		{"Alltoall in place", 0, all, none, none,
			func(_, b buffer) error { return comm.Alltoall(c, b, b) },
			func(_, b buffer) request { return comm.Ialltoall(c, b, b) }},
		{"Alltoallv", all, all, blocks, blocks,
			func(s, b buffer) error { return comm.Alltoallv(c, s, b) },
			func(s, b buffer) request { return comm.Ialltoallv(c, s, b) }},
		{"Reduce", n, n, none, none,
			func(s, b buffer) error { return comm.Reduce(c, s, b, comm.Max, root) },
			func(s, b buffer) request { return comm.Ireduce(c, s, b, inOrder, root) }},
		{"Allreduce", n, n, none, none,
			func(s, b buffer) error { return comm.Allreduce(c, s, b, comm.Sum) },
			func(s, b buffer) request { return comm.Iallreduce(c, s, b, comm.Sum) }},
		{"Allreduce in place", 0, n, none, none,
			func(_, b buffer) error { return comm.Allreduce(c, b, b, inOrder) },
			func(_, b buffer) request { return comm.Iallreduce(c, b, b, comm.Sum) }},
		{"ReduceScatter", all, n, none, none,
			func(s, b buffer) error { return comm.ReduceScatter(c, s, b, comm.Sum) },
			func(s, b buffer) request { return comm.IreduceScatter(c, s, b, comm.Sum) }},
		{"Scan", n, n, none, none,
			func(s, b buffer) error { return comm.Scan(c, s, b, comm.Sum) },
			func(s, b buffer) request { return comm.Iscan(c, s, b, comm.Sum) }},
		{"Exscan", n, n, none, none,
			func(s, b buffer) error { return comm.Exscan(c, s, b, comm.Sum) },
			func(s, b buffer) request { return comm.Iexscan(c, s, b, comm.Sum) }},
	}
}

// Each container must end as a plain slice does in the same call. Ranks use
// unlike containers at once, and messages are both small and large.
func (r *rank[B]) everyAdaptorInEveryCall() {
	containers := r.containers()
	for _, n := range []int{4, 10_000} {
		for _, k := range r.calls(n) {
			input, before := counting(1e6*(r.me+1), k.sent), counting(-1e6*(r.me+1), k.received)
			nonblocking := func(s, b buffer) error { return comm.WaitAll(k.start(s, b)) }
			for form, do := range []func(s, b buffer) error{k.block, nonblocking} {
				run := func(from, to container) (received []int64) {
					sent := from(input, k.sendStage, func(s buffer) {
						received = to(before, k.recvStage, func(b buffer) { ok(do(s, b)) })
					})
					return append(received, sent...)
				}
				want := run(plainSlice, plainSlice)
				for i := range containers {
					from, to := (i+r.me)%len(containers), (i+r.me+form)%len(containers)
					if got := run(containers[from], containers[to]); !slices.Equal(got, want) {
						r.Errorf("%v: rank %d: %s of %d, form %d, from container %d to %d: got %.200s, want %.200s",
							*new(B), r.me, k.name, n, form, from, to, fmt.Sprint(got), fmt.Sprint(want))
					}
				}
			}
		}
	}
}

func (r *rank[B]) selfSizing() {
	view := views.AutoKokkosLabeled[int64](r.q, "in")
	vector := pipe.Pipe(must(device.NewVector[int64](r.q, 1)), views.Thrust(), views.Resize())
	for _, n := range []int{3, 0, 1 << 17, 2} {
		out := viewWith(r.q, counting(r.me, n+r.me)).Then(views.Kokkos())
		first, second := comm.Irecv(r.c, view, r.left, 1), comm.Isend(r.c, out, r.right, 2)
		ok(comm.Send(r.c, out, r.right, 1))
		must(comm.Recv(r.c, vector, r.left, 2))
		ok(comm.WaitAll(first, second))
		wantView(r, view.Underlying(), counting(r.left, n+r.left)...)
		wantView(r, vector.Underlying().View(), counting(r.left, n+r.left)...)

		var all []int64
		for i := range r.c.Size() {
			all = append(all, counting(i, n+i)...)
		}
		ok(comm.Allgatherv(r.c, out, view))
		wantView(r, view.Underlying(), all...)
		ok(comm.Bcast(r.c, vector, 0))
		wantView(r, vector.Underlying().View(), counting(r.c.Size()-1, n+r.c.Size()-1)...)
	}
}
