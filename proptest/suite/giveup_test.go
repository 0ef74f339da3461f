package suite_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/samber/lo"
	"pgregory.net/rapid"

	"github.com/mpipe-go/mpipe/assert"
	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/dist"
	"github.com/mpipe-go/mpipe/dist/algo"
	"github.com/mpipe-go/mpipe/halo"
	"github.com/mpipe-go/mpipe/proptest"
	"github.com/mpipe-go/mpipe/ser"
)

// A timedCall is one call that is made of several collectives, with a context and
// a time of arrival for each rank.
type timedCall struct {
	Name string
	// Lengths gives each rank's part of the data.
	Lengths []int
	// Timeouts are in microseconds, or −1 for no context. Delays come before the call.
	Timeouts, Delays []int
}

// An attempt is one rank's part in a timedCall.
type attempt struct {
	// plain has no context, and timed is the same communicator with the rank's.
	plain, timed *comm.Comm
	// parts has every rank's data, and own is a copy of this rank's.
	parts [][]int64
	own   []int64
}

// timedCalls return what is wrong with the result, or the call's own error.
var timedCalls = map[string]func(a attempt) error{
	"AlltoallSparse": attempt.sparse,
	"Sort":           attempt.sort,
	"Rebalance":      attempt.rebalance,
	"Shift":          attempt.shift,
	"Check":          attempt.check,
	"Differing":      attempt.differing,
	"Uniform":        attempt.uniform,
	"Split":          attempt.split,
	"halo":           attempt.halo,
	"dist":           attempt.dist,
	"That":           func(a attempt) error { assert.That(a.timed, true); return nil },
}

func TestGivingUp(t *testing.T) {
	effort(t, 1, 0.3)
	names := slices.Sorted(maps.Keys(timedCalls))
	draw := func(t *rapid.T, ranks int) []timedCall {
		return rapid.SliceOfN(rapid.Custom(func(t *rapid.T) timedCall {
			each := func(choices ...int) []int { return proptest.PerRank(rapid.SampledFrom(choices))(t, ranks) }
			return timedCall{pick(t, "call", names...), each(0, 1, 2, 3, 700), each(-1, 0, -1, 5, 30, 200, 1e8), each(0, 0, 0, 50, 500)}
		}), 1, 8).Draw(t, "calls")
	}
	proptest.Check(t, draw, func(c *comm.Comm, calls []timedCall) error {
		var errs []error
		for i, call := range calls {
			if err := call.run(c, i); err != nil {
				errs = append(errs, fmt.Errorf("call %d, %s: %w", i, call.Name, err))
			}
		}
		return cmp.Or(append(errs, comm.Barrier(c))...)
	})
}

func (call timedCall) run(c *comm.Comm, key int) error {
	a := attempt{plain: c, timed: c}
	for rank, n := range call.Lengths {
		a.parts = append(a.parts, generate(n, integer[int64], key, rank))
	}
	a.own = slices.Clone(a.parts[c.Rank()])
	// The slice is the caller's again as soon as the call returns.
	defer clear(a.own)
	time.Sleep(time.Duration(call.Delays[c.Rank()]) * time.Microsecond)
	if timeout := call.Timeouts[c.Rank()]; timeout >= 0 {
		ctx, cancel := context.WithTimeout(context.Background(), time.Duration(timeout)*time.Microsecond)
		defer cancel()
		a.timed = c.WithContext(ctx)
	}
	return a.unlessGaveUp(timedCalls[call.Name](a))
}

func (a attempt) unlessGaveUp(err error) error {
	if errors.Is(err, a.timed.Context().Err()) {
		return nil
	}
	return err
}

func (a attempt) sparse() error {
	me, size := a.plain.Rank(), a.plain.Size()
	got, err := comm.AlltoallSparse(a.timed, map[int][]int64{(me + 1) % size: a.own})
	from := (me + size - 1) % size
	return cmp.Or(err, expect("the number of senders", len(got), min(1, len(a.parts[from]))), compare("the message", got[from], a.parts[from]))
}

// sort can check only that its part is a stretch of the whole, since the lengths
// of the parts before it are not known.
func (a attempt) sort() error {
	got, err := algo.Sort(a.timed, a.own)
	if err != nil || len(got) == 0 {
		return err
	}
	whole := slices.Sorted(slices.Values(slices.Concat(a.parts...)))
	start, _ := slices.BinarySearch(whole, got[0])
	return compare("the part", got, whole[start:min(start+len(got), len(whole))])
}

func (a attempt) rebalance() error {
	got, err := algo.Rebalance(a.timed, a.own)
	whole, size := slices.Concat(a.parts...), a.plain.Size()
	start := func(rank int) int { return rank*(len(whole)/size) + min(rank, len(whole)%size) }
	return cmp.Or(err, compare("the part", got, whole[start(a.plain.Rank()):start(a.plain.Rank()+1)]))
}

func (a attempt) shift() error {
	got, err := algo.Shift(a.timed, a.own, 2, -1)
	whole := append([]int64{-1, -1}, slices.Concat(a.parts...)...)
	start := len(slices.Concat(a.parts[:a.plain.Rank()]...))
	return cmp.Or(err, compare("the part", got, whole[start:][:len(a.own)]))
}

func (a attempt) ranksWhere(f func(part []int64) bool) []int {
	return lo.Filter(lo.Range(len(a.parts)), func(rank, _ int) bool { return f(a.parts[rank]) })
}

func (a attempt) check() error {
	err := assert.Check(a.timed, len(a.own) != 1, "rank %d", a.plain.Rank())
	want := a.ranksWhere(func(part []int64) bool { return len(part) == 1 })
	if failure, ok := errors.AsType[*assert.Error](err); ok {
		return cmp.Or(compare("the ranks", failure.Ranks, want), expect("the message", failure.Message, fmt.Sprint("rank ", lo.Min(want))))
	}
	return cmp.Or(err, compare("the ranks", nil, want))
}

func (a attempt) differing() error {
	got, err := assert.Differing(a.timed, len(a.own) > 1)
	long, short := a.ranksWhere(func(p []int64) bool { return len(p) > 1 }), a.ranksWhere(func(p []int64) bool { return len(p) <= 1 })
	want := long
	if len(long) > len(short) || len(long) == len(short) && long[0] == 0 {
		want = short
	}
	return cmp.Or(err, compare("the ranks", got, want))
}

// uniform is passed a function, which it cannot compare, on ranks with one element.
func (a attempt) uniform() error {
	same, err := assert.Uniform(a.timed, lo.Ternary[any](len(a.own) == 1, a.uniform, len(a.own)))
	if slices.ContainsFunc(a.parts, func(part []int64) bool { return len(part) == 1 }) && !errors.Is(err, context.DeadlineExceeded) {
		return expectError(err, ser.ErrUnsupported)
	}
	return cmp.Or(err, expect("Uniform", same, len(lo.UniqBy(a.parts, func(part []int64) int { return len(part) })) == 1))
}

// anyGaveUp reports whether err, which is each rank's own, is set on one of the ranks.
func (a attempt) anyGaveUp(ranks []int, err error) bool {
	failed := get(comm.AllgatherValue(a.plain, nil, err != nil))
	return slices.ContainsFunc(ranks, func(rank int) bool { return failed[rank] })
}

func (a attempt) split() error {
	made, err := a.timed.Split(len(a.own)%2, 0)
	members := a.ranksWhere(func(part []int64) bool { return len(part)%2 == len(a.own)%2 })
	incomplete := a.anyGaveUp(members, err)
	if err != nil {
		return err
	}
	switch made = made.WithContext(context.Background()); {
	case incomplete && native:
		return made.Free()
	case incomplete:
		return expectError(comm.Barrier(made), comm.ErrClosed)
	}
	got, err := comm.AllgatherValue(made, nil, a.plain.Rank())
	return cmp.Or(err, compare("the members", got, members), made.Free())
}

// halo checks the ghosts after Free, which completes an Update that gave up.
func (a attempt) halo() error {
	ring := get(a.plain.Cart([]int{0}, []bool{true}))
	defer func(c *comm.Comm) { must(c.Free()) }(ring.Comm)
	ring.Comm = ring.WithContext(a.timed.Context())
	cells := []int{-1, ring.Rank(), -1}
	ghosts, err := halo.New(ring, device.ViewOf(cells))
	switch incomplete := a.anyGaveUp(lo.Range(ring.Size()), err); {
	case err != nil:
		return err
	case incomplete && native:
		return ghosts.Free()
	case incomplete:
		return cmp.Or(expectError(ghosts.Update(), comm.ErrClosed), ghosts.Free())
	}
	left, right := ring.Shift(0, 1)
	return cmp.Or(a.unlessGaveUp(ghosts.Update()), a.unlessGaveUp(ghosts.Free()), compare("the cells", cells, []int{left, ring.Rank(), right}))
}

type destroyCounter struct{ times int }

func (d *destroyCounter) Destroy() error { d.times++; return nil }

// dist ignores the context, so not even the context's error is right.
func (a attempt) dist() error {
	object := new(destroyCounter)
	ref, err := dist.New(a.timed, object)
	ref.Release()
	err = cmp.Or(err, dist.CheckAndDestroy(a.timed))
	return cmp.Or(expect("the error", err, nil), expect("the number of Destroy calls", object.times, 1))
}
