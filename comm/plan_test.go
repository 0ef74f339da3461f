package comm_test

import (
	"context"
	"errors"
	"os"
	"slices"
	"testing"

	"github.com/samber/lo"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/pipe"
	"github.com/mpipe-go/mpipe/proptest"
	"github.com/mpipe-go/mpipe/views"
)

type intPipe = *pipe.Buffer[int, []int]

// A plannedCall is a collective in both forms. Its buffers have some blocks each, where 0 stands
// for one for each rank. Those that have several get counts if the call takes them.
type plannedCall struct {
	sent, received int
	varying        bool
	plan           func(c *comm.Comm, send, recv intPipe) (*comm.Plan, error)
	call           func(c *comm.Comm, send, recv intPipe) error
}

func withRoot[R any](f func(*comm.Comm, intPipe, intPipe, int) R) func(*comm.Comm, intPipe, intPipe) R {
	return func(c *comm.Comm, send, recv intPipe) R { return f(c, send, recv, c.Size()-1) }
}

func plannedCalls() map[string]plannedCall {
	type plan = *comm.Plan
	rooted := func(sent, received int, varying bool, init func(*comm.Comm, intPipe, intPipe, int) (plan, error), call func(*comm.Comm, intPipe, intPipe, int) error) plannedCall {
		return plannedCall{sent, received, varying, func(c *comm.Comm, s, r intPipe) (plan, error) { return init(c, s, r, c.Size()-1) }, withRoot(call)}
	}
	reducing := func(sent int, op comm.Op[int], init func(*comm.Comm, intPipe, intPipe, comm.Op[int]) (plan, error), call func(*comm.Comm, intPipe, intPipe, comm.Op[int]) error) plannedCall {
		return plannedCall{sent, 1, false, func(c *comm.Comm, s, r intPipe) (plan, error) { return init(c, s, r, op) }, func(c *comm.Comm, s, r intPipe) error { return call(c, s, r, op) }}
	}
	neighbors := func(sent int, varying bool, init func(comm.Topology, intPipe, intPipe) (plan, error), call func(comm.Topology, intPipe, intPipe) error) plannedCall {
		return plannedCall{sent, 2, varying, func(c *comm.Comm, s, r intPipe) (plan, error) { return init(c, s, r) }, func(c *comm.Comm, s, r intPipe) error { return call(c, s, r) }}
	}
	first := comm.Func(func(a, _ int) int { return a })
	return map[string]plannedCall{
		"Barrier": {1, 1, false, func(c *comm.Comm, _, _ intPipe) (plan, error) { return comm.BarrierInit(c) }, func(c *comm.Comm, _, _ intPipe) error { return comm.Barrier(c) }},
		"Bcast": rooted(1, 1, false,
			func(c *comm.Comm, _, r intPipe, root int) (plan, error) { return comm.BcastInit(c, r, root) },
			func(c *comm.Comm, _, r intPipe, root int) error { return comm.Bcast(c, r, root) }),
		"Reduce": rooted(1, 1, false,
			func(c *comm.Comm, s, r intPipe, root int) (plan, error) {
				return comm.ReduceInit(c, s, r, comm.Max, root)
			},
			func(c *comm.Comm, s, r intPipe, root int) error { return comm.Reduce(c, s, r, comm.Max, root) }),
		"Gather":             rooted(1, 0, false, comm.GatherInit, comm.Gather),
		"Gatherv":            rooted(1, 0, true, comm.GathervInit, comm.Gatherv),
		"Scatter":            rooted(0, 1, false, comm.ScatterInit, comm.Scatter),
		"Scatterv":           rooted(0, 1, true, comm.ScattervInit, comm.Scatterv),
		"Allgather":          {1, 0, false, comm.AllgatherInit[int, intPipe, intPipe], comm.Allgather[int, intPipe, intPipe]},
		"Allgatherv":         {1, 0, true, comm.AllgathervInit[int, intPipe, intPipe], comm.Allgatherv[int, intPipe, intPipe]},
		"Alltoall":           {0, 0, false, comm.AlltoallInit[int, intPipe, intPipe], comm.Alltoall[int, intPipe, intPipe]},
		"Alltoallv":          {0, 0, true, comm.AlltoallvInit[int, intPipe, intPipe], comm.Alltoallv[int, intPipe, intPipe]},
		"Allreduce":          reducing(1, comm.Sum, comm.AllreduceInit, comm.Allreduce),
		"Allreduce by Func":  reducing(1, first, comm.AllreduceInit, comm.Allreduce),
		"ReduceScatter":      reducing(0, comm.Sum, comm.ReduceScatterInit, comm.ReduceScatter),
		"Scan":               reducing(1, first, comm.ScanInit, comm.Scan),
		"Exscan":             reducing(1, comm.Sum, comm.ExscanInit, comm.Exscan),
		"NeighborAllgather":  neighbors(1, false, comm.NeighborAllgatherInit, comm.NeighborAllgather),
		"NeighborAllgatherv": neighbors(1, true, comm.NeighborAllgathervInit, comm.NeighborAllgatherv),
		"NeighborAlltoall":   neighbors(2, false, comm.NeighborAlltoallInit, comm.NeighborAlltoall),
		"NeighborAlltoallv":  neighbors(2, true, comm.NeighborAlltoallvInit, comm.NeighborAlltoallv),
	}
}

func TestPlansGiveWhatTheirCallsDo(t *testing.T) {
	calls := plannedCalls()
	conform(t, func(r *rank) {
		ring := lo.Must(r.Cart([]int{0}, []bool{true}))
		for i, name := range slices.Sorted(slices.Values(lo.Keys(calls))) {
			c := calls[name]
			// Each call has data that is too long to travel inline, and takes turns with the other lengths.
			for _, n := range []int{600, []int{1, 33000}[(i+r.size)%2]} {
				buffer := func(blocks int) intPipe {
					b := pipe.New(make(pipe.Slice[int], n*lo.Ternary(blocks == 0, r.size, blocks)))
					if c.varying && blocks != 1 {
						return b.Then(views.Counts(slices.Repeat([]int{n}, len(b.Underlying())/n)))
					}
					return b
				}
				send, got, want := buffer(c.sent), buffer(c.received), buffer(c.received)
				got.Underlying()[0] = guard
				plan := lo.Must(c.plan(ring.Comm, send, got))
				is(r, got.Underlying()[0], guard)
				for start := range 2 {
					for _, b := range []intPipe{send, got, want} {
						copy(b.Underlying(), lo.RangeFrom(1e6*r.me+start, len(b.Underlying())))
					}
					r.okStatus(lo.Ternary((start+r.me)%2 == 0, plan.Run, func() (comm.Status, error) { return plan.Start().Wait() })())
					r.ok(c.call(ring.Comm, send, want))
					equal(r, got.Underlying(), want.Underlying(), name, n)
				}
				r.ok(plan.Free())
			}
		}
		r.ok(ring.Free())
	})
}

func TestPlansMayStartInAnyOrder(t *testing.T) {
	conform(t, func(r *rank) {
		sums, greatest, got := slices.Repeat([]int{1}, 600), []int{r.me}, views.Auto[int]()
		plans := []*comm.Plan{
			lo.Must(comm.AllreduceInit(r.Comm, pipe.Of(sums), pipe.Of(sums), comm.Sum)),
			lo.Must(comm.AllreduceInit(r.Comm, pipe.Of(greatest), pipe.Of(greatest), comm.Max)),
			lo.Must(comm.SendInit(r.Comm, views.Seq(slices.Values(lo.Range(r.me))), r.right, 3)),
			lo.Must(comm.RecvInit(r.Comm, got, r.left, 3)),
		}
		for round := range 3 {
			r.ok(comm.WaitAll(lo.Times(len(plans), func(i int) *comm.Request { return plans[(i+r.me+round)%len(plans)].Start() })...))
		}
		equal(r, []int{sums[599], greatest[0]}, []int{r.size * r.size * r.size, r.size - 1})
		equal(r, got.Underlying(), lo.Range(r.left))
		for _, p := range plans {
			r.ok(p.Free())
		}
	})
}

func TestPlanMistakes(t *testing.T) {
	conformChecked(t, func(r *rank) {
		refused := func(class error, phrase string) func(*comm.Plan, error) {
			return func(_ *comm.Plan, err error) { r.fails(err, class, phrase, "plan_test.go:") }
		}
		one := pipe.Of([]int{1})
		refused(comm.ErrArgument, "there is no rank")(comm.SendInit(r.Comm, one, r.size, 0))
		refused(comm.ErrArgument, "Select: index 1")(comm.RecvInit(r.Comm, one.Select([]int{1}), 0, 0))
		refused(comm.ErrArgument, "the lengths of a plan are fixed")(comm.AllgatherInit(r.Comm, one, views.Auto[int]()))
		if r.size > 1 {
			refused(comm.ErrMismatch, "BcastInit")(comm.BcastInit(r.Comm, make(pipe.Slice[int], r.me), 0))
		}
		for _, n := range []int{1, 600} {
			if n > 1 && proptest.Launched() && (r.size == 1 || os.Getenv("OMPI_MCA_osc") != "") {
				continue // these starts have no meeting: see plan_fault_test.go
			}
			s := &resliced{make([]int, n)}
			plan := lo.Must(comm.AllreduceInit(r.Comm, s, s, comm.Sum))
			request := plan.Start()
			r.fails(lo.T2(plan.Start().Wait()).B, comm.ErrArgument, "the plan is under way")
			r.fails(plan.Free(), comm.ErrArgument, "the plan is under way")
			r.okStatus(request.Wait())
			if r.me == r.size-1 {
				s.Slice = append(s.Slice, 0)
			}
			r.fails(lo.T2(plan.Run()).B, comm.ErrArgument, "have changed since the plan was made")
			s.Slice, s.Slice[0] = s.Slice[:n], 1
			r.okStatus(plan.Run())
			is(r, s.Slice[0], r.size)
			if r.size > 1 {
				r.fails(lo.Ternary(r.me == 0, plan.Free, func() error { return lo.T2(plan.Run()).B })(), comm.ErrMismatch, "Free")
				continue
			}
			r.ok(plan.Free())
			r.fails(lo.T2(plan.Run()).B, comm.ErrClosed, "the plan has been freed")
		}
	})
}

// Neighbours do not hear of a start that one refuses, so its next must not stand in for that one.
func TestAPlanThatIsOutOfStepStaysRefused(t *testing.T) {
	conform(t, func(r *rank) {
		ring, s := lo.Must(r.Cart([]int{0}, []bool{true})), &resliced{make([]int, 600)}
		plan := lo.Must(comm.NeighborAlltoallInit(ring, s, s))
		s.Slice = s.Slice[:598]
		r.fails(lo.T2(plan.Run()).B, comm.ErrArgument, "have changed since the plan was made")
		s.Slice = s.Slice[:600]
		r.fails(lo.T2(plan.Run()).B, comm.ErrArgument, "out of step")
		r.ok(errors.Join(plan.Free(), ring.Free()))
	})
}

// A resliced is a container whose length a test changes.
type resliced struct{ pipe.Slice[int] }

func TestAPlanThatIsGivenUpStillCounts(t *testing.T) {
	conform(t, func(r *rank) {
		ctx, cancel := context.WithCancel(context.Background())
		defer cancel()
		x := pipe.Of(slices.Repeat([]int{1}, 600))
		plan := lo.Must(comm.AllreduceInit(r.WithContext(ctx), x, x, comm.Sum))
		r.ok(comm.Barrier(r.Comm))
		if r.me == 0 && r.size > 1 {
			cancel()
			r.fails(lo.T2(plan.Run()).B, context.Canceled)
			clear(x)
			r.ok(errors.Join(comm.Barrier(r.Comm), plan.Free()))
			return
		}
		r.ok(comm.Barrier(r.Comm))
		r.okStatus(plan.Run())
		is(r, x[599], r.size)
		r.ok(plan.Free())
	})
}

func TestSomeOfSeveralRequests(t *testing.T) {
	conform(t, func(r *rank) {
		got := make([]int, 4)
		reqs := append(lo.Times(4, func(i int) *comm.Request { return comm.Irecv(r.Comm, pipe.Of(got[i:i+1]), r.left, comm.Tag[int](i)) }), nil)
		send := func(tag comm.Tag[int], n int) {
			r.ok(comm.Barrier(r.Comm))
			r.ok(comm.SendSlice(r.Comm, slices.Repeat([]int{7}, n), r.right, tag))
		}
		i, _, err := comm.TestAny(reqs...)
		r.ok(err)
		is(r, i, -1)
		equal(r, lo.Must(comm.TestSome(nil, reqs...)), nil)

		for send(2, 1); i < 0 && err == nil; {
			i, _, err = comm.TestAny(reqs...)
		}
		is(r, i, 2)
		is(r, lo.Must(comm.TestAll(reqs...)), false)

		send(3, 2)
		done, err := comm.WaitSome(nil, reqs...)
		r.fails(err, comm.ErrTruncated)
		equal(r, done, []int{3})

		send(1, 1)
		send(0, 1)
		for !lo.Must(comm.TestAll(reqs[:1]...)) {
		}
		equal(r, lo.Must(comm.WaitSome(done, reqs...)), []int{1})
		equal(r, lo.Must(comm.WaitSome(done, reqs...)), nil)
		equal(r, got[:3], []int{7, 7, 7})
	})
}
