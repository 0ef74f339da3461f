package batch_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/mpipe-go/mpipe/batch"
	"github.com/mpipe-go/mpipe/device"
)

func checkErrors[B device.Backend](t *testing.T, q *device.Queue[B]) {
	value := exactValues[float64](seeded())
	fx, fy := newFixture(t, q, size{4, 6}, packedAlong, value), newFixture(t, q, size{4, 6}, packedAlong, value)
	fo, gone := newNumbers(t, q, 4, 1, value), newNumbers(t, q, 4, 1, value)
	defer freeAll(fx, fy, fo)
	freeAll(gone)
	x, y, out := fx.view, fy.view, fo.view
	square := x.Slice(1, 0, 4)
	for _, c := range []struct {
		err, kind error
		shows     []string
	}{
		{batch.Dot(x, y.Slice(1, 0, 5), out), batch.ErrShape, []string{"Dot", "[4 6]", "[4 5]"}},
		{batch.Dot(x, y.Transpose(), out), batch.ErrShape, []string{"[4 6]", "[6 4]"}},
		{batch.Dot(x, y, out.Slice(0, 0, 3)), batch.ErrShape, []string{"[3]", "[4 6]", "[4]", "row"}},
		{batch.Dot(x, y, out, batch.Transpose), batch.ErrShape, []string{"[4]", "[6]", "column"}},
		{batch.Dot(x, y, out.Reshape(4, 1)), batch.ErrShape, []string{"[4 1]"}},
		{batch.Dot(x.Slice(0, 0, 1), y.Index(0, 0), out.Index(0, 0)), batch.ErrShape, []string{"[1 6]", "[6]"}},
		{batch.Dot(x.Reshape(4, 2, 3), y.Reshape(4, 2, 3), out), batch.ErrShape, []string{"[4 2 3]"}},
		{batch.Dot(x.Slice(0, 0, 0), y, out), batch.ErrShape, []string{"[0 6]", "[4 6]"}},
		{batch.Norm(out.Index(0, 0), out.Index(0, 1)), batch.ErrShape, []string{"Norm", "rank 1"}},
		{batch.Axpy(out, x, y, batch.Transpose), batch.ErrShape, []string{"Axpy", "alpha"}},
		{batch.Axpby(out, x, out.Slice(0, 1, 4), y), batch.ErrShape, []string{"beta", "[3]"}},
		{batch.Mul(x, y, out), batch.ErrShape, []string{"Mul", "[4 6]", "[4]"}},

		{batch.Dot(x, y, x.Index(1, 2)), batch.ErrOverlap, []string{"out", "x", "[4]", "[4 6]"}},
		{batch.Dot(x, y, y.Index(0, 3).Slice(0, 2, 6)), batch.ErrOverlap, []string{"with y"}},
		{batch.Norm(x, x.Index(1, 5)), batch.ErrOverlap, nil},
		{batch.Axpy(out, x.Slice(1, 0, 5), x.Slice(1, 1, 6)), batch.ErrOverlap, []string{"[4 5]"}},
		{batch.Axpy(y.Index(1, 0), x, y), batch.ErrOverlap, []string{"alpha"}},
		{batch.Axpby(out, x, y.Index(1, 0), y), batch.ErrOverlap, []string{"beta"}},
		{batch.Scale(out, square, square.Transpose()), batch.ErrOverlap, nil},
		{batch.Div(y.Slice(1, 0, 4), square.Transpose(), square), batch.ErrOverlap, []string{"with y"}},

		{batch.Dot(x, y, out, batch.Serial, batch.Team), batch.ErrOption, []string{"Serial", "Team"}},
		{batch.Dot(x, y, out, batch.NoTranspose, batch.Transpose), batch.ErrOption, nil},
		{batch.Dot(x, y, out, batch.Subtract), batch.ErrOption, []string{"Subtract"}},
		{batch.Dot(x, y, out, 99), batch.ErrOption, []string{"99"}},
		{batch.Axpy(out, x, y, batch.ConjNoTranspose), batch.ErrOption, []string{"ConjNoTranspose"}},

		{batch.Dot(x, y, gone.view), device.ErrFreed, []string{"Dot", "out"}},
		{batch.Scale(gone.view, x, y), device.ErrFreed, []string{"alpha"}},
	} {
		if !errors.Is(c.err, c.kind) {
			t.Errorf("got %v, want %v showing %q", c.err, c.kind, c.shows)
			continue
		}
		for _, text := range c.shows {
			if !strings.Contains(c.err.Error(), text) {
				t.Errorf("%q does not show %q", c.err, text)
			}
		}
	}
	if batch.Dot(x, device.View[float64, B]{}, out) == nil {
		t.Error("Dot took the zero View")
	}
	for _, f := range []*fixture[float64, B]{fx, fy, fo} {
		f.verify(0, "a call that failed wrote")
	}

	// Columns of one matrix interleave, but do not overlap.
	for i, sum := range oracleDots(fx, fx, size{4, 5}, false) {
		*fx.at(i, 5) = sum
	}
	require(t, batch.Dot(x.Slice(1, 0, 5), x.Slice(1, 0, 5), x.Index(1, 5)))
	fx.verify(0, "interleaved output")
}

func checkAllocations[B device.Backend](t *testing.T, q *device.Queue[B]) {
	if underRace() {
		t.Skip("the race detector allocates")
	}
	value, cube := exactValues[float64](seeded()), clone(t, q, make([]float64, 64000), 40, 40, 40).Slice(1, 1, 39).Slice(2, 1, 39)
	for _, s := range []size{{64, 64}, {3, 20000}} {
		for _, l := range []layout{packedAlong, packedAcross} {
			x, y := newFixture(t, q, s, l, value), newFixture(t, q, s, l, value)
			out := newNumbers(t, q, s.batch, 1, value)
			allocations := testing.AllocsPerRun(10, func() {
				require(t, batch.Dot(x.view, y.view, out.view))
				require(t, batch.Norm(x.view.Transpose(), out.view, batch.Transpose, batch.Team))
				require(t, batch.DivOrZero(out.view, out.view, out.view))
				require(t, batch.Axpy(out.view, x.view, y.view, batch.Subtract))
				require(t, batch.Axpby(2, x.view, 0.5, y.view))
				require(t, batch.Max(x.view, out.view))
				require(t, batch.Sum(x.view.Slice(1, 1, s.length), out.view.Index(0, 0)))
				require(t, batch.Scale(2.5, cube, cube))
				require(t, batch.Min(cube, out.view.Index(0, 0)))
			})
			if allocations != 0 {
				t.Errorf("%v, %v: %v allocations", s, l, allocations)
			}
			freeAll(x, y, out)
		}
	}
}
