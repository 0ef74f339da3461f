package comm_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/pipe"
	"github.com/mpipe-go/mpipe/proptest"
)

// members checks who is in c, by asking them, and frees it.
func (r *rank) members(c *comm.Comm, err error, want []int) {
	if r.ok(err); !slices.Contains(want, r.me) {
		is(r, c, nil)
		return
	}
	got, err := comm.AllgatherValue(c, nil, r.me)
	r.ok(err)
	equal(r, got, want)
	equal(r, c.Group(), want)
	is(r, want[c.Rank()], r.me)
	r.ok(c.Free())
}

func TestSplit(t *testing.T) {
	conform(t, func(r *rank) {
		everyone := r.Group()
		var sameParity []int
		for rank := r.size - 1; rank > 0; rank-- {
			if rank%2 == r.me%2 {
				sameParity = append(sameParity, rank)
			}
		}
		color := r.me % 2
		if r.me == 0 {
			color = -1
		}
		c, err := r.Split(color, -r.me)
		r.members(c, err, sameParity)
		c, err = r.SplitShared()
		r.members(c, err, everyone)
		places, err := comm.AllgatherValue(r.Comm, nil, r.NodeRank())
		r.ok(err)
		equal(r, slices.Sorted(slices.Values(places)), everyone)

		group := everyone.Include(r.size - 1).Union(everyone.Exclude(0))
		c, err = r.Create(group)
		r.members(c, err, group)
		_, err = r.Create(comm.Group{r.size})
		r.fails(err, comm.ErrArgument, "not in the communicator")
		_, err = r.Create(comm.Group{0, 0})
		r.fails(err, comm.ErrArgument, "twice")
	})
}

func TestGroups(t *testing.T) {
	g, h, r := comm.Group{4, 2, 7, 5}, comm.Group{5, 9, 4}, new(rank)
	equal(r, g.Include(2, 0), []int{7, 4})
	equal(r, g.Exclude(2, 0), []int{2, 5})
	equal(r, g.Union(h), []int{4, 2, 7, 5, 9})
	equal(r, g.Intersection(h), []int{4, 5})
	equal(r, g.Difference(h), []int{2, 7})
	if err := errors.Join(r.failures...); err != nil {
		t.Error(err)
	}
}

func TestDupAndFree(t *testing.T) {
	conform(t, func(r *rank) {
		dup, err := r.Dup()
		r.ok(err)
		is(r, dup.World().Size(), r.size)
		r.ok(comm.SendValue(r.Comm, 1, r.right, 0))
		r.ok(comm.SendValue(dup, 2, r.right, 0))
		var got [2]int
		pending := comm.Irecv(dup, pipe.Of(got[1:]), comm.AnySource, comm.AnyTag)
		r.fails(dup.Free(), comm.ErrArgument, "in use")
		r.okStatus(pending.Wait())
		r.okStatus(comm.Recv(r.Comm, pipe.Of(got[:1]), r.left, 0))
		is(r, got, [2]int{1, 2})

		r.ok(dup.Free())
		r.fails(dup.Free(), comm.ErrClosed, "freed")
		r.fails(comm.Barrier(dup), comm.ErrClosed, "Barrier (split_test.go:", "freed")
		r.fails(comm.SendValue(dup, 1, 0, 0), comm.ErrClosed)
		r.fails(comm.WaitAll(comm.Ibarrier(dup), comm.Irecv(dup, growing(), 0, 0)), comm.ErrClosed, "Ibarrier", "Irecv")
		r.fails(r.World().Free(), comm.ErrArgument, "world")
	})
}

func TestCart(t *testing.T) {
	conform(t, func(r *rank) {
		grid, err := r.Cart([]int{0, 0}, []bool{true, false})
		r.ok(err)
		dims := map[int][]int{1: {1, 1}, 2: {2, 1}, 3: {3, 1}, 4: {2, 2}, 8: {4, 2}}[r.size]
		if dims == nil {
			dims = grid.Dims()
		}
		equal(r, grid.Dims(), dims)
		rows, cols := dims[0], dims[1]
		row, col := r.me/cols, r.me%cols
		equal(r, grid.Coords(r.me), []int{row, col})
		is(r, grid.RankAt(row-rows, col), r.me)
		is(r, grid.RankAt(row, cols), comm.ProcNull)

		// On a periodic axis of one or two ranks, both neighbours are the same rank.
		for _, step := range []int{1, -1} {
			from, to := grid.Shift(0, step)
			var ghost [1]int
			r.okStatus(comm.Sendrecv(grid.Comm, pipe.Of([]int{r.me*10 + step}), to, 0, pipe.Of(ghost[:]), from, 0))
			is(r, ghost[0], ((row-step+rows)%rows*cols+col)*10+step)
		}
		from, to := grid.Shift(1, 1)
		is(r, [2]bool{from == comm.ProcNull, to == comm.ProcNull}, [2]bool{col == 0, col == cols-1})

		column, err := grid.Sub(true, false)
		r.ok(err)
		is(r, column.Periodic(0), true)
		var want []int
		for i := range rows {
			want = append(want, i*cols+col)
		}
		r.members(column.Comm, nil, want)
		r.ok(grid.Free())
		_, err = r.Cart([]int{r.size + 1, 0}, nil)
		r.fails(err, comm.ErrArgument, "grid")
	})
}

func TestHandles(t *testing.T) {
	conform(t, func(r *rank) {
		handle, err := r.Handle()
		if !proptest.Launched() {
			r.fails(err, errors.ErrUnsupported, "mpiexec")
			_, err = r.Adopt(1)
			r.fails(err, errors.ErrUnsupported)
			return
		}
		r.ok(err)
		adopted, err := r.World().Adopt(handle)
		r.ok(err)
		// Only an unchecked communicator's own messages travel on its handle.
		sender := adopted
		if unchecked {
			sender = r.Comm
		}
		r.ok(comm.SendSlice(sender, block(0, 0, 2), r.right, 0))
		_, err = comm.Recv(adopted, pipe.Of(blank(1)), r.left, 0)
		r.fails(err, comm.ErrTruncated)
		r.members(adopted, nil, r.Group())
		r.ok(comm.Barrier(r.Comm))
		_, err = r.Adopt(0)
		r.fails(err, comm.ErrArgument)
	})
}
