package batch

import "math"

func parts[T Scalar](v T) (re, im float64) {
	switch v := any(v).(type) {
	case float32:
		return float64(v), 0
	case float64:
		return v, 0
	case complex64:
		return float64(real(v)), float64(imag(v))
	case complex128:
		return real(v), imag(v)
	}
	return 0, 0
}

func fromParts[T Scalar](re, im float64) (v T) {
	switch p := any(&v).(type) {
	case *float32:
		*p = float32(re)
	case *float64:
		*p = re
	case *complex64:
		*p = complex64(complex(re, im))
	case *complex128:
		*p = complex(re, im)
	}
	return v
}

func hostReduce[T Scalar](p *problem, x, y, out []T) {
	for i := range p.batch {
		var sum T
		var norm float64
		for j := range p.length {
			v := x[i*p.x.batch+j*p.x.elem]
			re, im := parts(v)
			if p.conj && im != 0 {
				v = fromParts[T](re, -im)
			}
			if p.op == opNorm {
				norm = math.Hypot(norm, math.Hypot(re, im))
			}
			sum += v * y[i*p.y.batch+j*p.y.elem]
		}
		if p.op == opNorm {
			sum = fromParts[T](norm, 0)
		}
		out[i*p.out.batch] = sum
	}
}

func hostUpdate[T Scalar](p *problem, alpha, x, beta, y, out []T) {
	for i := range p.batch {
		a, b := alpha[i*p.alpha.batch], beta[i*p.beta.batch]
		if p.negate {
			a = -a
		}
		for j := range p.length {
			u, v := x[i*p.x.batch+j*p.x.elem], y[i*p.y.batch+j*p.y.elem]
			switch {
			case p.op == opScale:
				v = a * u
			case p.op == opAxpby:
				v = a*u + b*v
			case p.op.scaled():
				v += a * u
			case p.op == opMul:
				v *= u
			case p.op == opDiv || v != 0:
				v = u / v
			}
			out[i*p.out.batch+j*p.out.elem] = v
		}
	}
}
