package batch_test

import (
	"slices"
	"testing"

	"github.com/mpipe-go/mpipe/batch"
	"github.com/mpipe-go/mpipe/device"
)

// An updateCase is an elementwise call and its formula.
type updateCase[T batch.Scalar, B device.Backend] struct {
	name      string
	call      func(alpha, x, beta, y, out device.View[T, B], opts ...batch.Option) error
	formula   func(alpha, x, beta, y T) T
	intoY     bool
	nonzero   bool // y must be
	tolerance float64
}

func scalarUpdates[T batch.Scalar, B device.Backend]() []updateCase[T, B] {
	type view = device.View[T, B]
	return []updateCase[T, B]{{
		name: "Scale", formula: func(a, x, _, _ T) T { return a * x },
		call: func(a, x, _, _, out view, o ...batch.Option) error { return batch.Scale(a, x, out, o...) },
	}, {
		name: "Axpy", intoY: true, formula: func(a, x, _, y T) T { return a*x + y },
		call: func(a, x, _, y, _ view, o ...batch.Option) error { return batch.Axpy(a, x, y, o...) },
	}, {
		name: "Aypx", intoY: true, formula: func(a, x, _, y T) T { return a*y + x },
		call: func(a, x, _, y, _ view, o ...batch.Option) error { return batch.Aypx(a, x, y, o...) },
	}, {
		name: "Axpby", intoY: true, formula: func(a, x, b, y T) T { return a*x + b*y },
		call: func(a, x, b, y, _ view, o ...batch.Option) error { return batch.Axpby(a, x, b, y, o...) },
	}, {
		name: "Mul", formula: func(_, x, _, y T) T { return x * y },
		call: func(_, x, _, y, out view, _ ...batch.Option) error { return batch.Mul(x, y, out) },
	}}
}

func quotientUpdates[T batch.Floating, B device.Backend]() []updateCase[T, B] {
	type view = device.View[T, B]
	quotient := func(_, x, _, y T) T {
		if y == 0 {
			return 0
		}
		return x / y
	}
	return []updateCase[T, B]{{
		name: "Div", formula: quotient, nonzero: true, tolerance: 8 * epsilon[T](),
		call: func(_, x, _, y, out view, _ ...batch.Option) error { return batch.Div(x, y, out) },
	}, {
		name: "DivOrZero", formula: quotient, tolerance: 8 * epsilon[T](),
		call: func(_, x, _, y, out view, _ ...batch.Option) error { return batch.DivOrZero(x, y, out) },
	}}
}

// checkUpdates tries each call on every size. The rest is drawn at random: the
// rarer layouts of large sizes, the form, the mode, the sign, the coefficients'
// strides and which view takes the result.
func checkUpdates[T batch.Scalar, B device.Backend](t *testing.T, q *device.Queue[B], cases []updateCase[T, B]) {
	random := seeded()
	value := exactValues[T](random)
	nonzero := func() T {
		if v := value(); v != 0 {
			return v
		}
		return 1
	}
	for _, s := range testSizes(random) {
		for k, l := range layoutPairs {
			if k >= 2 && s.batch*s.length > 2000 && random.IntN(4) > 0 {
				continue
			}
			alpha, beta := newNumbers(t, q, s.batch, 1+random.IntN(2), value), newNumbers(t, q, s.batch, 1+random.IntN(2), value)
			x, y := newFixture(t, q, s, l[0], value), newFixture(t, q, s, l[1], value)
			divisor, spare := newFixture(t, q, s, l[1], nonzero), newFixture(t, q, s, l[random.IntN(2)], value)
			for _, c := range cases {
				y := y
				if c.nonzero {
					y = divisor
				}
				out := []*fixture[T, B]{spare, x, y}[random.IntN(3)]
				if c.intoY {
					out = y
				}
				columns, sign := random.IntN(2) == 0, T(1)
				opts := []batch.Option{formOf(columns, false), allModes[random.IntN(len(allModes))]}
				if random.IntN(2) == 0 {
					opts, sign = append(opts, batch.Subtract), -1
				}
				before := slices.Clone(out.want)
				for i := range s.batch {
					for j := range s.length {
						*out.at(i, j) = c.formula(sign**alpha.at(i, 0), *x.at(i, j), *beta.at(i, 0), *y.at(i, j))
					}
				}
				require(t, c.call(alpha.view, x.as(columns), beta.view, y.as(columns), out.as(columns), opts...))
				out.verify(c.tolerance, c.name, s, l, opts)
				out.want = before
				out.upload()
			}
			for _, input := range []*fixture[T, B]{alpha, beta, x, y} {
				input.verify(0, s, l, "an input")
			}
			freeAll(alpha, beta, x, y, divisor, spare)
		}
	}
}
