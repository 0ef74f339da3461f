package halo_test

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/halo"
	"github.com/mpipe-go/mpipe/proptest"
)

// A mesh has each rank's global indices.
type mesh struct {
	owned, ghosts [][]int
	width         int
	columnMajor   bool
}

func drawMesh(seed uint64, ranks, most int) mesh {
	r := rand.New(rand.NewPCG(seed, 0))
	m := mesh{owned: make([][]int, ranks), ghosts: make([][]int, ranks), width: []int{1, 1, 3, 0}[r.IntN(4)], columnMajor: r.IntN(3) == 0}
	all := lo.Map(r.Perm(1+r.IntN(most)), func(i, _ int) int { return (i - 3) << 33 })
	for _, index := range all {
		rank := min(r.IntN(ranks), r.IntN(ranks))
		m.owned[rank] = append(m.owned[rank], index)
	}
	for rank := range ranks {
		if m.ghosts[rank] = lo.Times(r.IntN(most), func(int) int { return all[r.IntN(len(all))] }); r.IntN(3) == 0 {
			m.ghosts[rank] = m.owned[(rank+1)%ranks]
		}
	}
	return m
}

// rows returns the elements of some indices, whose sums round differently in different orders.
func (m mesh) rows(indices []int, salt int) []float64 {
	return lo.FlatMap(indices, func(index, _ int) []float64 {
		return lo.Times(m.width, func(k int) float64 { return 1 / float64(3*(index>>33)+10+k+7*salt) })
	})
}

func checkMesh[B device.Backend](c *comm.Comm, q *device.Queue[B], m mesh) error {
	owned, needed := m.owned[c.Rank()], m.ghosts[c.Rank()]
	n := len(owned) + len(needed)
	field := lo.Must(lo.Ternary(m.columnMajor, device.NewColumnMajor[float64, B], device.NewView[float64, B])(q, n, m.width))
	e, err := halo.NewIrregular(c, field, owned, needed)
	if err != nil {
		return err
	}
	run := func(what string, before []float64, call func() error, want []float64) {
		err = errors.Join(err, device.Copy(field, device.ViewOf(before, n, m.width)), call())
		if got := lo.Must(field.ToSlice()); !slices.Equal(got, want) {
			err = errors.Join(err, fmt.Errorf("%s gave %v\nwant %v", what, got[:min(len(got), 50)], want[:min(len(got), 50)]))
		}
	}
	rowOf := lo.Invert(lo.FromEntries(lo.Map(owned, func(index, row int) lo.Entry[int, int] { return lo.Entry[int, int]{Key: row, Value: index} })))
	sum, halve := func(a, b float64) float64 { return a + b }, func(a, b float64) float64 { return a/2 + b }
	for round, f := range []func(a, b float64) float64{sum, sum, halve} {
		stale := slices.Concat(m.rows(owned, round), m.rows(needed, 9+c.Rank()))
		run("Update", stale, e.Update, m.rows(slices.Concat(owned, needed), round))
		want := slices.Clone(stale)
		for rank, ghosts := range m.ghosts {
			for i, x := range m.rows(ghosts, 9+rank) {
				if row, ok := rowOf[ghosts[i/m.width]]; ok {
					want[row*m.width+i%m.width] = f(want[row*m.width+i%m.width], x)
				}
			}
		}
		run("Accumulate", stale, func() error { return e.Accumulate(lo.Ternary(round < 2, comm.Sum[float64], comm.Func(f))) }, want)
	}
	if e.Interior().Len() != len(owned) || e.Core().Len() != 0 || lo.SumBy(e.Rim(), halo.Box.Len) != len(owned) {
		err = errors.Join(err, fmt.Errorf("the boxes are %v, %v and %v", e.Interior(), e.Core(), e.Rim()))
	}
	return errors.Join(err, e.Free(), field.Free())
}

func testMeshes[B device.Backend](c *comm.Comm) error {
	q := lo.Must(device.Open[B](device.ForRank(c)))
	c.AtShutdown(q.Close)
	for seed := range uint64(lo.Ternary(device.IsHost[B](), 30, 6)) {
		// The longest messages are too long for a channel.
		m := drawMesh(seed, c.Size(), []int{3, 40, 40, 3000, 40, lo.Ternary(seed == 5 && c.Size() == 2, 400_000, 9)}[seed%6])
		if err := checkMesh(c, q, m); err != nil {
			return fmt.Errorf("seed %d: %w", seed, err)
		}
	}
	return nil
}

func TestIrregularHalos(t *testing.T) {
	onEach(t, testMeshes[device.Host], testMeshes[device.OpenCL], testMeshes[device.CUDA], 1, 2, 4, 5)
}

// Rank 0 needs nothing from rank 1, so only the room in their channel holds it back.
func TestASenderDoesNotOverrunASlowReceiver(t *testing.T) {
	proptest.Run(t, func(c *comm.Comm) error {
		x := make([]int, 1)
		e, err := halo.NewIrregular(c, device.ViewOf(x), []int{7}[c.Rank():], []int{7}[:c.Rank()])
		for round := 0; round < 40 && err == nil; round++ {
			if x[0] = lo.Ternary(c.Rank() == 0, round, -1); c.Rank() == 1 && round%12 == 0 {
				time.Sleep(5 * time.Millisecond)
			}
			if err = e.Update(); x[0] != round {
				err = errors.Join(err, fmt.Errorf("round %d brought %d", round, x[0]))
			}
		}
		return err
	}, 2)
}

func TestIrregularMistakes(t *testing.T) {
	proptest.Run(t, func(c *comm.Comm) (all error) {
		want := func(err, class error, text string) {
			if !errors.Is(err, class) || !strings.Contains(err.Error(), text) {
				all = errors.Join(all, fmt.Errorf("no %q", text), err)
			}
		}
		onRank1 := func(owned, ghosts []int, extents ...int) error {
			if c.Rank() != 1 {
				owned, ghosts, extents = []int{c.Rank()}, []int{0}, []int{2}
			}
			_, err := halo.NewIrregular(c, device.ViewOf(make([]int, 9), extents...), owned, ghosts)
			return err
		}
		want(onRank1([]int{1}, []int{0}, 3), comm.ErrArgument, "on rank 1, the view is [3]int on host, but needs a row for each of 1 owned indices and 1 ghosts")
		want(onRank1([]int{1}, []int{0}, 2, 2), comm.ErrMismatch, "on rank 1, a row has extents [2], but on rank 0 it has []")
		want(onRank1([]int{1}, []int{-5}, 2), comm.ErrMismatch, "no rank owns index -5, which rank 1 has as a ghost")
		want(onRank1([]int{1, 0}, nil, 2), comm.ErrMismatch, "index 0 is owned twice: by row 0 of rank 0, and by row 1 of rank 1")

		q := lo.Must(device.Open[device.Host]())
		field := lo.Must(device.NewView[int](q, 2))
		e, err := halo.NewIrregular(c, field, []int{c.Rank()}, []int{1 - c.Rank()})
		if err != nil {
			return err
		}
		want(e.Accumulate(nil), comm.ErrArgument, "the reduction is nil")
		want(e.Accumulate(lo.Ternary(c.Rank() == 0, comm.Sum[int], comm.Max[int])), comm.ErrMismatch, "passed another reduction")
		err = field.Free()
		want(e.Update(), device.ErrFreed, "halo: Start")
		return cmp.Or(err, all, e.Free())
	}, 2)
}

func TestOppositeDirectionsAreADeadlock(t *testing.T) {
	if proptest.Launched() {
		t.Skip("a deadlock would end the job that the launched tests share")
	}
	err := comm.Run(func(c *comm.Comm) error {
		e := lo.Must(halo.NewIrregular(c, device.ViewOf([]int{1, 2}), []int{c.Rank()}, []int{1 - c.Rank()}))
		if c.Rank() == 0 {
			return e.Update()
		}
		return e.Accumulate(comm.Sum)
	}, comm.Ranks(2))
	if !errors.Is(err, comm.ErrDeadlock) || !strings.Contains(err.Error(), "rank 1 waits in halo.Accumulate (irregular_test.go") {
		t.Error(err)
	}
}
