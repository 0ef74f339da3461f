package simd

import "math/cmplx"

// rowsGeneric sums one vector at a time.
func rowsGeneric[T Scalar](sums []T, x, y Vectors[T], n int, conj bool) {
	for i := range sums {
		sums[i] = dotGeneric(x.Data[i*x.Batch:], y.Data[i*y.Batch:], n, x.Elem, y.Elem, conj)
	}
}

func dotGeneric[T Scalar](x, y []T, n, xs, ys int, conj bool) T {
	if conj {
		return conjDotGeneric(x, y, n, xs, ys)
	}
	var s0, s1, s2, s3 T
	i, j := 0, 0
	for ; n >= unroll; n, i, j = n-unroll, i+unroll*xs, j+unroll*ys {
		s0 += x[i] * y[j]
		s1 += x[i+xs] * y[j+ys]
		s2 += x[i+2*xs] * y[j+2*ys]
		s3 += x[i+3*xs] * y[j+3*ys]
	}
	for ; n > 0; n, i, j = n-1, i+xs, j+ys {
		s0 += x[i] * y[j]
	}
	return (s0 + s1) + (s2 + s3)
}

// conjDotGeneric is for complex types only.
func conjDotGeneric[T Scalar](x, y []T, n, xs, ys int) (sum T) {
	switch x := any(x).(type) {
	case []complex64:
		*any(&sum).(*complex64) = conjDot(x, any(y).([]complex64), n, xs, ys)
	case []complex128:
		*any(&sum).(*complex128) = conjDot(x, any(y).([]complex128), n, xs, ys)
	}
	return sum
}

// conjDot keeps complex64 accurate by summing in double precision.
func conjDot[C complex64 | complex128](x, y []C, n, xs, ys int) C {
	var sum complex128
	for j := range n {
		sum += cmplx.Conj(complex128(x[j*xs])) * complex128(y[j*ys])
	}
	return C(sum)
}

// columnsGeneric takes a few terms of every vector at a time, which follows memory.
func columnsGeneric[T Scalar](sums []T, x, y Vectors[T], n int, conj bool) {
	clear(sums)
	j := 0
	for ; !conj && j+unroll <= n; j += unroll {
		p, q, xs, ys := j*x.Elem, j*y.Elem, x.Elem, y.Elem
		for i := range sums {
			sums[i] += (x.Data[p]*y.Data[q] + x.Data[p+xs]*y.Data[q+ys]) +
				(x.Data[p+2*xs]*y.Data[q+2*ys] + x.Data[p+3*xs]*y.Data[q+3*ys])
			p, q = p+x.Batch, q+y.Batch
		}
	}
	for ; j < n; j += unroll {
		xs, ys, terms := x.From(0, j), y.From(0, j), min(unroll, n-j)
		for i := range sums {
			sums[i] += dotGeneric(xs.Data[i*x.Batch:], ys.Data[i*y.Batch:], terms, x.Elem, y.Elem, conj)
		}
	}
}

func updateGeneric[T Scalar](op Op, v *Operands[T], count, n int) {
	for i := range count {
		out, a, x, b, y := v.Out.From(i, 0), v.A.From(i, 0), v.X.From(i, 0), v.B.From(i, 0), v.Y.From(i, 0)
		switch op {
		case Scale:
			for j := range n {
				out.Data[j*out.Elem] = a.Data[j*a.Elem] * x.Data[j*x.Elem]
			}
		case Axpy:
			for j := range n {
				out.Data[j*out.Elem] = a.Data[j*a.Elem]*x.Data[j*x.Elem] + y.Data[j*y.Elem]
			}
		case Axpby:
			for j := range n {
				out.Data[j*out.Elem] = a.Data[j*a.Elem]*x.Data[j*x.Elem] + b.Data[j*b.Elem]*y.Data[j*y.Elem]
			}
		case Sum:
			for j := range n {
				out.Data[j*out.Elem] = x.Data[j*x.Elem] + y.Data[j*y.Elem]
			}
		case Quotient, QuotientOrZero:
			quotientGeneric(out, x, y, n, op == QuotientOrZero)
		}
	}
}
