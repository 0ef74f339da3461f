package halo_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/halo"
	"github.com/mpipe-go/mpipe/internal/testing/mpitest"
	"github.com/mpipe-go/mpipe/proptest"
)

func TestMain(m *testing.M) { proptest.Main(m) }

func TestUnderMPI(t *testing.T) { mpitest.Relaunch(t, ".", 2, 4) }

// onEach runs a generic test on each backend that the machine has.
func onEach(t *testing.T, host, opencl, cuda func(*comm.Comm) error, sizes ...int) {
	t.Run("host", func(t *testing.T) { proptest.Run(t, host, sizes...) })
	t.Run("opencl", func(t *testing.T) {
		mpitest.NeedBackend[device.OpenCL](t)
		proptest.Run(t, opencl, sizes...)
	})
	t.Run("cuda", func(t *testing.T) {
		mpitest.NeedBackend[device.CUDA](t)
		proptest.Run(t, cuda, sizes...)
	})
}

// A setup is an array on a grid. Its last axis is not the grid's.
type setup struct {
	// lengths has each block's length, for each axis.
	lengths                [][]int
	widths                 []int
	periodic               []bool
	facesOnly, columnMajor bool
}

const components = 2

func draw(r *rand.Rand, ranks int) (s setup, dims []int) {
	dims = slices.Repeat([]int{1}, 1+r.IntN(3))
	for factor := 2; ranks > 1; factor++ {
		for ; ranks%factor == 0; ranks /= factor {
			dims[r.IntN(len(dims))] *= factor
		}
	}
	s.facesOnly, s.columnMajor = r.IntN(3) == 0, r.IntN(2) == 0
	for _, d := range dims {
		lengths := make([]int, d)
		for i := range lengths {
			lengths[i] = []int{0, 1, 2, 3, 4, 4, 7, 7}[r.IntN(8)]
		}
		s.lengths = append(s.lengths, lengths)
		s.widths, s.periodic = append(s.widths, []int{0, 1, 1, 2, 3}[r.IntN(5)]), append(s.periodic, r.IntN(3) > 0)
	}
	return s, dims
}

// cells returns a block's extents, and its row-major contents before and after
// an exchange. A cell holds its place in the whole array, and a stale ghost is negative.
func (s setup) cells(coords []int, round int32) (extents []int, before, after []int32) {
	n := components
	for axis, at := range coords {
		extents = append(extents, s.lengths[axis][at]+2*s.widths[axis])
		n *= extents[axis]
	}
	for e := range n {
		value, rest, ghostAxes, exists := 2*round+int32(e%components), e/components, 0, true
		for axis, at := range slices.Backward(coords) {
			i, start, total := rest%extents[axis]-s.widths[axis], 0, 0
			for k, length := range s.lengths[axis] {
				if k == at {
					start = total
				}
				total += length
			}
			if i < 0 || i >= s.lengths[axis][at] {
				ghostAxes++
			}
			if i += start; s.periodic[axis] && total > 0 {
				i = (i + 9*total) % total
			}
			value, rest, exists = value*100+int32(i), rest/extents[axis], exists && i >= 0 && i < total
		}
		before, after = append(before, value), append(after, value)
		if ghostAxes > 0 {
			before[e] = int32(-1 - e)
		}
		if !exists || s.facesOnly && ghostAxes > 1 {
			after[e] = before[e]
		}
	}
	return append(extents, components), before, after
}

func TestEachGhostGetsItsCell(t *testing.T) {
	onEach(t, testGhosts[device.Host], testGhosts[device.OpenCL], testGhosts[device.CUDA], 1, 2, 3, 4, 6)
}

func testGhosts[B device.Backend](c *comm.Comm) error {
	q, err := device.Open[B](device.ForRank(c))
	if err != nil {
		return err
	}
	c.AtShutdown(q.Close)
	r, cases := rand.New(rand.NewPCG(8, uint64(c.Size()))), 8
	if device.IsHost[B]() {
		cases = 60
	}
	for range cases {
		s, dims := draw(r, c.Size())
		if err := checkSetup(c, q, s, dims); err != nil {
			return fmt.Errorf("%+v: %w", s, err)
		}
	}
	return nil
}

func checkSetup[B device.Backend](c *comm.Comm, q *device.Queue[B], s setup, dims []int) error {
	grid, err := c.Cart(dims, s.periodic)
	if err != nil {
		return err
	}
	newView, opts := device.NewView[int32, B], []halo.Option{halo.Width(s.widths...)}
	if s.columnMajor {
		newView = device.NewColumnMajor[int32, B]
	}
	if s.facesOnly {
		opts = append(opts, halo.FacesOnly())
	}
	extents, _, _ := s.cells(grid.Coords(grid.Rank()), 0)
	field, err := newView(q, extents...)
	if err != nil {
		return err
	}
	ghosts, err := halo.New(grid, field, opts...)
	if err != nil {
		return err
	}
	for round := range int32(2) {
		_, before, want := s.cells(grid.Coords(grid.Rank()), round)
		if err := cmp.Or(device.Copy(field, device.ViewOf(before, extents...)), ghosts.Update()); err != nil {
			return err
		}
		if got, err := field.ToSlice(); err != nil || !slices.Equal(got, want) {
			return errors.Join(err, fmt.Errorf("got %v\nwant %v", got, want))
		}
	}
	return cmp.Or(checkAccumulate(grid, s, field, ghosts), checkBoxes(s, extents[:len(dims)], ghosts.Core(), ghosts.Rim()), ghosts.Free(), grid.Free())
}

// checkBoxes checks that each interior cell is in one box, the core if it is deep enough.
func checkBoxes(s setup, extents []int, core halo.Box, rim []halo.Box) error {
	for e := range (halo.Box{Lo: make([]int, len(extents)), Hi: extents}).Len() {
		interior, deep, holders := true, true, append([]halo.Box{core}, rim...)
		for axis, n := range extents {
			i, w := e%n, s.widths[axis]
			interior, deep, e = interior && i >= w && i < n-w, deep && i >= 2*w && i < n-2*w, e/n
			holders = slices.DeleteFunc(holders, func(b halo.Box) bool { return i < b.Lo[axis] || i >= b.Hi[axis] })
		}
		if len(holders) > 1 || (len(holders) == 1) != interior || interior && (&holders[0].Lo[0] == &core.Lo[0]) != deep {
			return fmt.Errorf("core %v and rim %v in %v", core, rim, extents)
		}
	}
	return nil
}

func TestExchangesOverlapEachOtherAndWork(t *testing.T) {
	proptest.Run(t, func(c *comm.Comm) error {
		ring, err := c.Cart([]int{0}, []bool{true})
		if err != nil {
			return err
		}
		left, right := ring.Shift(0, 1)
		me := 10 * c.Rank()
		a, b := []int{0, me + 1, 0, me + 2, 0}, []int{0, me + 3, 0}
		first, errA := halo.New(ring, device.ViewOf(a))
		second, errB := halo.New(ring, device.ViewOf(b))
		if err := cmp.Or(errA, errB); err != nil {
			return err
		}
		one, other := first, second
		if c.Rank()%2 == 1 {
			one, other = second, first
		}
		err = cmp.Or(one.Start(), other.Start())
		a[first.Core().Lo[0]] = 99
		err = cmp.Or(err, other.Wait(), one.Wait())
		if !slices.Equal(a, []int{10*left + 2, me + 1, 99, me + 2, 10*right + 1}) || !slices.Equal(b, []int{10*left + 3, me + 3, 10*right + 3}) {
			return fmt.Errorf("got %v and %v", a, b)
		}
		return err
	})
}

// The faces are too long for any transport to buffer, and strided on one axis.
func TestLongFaces(t *testing.T) {
	proptest.Run(t, func(c *comm.Comm) error {
		q, err := device.Open[device.Host]()
		if err != nil {
			return err
		}
		s := setup{lengths: [][]int{{50, 45}, {90}, {4, 5}}, widths: []int{1, 2, 3}, periodic: []bool{true, true, true}}
		return cmp.Or(checkSetup(c, q, s, []int{2, 1, 2}), q.Close())
	}, 4)
}

func TestWaitOutlivesItsContext(t *testing.T) {
	proptest.Run(t, func(c *comm.Comm) error {
		ctx, cancel := context.WithCancel(context.Background())
		defer cancel()
		line, err := c.WithContext(ctx).Cart([]int{2}, nil)
		if err != nil {
			return err
		}
		cells := []int{-1, c.Rank(), -1}
		ghosts, err := halo.New(line, device.ViewOf(cells))
		if err != nil {
			return err
		}
		if c.Rank() == 1 {
			return cmp.Or(comm.Barrier(c), ghosts.Update())
		}
		err = ghosts.Start()
		cancel()
		if early := ghosts.Wait(); !errors.Is(early, context.Canceled) || ghosts.Start() == nil {
			return errors.Join(early, errors.New("the exchange did not stay under way"))
		}
		for err = cmp.Or(err, comm.Barrier(c), ghosts.Wait()); errors.Is(err, context.Canceled); runtime.Gosched() {
			err = ghosts.Wait()
		}
		if cells[2] != 1 {
			return errors.Join(err, fmt.Errorf("got %v", cells))
		}
		return err
	}, 2)
}

// Rank 0 returns with an exchange under way, which shutdown must complete.
func TestShutdownCompletesAnAbandonedExchange(t *testing.T) {
	if proptest.Launched() {
		t.Skip("launched tests share one job, which shuts down after them all")
	}
	const long = 5000 // too long for a send to be buffered
	proptest.Run(t, func(c *comm.Comm) error {
		ctx, cancel := context.WithCancel(context.Background())
		defer cancel()
		line, err := c.WithContext(ctx).Cart([]int{2}, nil)
		if err != nil {
			return err
		}
		cells := slices.Repeat([]int{c.Rank()}, 3*long)
		ghosts, err := halo.New(line, device.ViewOf(cells, 3, long))
		if err != nil {
			return err
		}
		if c.Rank() == 0 {
			cancel()
			if err := ghosts.Update(); !errors.Is(err, context.Canceled) {
				return errors.Join(err, errors.New("rank 0 did not give up"))
			}
			return comm.Barrier(c)
		}
		if err := cmp.Or(comm.Barrier(c), ghosts.Update()); err != nil || slices.Max(cells[:long]) != 0 {
			return errors.Join(err, errors.New("the ghosts were not filled"))
		}
		return nil
	}, 2)
}

func TestMistakes(t *testing.T) {
	proptest.Run(t, func(c *comm.Comm) (all error) {
		want := func(err, class error, text string) {
			if !errors.Is(err, class) || !strings.Contains(err.Error(), text) {
				all = errors.Join(all, fmt.Errorf("no %q", text), err)
			}
		}
		grid, err := c.Cart([]int{0, 1}, nil)
		if err != nil {
			return err
		}
		good := device.ViewOf(make([]int, 36), 6, 6)
		onRank1 := func(field device.View[int, device.Host], opts ...halo.Option) error {
			if c.Rank() != 1 {
				field, opts = good, nil
			}
			_, err := halo.New(grid, field, opts...)
			return err
		}
		want(onRank1(good, halo.Width(4)), comm.ErrArgument, "on rank 1, axis 0 has 6 cells")
		want(onRank1(good, halo.Width(1, -1)), comm.ErrArgument, "-1 ghosts")
		want(onRank1(good, halo.Width(1, 1, 1)), comm.ErrArgument, "3 widths")
		want(onRank1(good.Index(0, 0)), comm.ErrArgument, "a view of 1")
		want(onRank1(device.View[int, device.Host]{}), comm.ErrArgument, "on rank 1")
		want(onRank1(good, halo.Width(2)), comm.ErrMismatch, "widths [2 2]")
		want(onRank1(good, halo.FacesOnly()), comm.ErrMismatch, "faces only true")
		want(onRank1(good.Slice(1, 0, 5)), comm.ErrMismatch, "4 and 3 cells")
		if c.Rank() == 1 {
			_, err = halo.New(grid, device.ViewOf(make([]float64, 36), 6, 6))
		} else {
			_, err = halo.New(grid, good)
		}
		want(err, comm.ErrMismatch, "float64")

		ghosts, err := halo.New(grid, good)
		if err != nil {
			return err
		}
		err = cmp.Or(ghosts.Wait(), ghosts.Start())
		want(ghosts.Start(), comm.ErrArgument, "call Wait first")
		want(ghosts.Free(), comm.ErrArgument, "call Wait first")
		err = cmp.Or(err, ghosts.Wait(), ghosts.Free())
		want(ghosts.Update(), comm.ErrClosed, "freed")
		return cmp.Or(err, all)
	}, 2, 4)
}
