package batch_test

import (
	"math"
	"testing"

	"github.com/mpipe-go/mpipe/batch"
	"github.com/mpipe-go/mpipe/device"
)

func oracleDots[T batch.Scalar, B device.Backend](x, y *fixture[T, B], s size, conj bool) []T {
	sums := make([]T, s.batch)
	for i := range sums {
		for j := range s.length {
			v := *x.at(i, j)
			if conj {
				v = conjugate(v)
			}
			sums[i] += v * *y.at(i, j)
		}
	}
	return sums
}

// expect spoils the view, so that an earlier result cannot pass for the next,
// and then wants the values.
func (f *fixture[T, B]) expect(values []T) {
	for i := range values {
		*f.at(i, 0) = poison[T]()
	}
	f.upload()
	for i, v := range values {
		*f.at(i, 0) = v
	}
}

func checkDot[T batch.Scalar, B device.Backend](t *testing.T, q *device.Queue[B]) {
	random := seeded()
	value := exactValues[T](random)
	for _, s := range testSizes(random) {
		for _, l := range layoutPairs {
			x, y := newFixture(t, q, s, l[0], value), newFixture(t, q, s, l[1], value)
			out := newNumbers(t, q, s.batch, 1+random.IntN(2), value)
			for _, conj := range []bool{false, true} {
				want := oracleDots(x, y, s, conj)
				for _, mode := range allModes {
					columns := random.IntN(2) == 0
					out.expect(want)
					require(t, batch.Dot(x.as(columns), y.as(columns), out.view, formOf(columns, conj), mode))
					out.verify(0, s, l, formOf(columns, conj), mode)
				}
			}
			x.verify(0, s, l, "x")
			y.verify(0, s, l, "y")
			freeAll(x, y, out)
		}
	}
}

// checkRank1 passes single vectors, with results and coefficients of rank 0 and 1.
func checkRank1[T batch.Scalar, B device.Backend](t *testing.T, q *device.Queue[B]) {
	value, s := exactValues[T](seeded()), size{1, 77}
	x, y := newFixture(t, q, s, sparseAlong, value), newFixture(t, q, s, packedAlong, value)
	out := newNumbers(t, q, 1, 1, value)
	defer freeAll(x, y, out)
	for _, form := range []batch.Option{batch.NoTranspose, batch.Transpose} {
		for _, scalar := range []device.View[T, B]{out.view, out.view.Index(0, 0)} {
			out.expect(oracleDots(x, y, s, false))
			require(t, batch.Dot(x.view.Index(0, 0), y.view.Index(0, 0), scalar, form))
			out.verify(0, "Dot", form, scalar)

			*out.at(0, 0) = 2
			out.upload()
			require(t, batch.Mul(scalar, scalar, scalar))
			require(t, batch.Axpy(scalar, x.view.Index(0, 0), y.view.Index(0, 0), form))
			for j := range s.length {
				*y.at(0, j) += 4 * *x.at(0, j)
			}
			y.verify(0, "Axpy", form, scalar)
		}
	}
}

// checkImaginaryUnit shows that only the conjugating forms conjugate.
func checkImaginaryUnit[B device.Backend](t *testing.T, q *device.Queue[B]) {
	i := func() complex128 { return 1i }
	x, out := newFixture(t, q, size{1, 1}, packedAlong, i), newNumbers(t, q, 1, 1, i)
	defer freeAll(x, out)
	for form, want := range map[batch.Option]complex128{
		batch.NoTranspose: -1, batch.Transpose: -1, batch.ConjNoTranspose: 1, batch.ConjTranspose: 1,
	} {
		for _, mode := range allModes {
			out.expect([]complex128{want})
			require(t, batch.Dot(x.view, x.view, out.view, form, mode))
			out.verify(0, form, mode)
		}
	}
}

// checkLongSum adds equal terms, whose roundings all err the same way.
func checkLongSum[B device.Backend](t *testing.T, q *device.Queue[B]) {
	n := 100_000_000
	if testing.Short() || underRace() {
		n = 4_000_000
	}
	const value = float32(0.1)
	x, err := device.NewView[float32](q, n)
	require(t, err)
	defer func() { require(t, x.Free()) }()
	require(t, x.Fill(value))
	for _, columns := range []int{1, 4} {
		out := newNumbers(t, q, columns, 1, poison[float32])
		for i := range columns {
			*out.at(i, 0) = float32(float64(value) * float64(value) * float64(n/columns))
		}
		v := x.Reshape(n/columns, columns)
		require(t, batch.Dot(v, v, out.view, batch.Transpose))
		out.verify(1e-5, columns, "columns")
		freeAll(out)
	}
}

func checkNorm[T batch.Floating, B device.Backend](t *testing.T, q *device.Queue[B]) {
	random := seeded()
	value := exactValues[T](random)
	for _, s := range testSizes(random) {
		for _, l := range []layout{packedAlong, packedAcross, sparseAlong, paddedAcross} {
			x, out := newFixture(t, q, s, l, value), newNumbers(t, q, s.batch, 1+random.IntN(2), value)
			want := oracleDots(x, x, s, true)
			for i, squares := range want {
				want[i] = number[T](math.Sqrt(real(toComplex(squares))), 0, 0)
			}
			for _, mode := range allModes {
				columns := random.IntN(2) == 0
				out.expect(want)
				require(t, batch.Norm(x.as(columns), out.view, formOf(columns, false), mode))
				out.verify(4*epsilon[T](), s, l, mode)
			}
			freeAll(x, out)
		}
	}
}

// checkExtremeNorms mixes ordinary vectors with ones whose squares do not fit.
func checkExtremeNorms[T batch.Floating, B device.Backend](t *testing.T, q *device.Queue[B]) {
	huge, tiny, partly := 0x1p1010, 0x1p-1020, 0x1.00001p-530
	if epsilon[T]() > 1e-10 {
		huge, tiny, partly = 0x1p115, 0x1p-124, 0x1.001p-72
	}
	scales := []float64{1, huge, tiny, 0, partly, math.Inf(1), math.NaN(), 1}
	for _, root := range []int{1, 3, 100} {
		// 3 and 4 make up 5, in neighbouring elements or the parts of one.
		s := size{len(scales), 2 * root * root}
		for _, l := range []layout{packedAlong, packedAcross} {
			x, out := newFixture(t, q, s, l, poison[T]), newNumbers(t, q, s.batch, 1, poison[T])
			want := make([]T, s.batch)
			for i, scale := range scales {
				for j := 0; j < s.length; j += 2 {
					*x.at(i, j), *x.at(i, j+1) = number[T](-3*scale, 4*scale, 0), 0
					if imag(toComplex(number[T](0, 1, 0))) == 0 {
						*x.at(i, j+1) = number[T](4*scale, 0, 0)
					}
				}
				want[i] = number[T](5*scale*float64(root), 0, 0)
			}
			x.upload()
			for _, mode := range allModes {
				out.expect(want)
				require(t, batch.Norm(x.view, out.view, mode))
				out.verify(64*epsilon[T](), s, l, mode)
			}
			freeAll(x, out)
		}
	}
}
