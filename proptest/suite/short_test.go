package suite_test

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"testing"

	"github.com/samber/lo"
	"pgregory.net/rapid"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/pipe"
	"github.com/mpipe-go/mpipe/proptest"
	"github.com/mpipe-go/mpipe/views"
)

// A table has a bucket from each rank for each rank.
type table struct {
	Root, Capacity int
	Counts         [][]int
}

func (tb table) bucket(from, to int) []int64 {
	return generate(tb.Counts[from][to], integer[int64], from, to)
}

func (tb table) row(from int) [][]int64 {
	return lo.Times(len(tb.Counts), func(to int) []int64 { return tb.bucket(from, to) })
}

func (tb table) column(to int) [][]int64 {
	return lo.Times(len(tb.Counts), func(from int) []int64 { return tb.bucket(from, to) })
}

func sparse(buckets [][]int64) map[int][]int64 {
	return lo.OmitBy(maps.Collect(slices.All(buckets)), func(_ int, s []int64) bool { return len(s) == 0 })
}

func (tb table) slices(c *comm.Comm) error {
	me, dst := c.Rank(), make([]int64, tb.Capacity)
	is := func(what string, want ...[]int64) func([]int64, error) error {
		return func(got []int64, err error) error { return cmp.Or(err, compare(what, got, slices.Concat(want...))) }
	}
	flat := func(send pipe.SendBuffer[int64]) ([]int64, error) {
		in := pipe.Pipe(pipe.Of(dst), views.Resize())
		err := comm.Alltoallv(c, send, in)
		return in.Underlying(), err
	}
	got, err := comm.AlltoallSparse(c, sparse(tb.row(me)))
	return cmp.Or(err,
		expect("whether AlltoallSparse is right", maps.EqualFunc(got, sparse(tb.column(me)), slices.Equal), true),
		is("BcastSlice", tb.bucket(tb.Root, 0))(comm.BcastSlice(c, tb.bucket(me, 0), tb.Root)),
		is("GatherSlice", lo.Ternary(me == tb.Root, tb.column(0), nil)...)(comm.GatherSlice(c, dst, tb.bucket(me, 0), tb.Root)),
		is("AllgatherSlice", tb.column(0)...)(comm.AllgatherSlice(c, dst, tb.bucket(me, 0))),
		is("ScatterSlices", tb.bucket(tb.Root, me))(comm.ScatterSlices(c, dst, tb.row(me), tb.Root)),
		is("AlltoallSlices", tb.column(me)...)(comm.AlltoallSlices(c, dst, tb.row(me))),
		is("Flatten", tb.column(me)...)(flat(views.Flatten(tb.row(me)))),
		is("FlattenMap", tb.column(me)...)(flat(views.FlattenMap(sparse(tb.row(me))))),
	)
}

func (tb table) values(c *comm.Comm) error {
	r := affines()
	me, all := c.Rank(), generate(c.Size(), r.value, tb.Capacity)
	first := func(n int) affine {
		return lo.Reduce(all[min(1, n):n], func(a, b affine, _ int) affine { return r.fold(a, b) }, lo.Ternary(n > 0, all[0], affine{}))
	}
	is := func(what string, want affine) func(affine, error) error {
		return func(got affine, err error) error { return cmp.Or(err, expect(what, got, want)) }
	}
	everyone, err := comm.AllgatherValue(c, nil, all[me])
	gathered, gatherErr := comm.GatherValue(c, nil, all[me], tb.Root)
	return cmp.Or(err, gatherErr,
		compare("AllgatherValue", everyone, all),
		compare("GatherValue", gathered, lo.Ternary(me == tb.Root, all, nil)),
		is("BcastValue", all[tb.Root])(comm.BcastValue(c, all[me], tb.Root)),
		is("ScatterValue", all[me])(comm.ScatterValue(c, all, tb.Root)),
		is("ReduceValue", first(lo.Ternary(me == tb.Root, c.Size(), 0)))(comm.ReduceValue(c, all[me], r.op, tb.Root)),
		is("AllreduceValue", first(c.Size()))(comm.AllreduceValue(c, all[me], r.op)),
		is("ScanValue", first(me+1))(comm.ScanValue(c, all[me], r.op)),
		is("ExscanValue", first(me))(comm.ExscanValue(c, all[me], r.op)),
	)
}

func TestShortForms(t *testing.T) {
	effort(t, 2, 0.3)
	draw := func(t *rapid.T, ranks int) table {
		return table{upTo(t, "root", ranks-1), upTo(t, "capacity", 600), drawCounts(t, "Alltoallv", ranks, 8, false)}
	}
	proptest.Check(t, draw, func(c *comm.Comm, tb table) error { return errors.Join(tb.slices(c), tb.values(c)) }, between(1, 7))
}

// A slip is one rank's mistake in a collective.
type slip struct {
	Rank, Len int
	In        string
}

func (s slip) call(c *comm.Comm, wrong bool) error {
	off := lo.Ternary(wrong, 1, 0)
	buf := func(n int) pipe.Slice[int32] { return make([]int32, n) }
	switch {
	case s.In == "count":
		return comm.Allreduce(c, buf(s.Len+off), buf(s.Len+off), comm.Sum)
	case s.In == "root":
		return comm.Bcast(c, buf(s.Len), off)
	case s.In == "counts":
		counts := slices.Repeat([]int{s.Len}, c.Size())
		counts[0] += off
		return comm.Allgatherv(c, buf(s.Len), buf(lo.Sum(counts)).Then(views.Counts(counts)))
	case s.In == "op" && wrong:
		return comm.Allreduce(c, buf(s.Len), buf(s.Len), comm.Max)
	case s.In == "type" && wrong:
		return comm.Allreduce(c, pipe.Of(make([]uint32, s.Len)), pipe.Of(make([]uint32, s.Len)), comm.Sum)
	case s.In == "call" && wrong:
		return comm.Scan(c, buf(s.Len), buf(s.Len), comm.Sum)
	}
	return comm.Allreduce(c, buf(s.Len), buf(s.Len), comm.Sum)
}

func TestMistakesFailAlikeOnAllRanks(t *testing.T) {
	if native {
		t.Skip("unchecked ranks make no agreement")
	}
	effort(t, 2, 0.4)
	draw := func(t *rapid.T, ranks int) slip {
		return slip{upTo(t, "rank", ranks-1), length(t, 4), pick(t, "in", "count", "root", "counts", "op", "type", "call")}
	}
	proptest.Check(t, draw, func(c *comm.Comm, s slip) error {
		err := s.call(c, c.Rank() == s.Rank)
		if !errors.Is(err, comm.ErrMismatch) {
			return expectError(err, comm.ErrMismatch)
		}
		first, bcastErr := comm.BcastSlice(c, []byte(err.Error()), 0)
		return errors.Join(bcastErr, expect("the error", err.Error(), string(first)), s.call(c, false))
	}, between(2, 7))
}
