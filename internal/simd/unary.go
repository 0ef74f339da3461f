package simd

import "math"

// InitUnary makes a zero Dot the plan for reducing the vectors of x by op, which is
// Sum, Least or Greatest. The last two are not for complex numbers.
func (d *Dot[T]) InitUnary(op Op, x Vectors[T], batch, length int) {
	d.x, d.y, d.Ways, d.table = x, x, 1, tableOf[T]()
	d.unary, d.op, d.sign = true, op, identities[T](op)
	d.plan(batch, length)
}

// Combine joins the partial results in more to those in sums.
func (d *Dot[T]) Combine(sums, more []T) {
	if d.sums() {
		Add(sums, sums, more)
	} else if !Kernel(d.op, sums, sums, more) {
		unaryGeneric(d.op, sums, Vectors[T]{Data: more, Batch: 1}, 1)
	}
}

func (d *Dot[T]) sums() bool { return !d.unary || d.op == Sum }

// reset sets partial results to those of no terms.
func (d *Dot[T]) reset(sums []T) {
	if d.sums() {
		clear(sums)
		return
	}
	for i := range sums {
		sums[i] = *d.sign
	}
}

// pick returns the plan's kernel: products for a dot product, or else one of unary.
func (d *Dot[T]) pick(products reduceFunc[T], unary []reduceFunc[T]) reduceFunc[T] {
	if !d.unary || products == nil {
		return products
	}
	return unary[d.op]
}

// Identity returns the result of reducing nothing by Sum, Least or Greatest.
func Identity[T Scalar](op Op) (identity T) {
	if op != Sum {
		identity = *identities[T](op)
	}
	return identity
}

// A bounds has enough copies of a type's highest and lowest values to fill any register.
type bounds[T Scalar] struct{ highest, lowest [16]T }

func newBounds[T Scalar](highest, lowest T) *bounds[T] {
	b := new(bounds[T])
	for i := range b.highest {
		b.highest[i], b.lowest[i] = highest, lowest
	}
	return b
}

var allBounds = [...]any{
	newBounds(math.Inf(1), math.Inf(-1)), newBounds(float32(math.Inf(1)), float32(math.Inf(-1))),
	newBounds[int64](math.MaxInt64, math.MinInt64), newBounds[int32](math.MaxInt32, math.MinInt32),
}

// identities points at a register's worth of the identity of Least or Greatest. It
// returns nil for Sum, whose kernels need none.
func identities[T Scalar](op Op) *T {
	for _, b := range &allBounds {
		switch b, ok := b.(*bounds[T]); {
		case ok && op == Least:
			return &b.highest[0]
		case ok && op == Greatest:
			return &b.lowest[0]
		}
	}
	return nil
}

// unaryGeneric joins n terms of each vector of x to its element of sums.
func unaryGeneric[T Scalar](op Op, sums []T, x Vectors[T], n int) {
	if op == Sum {
		for i := range sums {
			sums[i] += sumGeneric(x.Data[i*x.Batch:], n, x.Elem)
		}
		return
	}
	switch s := any(sums).(type) {
	case []float32:
		extremesGeneric(op, s, any(x).(Vectors[float32]), n)
	case []float64:
		extremesGeneric(op, s, any(x).(Vectors[float64]), n)
	case []int32:
		extremesGeneric(op, s, any(x).(Vectors[int32]), n)
	case []int64:
		extremesGeneric(op, s, any(x).(Vectors[int64]), n)
	}
}

func sumGeneric[T Scalar](x []T, n, stride int) T {
	var s0, s1, s2, s3 T
	j := 0
	for ; n >= unroll; n, j = n-unroll, j+unroll*stride {
		s0, s1, s2, s3 = s0+x[j], s1+x[j+stride], s2+x[j+2*stride], s3+x[j+3*stride]
	}
	for ; n > 0; n, j = n-1, j+stride {
		s0 += x[j]
	}
	return (s0 + s1) + (s2 + s3)
}

func extremesGeneric[T float32 | float64 | int32 | int64](op Op, bests []T, x Vectors[T], n int) {
	for i, best := range bests {
		terms := x.Data[i*x.Batch:]
		if op == Least {
			for j := range n {
				best = min(best, terms[j*x.Elem])
			}
		} else {
			for j := range n {
				best = max(best, terms[j*x.Elem])
			}
		}
		bests[i] = best
	}
}

// unaryWithoutKernel is [Dot.Sum] for x alone, in plain Go. It takes columns a few terms
// at a time, which follows memory.
func (d *Dot[T]) unaryWithoutKernel(sums []T, i, j, n int) {
	d.reset(sums)
	step := n
	if d.layout == byColumns {
		step = 2 * unroll
	}
	for done := 0; done < n; done += step {
		unaryGeneric(d.op, sums, d.x.From(i, j+done), min(step, n-done))
	}
}
