package batch_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/mpipe-go/mpipe/batch"
	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/internal/simd"
)

var benchSizes = []size{{64, 64}, {1000, 128}, {16384, 4}, {100, 1000}, {131072, 128}, {16, 1 << 20}}

// benchViews are row-major batches x and y, and a number for each vector.
type benchViews[T batch.Scalar] struct {
	x, y, each device.View[T, device.Host]
	form       batch.Option
}

// benchShapes times call on each size, by rows and by columns. It makes so many
// passes over a batch.
func benchShapes[T batch.Scalar](b *testing.B, sizes []size, conj bool, passes int, call func(v *benchViews[T]) error) {
	for _, columns := range []bool{false, true} {
		for _, s := range sizes {
			form := formOf(columns, conj)
			b.Run(fmt.Sprintf("form=%v/shape=%dx%d", form, s.batch, s.length), func(b *testing.B) {
				extents := []int{s.batch, s.length}
				if columns {
					slices.Reverse(extents)
				}
				ones := func(n int) []T { return slices.Repeat([]T{1}, n) }
				n := s.batch * s.length
				v := benchViews[T]{device.ViewOf(ones(n), extents...), device.ViewOf(ones(n), extents...), device.ViewOf(ones(s.batch)), form}
				b.SetBytes(int64(passes * n * simd.SizeOf[T]()))
				b.ReportAllocs()
				for b.Loop() {
					require(b, call(&v))
				}
			})
		}
	}
}

func benchDot[T batch.Scalar](b *testing.B, sizes []size, conj bool, mode batch.Option) {
	b.Run(fmt.Sprintf("type=%T/mode=%v", *new(T), mode), func(b *testing.B) {
		benchShapes(b, sizes, conj, 2, func(v *benchViews[T]) error { return batch.Dot(v.x, v.y, v.each, v.form, mode) })
	})
}

func BenchmarkDot(b *testing.B) {
	for _, mode := range allModes {
		benchDot[float64](b, benchSizes, false, mode)
	}
	cached := benchSizes[:4]
	benchDot[float32](b, cached, false, batch.Auto)
	benchDot[int32](b, cached, false, batch.Auto)
	benchDot[int64](b, cached, false, batch.Auto)
	for _, conj := range []bool{false, true} {
		benchDot[complex64](b, cached, conj, batch.Auto)
		benchDot[complex128](b, cached, conj, batch.Auto)
	}
}

func BenchmarkDotLayouts(b *testing.B) {
	const n = 384
	x, y := device.ViewOf(slices.Repeat([]float64{1}, 2*n*n), n, 2*n), device.ViewOf(slices.Repeat([]float64{1}, 2*n*n), n, 2*n)
	out := device.ViewOf(make([]float64, n))
	for _, c := range []struct {
		name string
		x, y device.View[float64, device.Host]
	}{
		{"sliced", x.Slice(1, 1, n+1), y.Slice(1, 2, n+2)},
		{"stepped", x.Step(1, 2), y.Step(1, 2)},
		{"crossed", x.Slice(1, 0, n), y.Slice(1, 0, n).Transpose()},
	} {
		for _, form := range []batch.Option{batch.NoTranspose, batch.Transpose} {
			b.Run(fmt.Sprintf("layout=%s/form=%v", c.name, form), func(b *testing.B) {
				b.SetBytes(2 * 8 * n * n)
				for b.Loop() {
					require(b, batch.Dot(c.x, c.y, out, form))
				}
			})
		}
	}
}

func BenchmarkDotInRegions(b *testing.B) {
	const count, length = 1000, 128
	ones := func() device.View[float64, device.Host] {
		return device.ViewOf(slices.Repeat([]float64{1}, count*length), count, length)
	}
	x, y, out := ones(), ones(), device.ViewOf(make([]float64, count))
	b.Run("call=SerialDot", func(b *testing.B) {
		for b.Loop() {
			require(b, device.RangePolicy{End: count}.For(func(i int) error {
				return batch.SerialDot(x.Index(0, i), y.Index(0, i), out.Index(0, i))
			}))
		}
	})
	b.Run("call=TeamDot", func(b *testing.B) {
		for b.Loop() {
			require(b, device.TeamPolicy{League: 1}.For(func(m *device.Member) error { return batch.TeamDot(m, x, y, out) }))
		}
	})
	b.Run("call=TeamVectorDot", func(b *testing.B) {
		for b.Loop() {
			require(b, device.TeamPolicy{League: 1}.For(func(m *device.Member) error { return batch.TeamVectorDot(m, x, y, out) }))
		}
	})
}

func BenchmarkKernels(b *testing.B) {
	type views = benchViews[float64]
	for _, c := range []struct {
		name   string
		passes int
		call   func(v *views) error
	}{
		{"Norm", 1, func(v *views) error { return batch.Norm(v.x, v.each, v.form) }},
		{"Scale", 2, func(v *views) error { return batch.Scale(v.each, v.x, v.y, v.form) }},
		{"Axpy", 3, func(v *views) error { return batch.Axpy(v.each, v.x, v.y, v.form, batch.Subtract) }},
		{"Aypx", 3, func(v *views) error { return batch.Aypx(v.each, v.x, v.y, v.form) }},
		{"Axpby", 3, func(v *views) error { return batch.Axpby(v.each, v.x, v.each, v.y, v.form) }},
		{"Mul", 3, func(v *views) error { return batch.Mul(v.x, v.y, v.y) }},
		{"Div", 3, func(v *views) error { return batch.Div(v.x, v.y, v.y) }},
		{"DivOrZero", 3, func(v *views) error { return batch.DivOrZero(v.x, v.y, v.y) }},
	} {
		b.Run("call="+c.name, func(b *testing.B) {
			benchShapes(b, []size{{1000, 128}, {16384, 4}, {16, 1 << 20}}, false, c.passes, c.call)
		})
	}
}
