package layout_test

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"
	"gonum.org/v1/gonum/dsp/fourier"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/internal/testing/mpitest"
	"github.com/mpipe-go/mpipe/layout"
	"github.com/mpipe-go/mpipe/proptest"
)

func TestMain(m *testing.M) { proptest.Main(m) }

func TestUnderMPI(t *testing.T) { mpitest.Relaunch(t, ".", 2, 4) }

func TestBlocks(t *testing.T) {
	l := lo.Must(layout.Even([]int{5, 3}, 2, 2))
	if got := fmt.Sprint(l.Extents(), lo.Times(5, l.Box), l.Local(1)); got != "[5 3] [{[0 0] [3 2]} {[0 2] [3 3]} {[3 0] [5 2]} {[3 2] [5 3]} {[0 0] [0 0]}] [3 1]" {
		t.Error(got)
	}
	second := func(_ layout.Layout, err error) error { return err }
	for i, err := range []error{
		second(layout.Even([]int{4}, 0)), second(layout.Even([]int{4}, 1, 1)), second(layout.Even([]int{-1}, 1)), second(layout.Even(nil)),
		second(layout.Even([]int{1, 1}, 1<<40, 1<<40)), second(layout.Even([]int{1 << 40, 1 << 40}, 1, 1)),
		second(layout.Uneven([]int{1, -1})), second(layout.Uneven([]int{1}, nil)), second(layout.Uneven([]int{1 << 62, 1 << 62})),
		second(layout.Boxes([]int{4}, layout.Box{Hi: []int{5}})), second(layout.Boxes([]int{4}, layout.Box{Lo: []int{3}, Hi: []int{2}})),
		second(layout.Boxes([]int{4}, layout.Box{Hi: []int{1, 1}})), second(layout.Boxes(make([]int, 9))),
	} {
		if !errors.Is(err, comm.ErrArgument) {
			t.Errorf("case %d: %v", i, err)
		}
	}
}

// numbers returns the place in the whole array of each element of a rank's block, plus a number.
func numbers(l layout.Layout, rank, plus int) []int32 {
	box, all := l.Box(rank), []int32{0}
	for axis, extent := range l.Extents() {
		all = lo.FlatMap(all, func(before int32, _ int) []int32 {
			return lo.RangeFrom(before*int32(extent)+int32(box.Lo[axis]), box.Hi[axis]-box.Lo[axis])
		})
	}
	return lo.Map(all, func(x int32, _ int) int32 { return x + int32(plus) })
}

// drawBlocks cuts an array at random, for some or all of the ranks.
func drawBlocks(r *rand.Rand, extents []int, ranks int) layout.Layout {
	lengths := make([][]int, len(extents))
	for _, axis := range r.Perm(len(extents)) {
		parts := max(1+r.IntN(ranks), 1+r.IntN(ranks))
		cuts := append(lo.Times(parts-1, func(int) int { return r.IntN(extents[axis] + 1) }), 0, extents[axis])
		slices.Sort(cuts)
		lengths[axis], ranks = lo.Times(parts, func(i int) int { return cuts[i+1] - cuts[i] }), ranks/parts
	}
	return lo.Must(layout.Uneven(lengths...))
}

func drawBoxes(r *rand.Rand, extents []int, ranks int) layout.Layout {
	return lo.Must(layout.Boxes(extents, lo.Times(ranks, func(int) (b layout.Box) {
		for _, n := range extents {
			i, j := r.IntN(n+1), r.IntN(n+1)
			b.Lo, b.Hi = append(b.Lo, min(i, j)), append(b.Hi, max(i, j))
		}
		return b
	})...))
}

// padded returns a block that has other elements round it, and all of them.
func padded[B device.Backend](q *device.Queue[B], extents []int, pad int, columnMajor bool) (block, whole device.View[int32, B]) {
	whole = lo.Must(lo.Ternary(columnMajor, device.NewColumnMajor[int32, B], device.NewView[int32, B])(q, lo.Map(extents, func(n, _ int) int { return n + 2*pad })...))
	block = whole
	for axis, n := range extents {
		block = block.Slice(axis, pad, pad+n)
	}
	return block, whole
}

func checkMove[B device.Backend](c *comm.Comm, q *device.Queue[B], to, from layout.Layout, pad int, columnMajor bool) error {
	src, _ := padded(q, from.Local(c.Rank()), 0, false)
	dst, whole := padded(q, to.Local(c.Rank()), pad, columnMajor)
	m, err := layout.NewMove(c, dst, to, src, from)
	for round := 1; round <= 3 && err == nil; round++ {
		err = cmp.Or(device.Copy(src, device.ViewOf(numbers(from, c.Rank(), round), src.Extents()...)), m.Run())
		if got := lo.Must(dst.ToSlice()); !slices.Equal(got, numbers(to, c.Rank(), round)) || lo.Sum(got) != lo.Sum(lo.Must(whole.ToSlice())) {
			err = errors.Join(err, fmt.Errorf("from %v to %v: got %v", from, to, got[:min(len(got), 50)]))
		}
	}
	if err != nil {
		return err
	}
	return errors.Join(m.Free(), src.Free(), whole.Free())
}

func testMoves[B device.Backend](t *testing.T) {
	mpitest.NeedBackend[B](t)
	proptest.Run(t, func(c *comm.Comm) (err error) {
		q, r := lo.Must(device.Open[B](device.ForRank(c))), rand.New(rand.NewPCG(4, uint64(c.Size())))
		for i := 0; i < lo.Ternary(device.IsHost[B](), 40, 6) && err == nil; i++ {
			extents := lo.Times(1+r.IntN(4), func(int) int { return []int{0, 1, 2, 3, 5, 5, 8, 8, 13, 21}[r.IntN(10)] })
			to := lo.Ternary(i%3 == 0, drawBoxes, drawBlocks)(r, extents, c.Size())
			err = checkMove(c, q, to, drawBlocks(r, extents, c.Size()), r.IntN(2), r.IntN(3) == 0)
		}
		return cmp.Or(err, q.Close())
	}, 1, 2, 4, 6)
}

func TestEachElementFindsItsPlace(t *testing.T) {
	t.Run("host", testMoves[device.Host])
	t.Run("opencl", testMoves[device.OpenCL])
	t.Run("cuda", testMoves[device.CUDA])
}

func slabs(axis int) layout.Layout {
	parts := []int{1, 1, 1}
	parts[axis] = 2
	return lo.Must(layout.Even([]int{61, 130, 151}, parts...))
}

// Between processes these are copied by the kernel, at the request of the sender or the receiver.
func TestLongMessages(t *testing.T) {
	if testing.Short() {
		t.Skip("it moves arrays of megabytes")
	}
	proptest.Run(t, func(c *comm.Comm) (err error) {
		q := lo.Must(device.Open[device.Host]())
		for _, axes := range [][2]int{{0, 1}, {1, 0}, {0, 2}, {2, 0}, {1, 2}} {
			err = errors.Join(err, checkMove(c, q, slabs(axes[1]), slabs(axes[0]), 0, false), checkMove(c, q, slabs(axes[1]), slabs(axes[0]), 1, false))
		}
		return err
	}, 2)
}

func longMove(c *comm.Comm, to, from int) (*layout.Move, func() error) {
	src, got := numbers(slabs(from), c.Rank(), 0), make([]int32, lo.Product(slabs(to).Local(c.Rank())))
	m := lo.Must(layout.NewMove(c, device.ViewOf(got, slabs(to).Local(c.Rank())...), slabs(to), device.ViewOf(src, slabs(from).Local(c.Rank())...), slabs(from)))
	return m, func() error {
		return lo.Ternary(slices.Equal(got, numbers(slabs(to), c.Rank(), 0)), nil, errors.New("the block is wrong"))
	}
}

func TestMovesMayBeWaitedForInAnyOrder(t *testing.T) {
	proptest.Run(t, func(c *comm.Comm) error {
		a, checkA := longMove(c, 2, 0)
		b, checkB := longMove(c, 0, 1)
		if c.Rank() == 1 {
			a, b = b, a
		}
		return cmp.Or(a.Start(), b.Start(), a.Wait(), b.Wait(), checkA(), checkB())
	}, 2)
}

func TestAMoveThatWasGivenUpGoesOn(t *testing.T) {
	proptest.Run(t, func(c *comm.Comm) error {
		ctx, cancel := context.WithCancel(context.Background())
		defer cancel()
		m, check := longMove(c.WithContext(ctx), 1, 0)
		if c.Rank() == 1 {
			return cmp.Or(comm.Barrier(c), m.Run(), check(), comm.Barrier(c), m.Free())
		}
		cancel()
		if err := m.Run(); !errors.Is(err, context.Canceled) {
			return errors.Join(err, errors.New("rank 0 did not give up"))
		}
		err := cmp.Or(comm.Barrier(c), comm.Barrier(c), m.Free())
		return cmp.Or(lo.Ternary(errors.Is(err, context.Canceled), nil, err), check())
	}, 2)
}

func TestMistakes(t *testing.T) {
	proptest.Run(t, func(c *comm.Comm) (all error) {
		type view = device.View[int, device.Host]
		block := func(n int) view { return device.ViewOf(make([]int, n)) }
		want := func(class error, text string, dst view, to layout.Layout, src view, from layout.Layout) {
			if _, err := layout.NewMove(c, dst, to, src, from); !errors.Is(err, class) || class != nil && !strings.Contains(err.Error(), text) {
				all = errors.Join(all, fmt.Errorf("no %q", text), err)
			}
		}
		halves, whole, x := lo.Must(layout.Even([]int{4}, 2)), lo.Must(layout.Even([]int{4}, 1)), block(2)
		want(nil, "", lo.Ternary(c.Rank() == 0, block(4), view{}), whole, x, halves)
		want(comm.ErrArgument, "on rank 1, dst is [3]int on host, but its layout gives this rank extents [2]", block(2+c.Rank()), halves, x, halves)
		want(comm.ErrArgument, "dst overlaps src", x, halves, x, halves)
		want(comm.ErrArgument, "src has the zero Layout", x, halves, block(2), layout.Layout{})
		want(comm.ErrArgument, "a layout for 3 ranks", x, lo.Must(layout.Even([]int{6}, 3)), block(2), halves)
		want(comm.ErrArgument, "extents [6] and [4]", block(3), lo.Must(layout.Even([]int{6}, 2)), x, halves)
		want(comm.ErrMismatch, "on rank 1, the layouts are not those of rank 0", block(2), lo.Ternary(c.Rank() == 0, halves, whole), x, halves)
		// One element is on both ranks and one on neither, so the volumes add up.
		twice := lo.Must(layout.Boxes([]int{4}, layout.Box{Hi: []int{2}}, layout.Box{Lo: []int{1}, Hi: []int{3}}))
		want(comm.ErrArgument, "does not have each of its elements on just one rank", block(4-4*c.Rank()), whole, x, twice)
		return all
	}, 2)
}

// transform takes the Fourier transform of each line of a block along an axis.
func transform(v device.View[complex128, device.Host], axis int) {
	fft := fourier.NewCmplxFFT(v.Extent(axis))
	lines := v.Permute((axis+1)%3, (axis+2)%3, axis)
	for i := range lines.Extent(0) {
		for j := range lines.Extent(1) {
			line := lines.Index(0, i).Index(0, j)
			lo.Must0(device.Copy(line, device.ViewOf(fft.Coefficients(nil, lo.Must(line.ToSlice())))))
		}
	}
}

// Debian's NumPy is for this Python.
const python, compareWithNumPy = "/usr/bin/python3", `
import sys, numpy
x, got = numpy.frombuffer(sys.stdin.buffer.read(), "<c16").reshape(2, 9, 10, 7)
numpy.testing.assert_allclose(got, numpy.fft.fftn(x), rtol=0, atol=1e-11)
`

func TestFFTMatchesNumPy(t *testing.T) {
	if err := exec.CommandContext(t.Context(), python, "-c", "import numpy").Run(); err != nil {
		mpitest.Missing(t, "Debian's python3-numpy", err)
	}
	proptest.Run(t, func(c *comm.Comm) error {
		extents, dims := []int{9, 10, 7}, lo.Must(c.Cart([]int{0, 0}, nil)).Dims()
		whole, r := lo.Must(layout.Even(extents, 1, 1, 1)), rand.New(rand.NewPCG(1, 2))
		x := lo.Times(lo.Product(whole.Local(c.Rank())), func(int) complex128 { return complex(r.NormFloat64(), r.NormFloat64()) })
		block, from := device.ViewOf(x, whole.Local(c.Rank())...), whole
		moveTo := func(to layout.Layout) {
			next := device.ViewOf(make([]complex128, lo.Product(to.Local(c.Rank()))), to.Local(c.Rank())...)
			m := lo.Must(layout.NewMove(c, next, to, block, from))
			lo.Must0(cmp.Or(m.Run(), m.Free()))
			block, from = next, to
		}
		for axis := range 3 {
			moveTo(lo.Must(layout.Even(extents, slices.Insert(slices.Clone(dims), axis, 1)...)))
			transform(block, axis)
		}
		if moveTo(whole); c.Rank() != 0 {
			return nil
		}
		numpy := exec.CommandContext(t.Context(), python, "-c", compareWithNumPy)
		numpy.Stdin = bytes.NewReader(lo.Must(binary.Append(nil, binary.LittleEndian, append(x, block.Data()...))))
		if out, err := numpy.CombinedOutput(); err != nil {
			return fmt.Errorf("%w\n%s", err, out)
		}
		return nil
	}, 1, 2, 4, 6)
}
