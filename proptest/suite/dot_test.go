package suite_test

import (
	"errors"
	"testing"

	"github.com/samber/lo"
	"pgregory.net/rapid"

	"github.com/mpipe-go/mpipe/batch"
	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/proptest"
)

type dot struct {
	Type         string
	Form, Mode   batch.Option
	Vectors, Len int
	X, Y, Out    proptest.Subview
}

func (d dot) byColumns() bool { return d.Form == batch.Transpose || d.Form == batch.ConjTranspose }

func drawDot(t *rapid.T, _ int) dot {
	d := dot{
		Type: pick(t, "type", "float64", "float32", "complex128", "complex64", "int64", "int32"),
		Form: pick(t, "form", batch.NoTranspose, batch.Transpose, batch.ConjNoTranspose, batch.ConjTranspose),
		Mode: pick(t, "mode", batch.Auto, batch.Serial, batch.Team, batch.TeamVector),
	}
	shape := proptest.Shapes(2, 2, pick(t, "limit", 30, 500, 500, 5000, 5000, 150000)).Draw(t, "shape")
	// Rapid favours small numbers and powers of two, and kernels need the others too.
	d.Vectors, d.Len = shape[0], shape[1]*pick(t, "times", 1, 1, 3)+pick(t, "more", 0, 0, 1, 17)
	extents, results := lo.Ternary(d.byColumns(), []int{d.Len, d.Vectors}, []int{d.Vectors, d.Len}), []int{d.Vectors}
	if d.Vectors == 1 && oneIn(t, "rank 1", 2) {
		extents, results = []int{d.Len}, results[:upTo(t, "out's rank", 1)]
	}
	d.X, d.Out = proptest.Subviews(extents).Draw(t, "x"), proptest.Subviews(results).Draw(t, "out")
	if d.Y = d.X; oneIn(t, "own layout", 2) {
		d.Y = proptest.Subviews(extents).Draw(t, "y")
	}
	return d
}

// runDot takes values whose sums are exact in any order.
func runDot[T batch.Scalar, B device.Backend](q *device.Queue[B], d dot, value func(uint64) T, conj func(T) T) error {
	xs, ys, want := generate(d.Vectors*d.Len, value, 1), generate(d.Vectors*d.Len, value, 2), make([]T, d.Vectors)
	for at, x := range xs {
		if conj != nil && (d.Form == batch.ConjNoTranspose || d.Form == batch.ConjTranspose) {
			x = conj(x)
		}
		want[lo.Ternary(d.byColumns(), at%d.Vectors, at/d.Len)] += x * ys[at]
	}
	x, y, out := guard(q, d.X, xs, value), guard(q, d.Y, ys, value), guard(q, d.Out, nil, value)
	return errors.Join(batch.Dot(x.View, y.View, out.View, d.Form, d.Mode), out.starts(want, equal), x.starts(xs, equal), y.starts(ys, equal))
}

func small[T float32 | float64](h uint64) T { return T(h%9) - 4 }

func dotsOn[B device.Backend](t *testing.T, qs *queues[B]) {
	effort(t, lo.Ternary(device.IsHost[B](), 10.0, 2), lo.Ternary(device.IsHost[B](), 0.5, 0))
	proptest.Check(t, drawDot, func(c *comm.Comm, d dot) error {
		switch q := qs.of(c); d.Type {
		case "float64":
			return runDot(q, d, small[float64], nil)
		case "float32":
			return runDot(q, d, small[float32], nil)
		case "complex128":
			return runDot(q, d, gaussian[complex128], func(z complex128) complex128 { return complex(real(z), -imag(z)) })
		case "complex64":
			return runDot(q, d, gaussian[complex64], func(z complex64) complex64 { return complex(real(z), -imag(z)) })
		case "int64":
			return runDot(q, d, integer[int64], nil)
		default:
			return runDot(q, d, integer[int32], nil)
		}
	}, lo.Ternary(device.IsHost[B](), between(1, 3), alone))
}

func TestDot(t *testing.T) {
	on(t, dotsOn[device.Host])
	on(t, dotsOn[device.OpenCL])
	on(t, dotsOn[device.CUDA])
}
