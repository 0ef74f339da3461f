package simd

// An Op is an elementwise operation.
type Op uint8

// The operations. The quotients are not for integers.
const (
	Scale          Op = iota // a·x
	Axpy                     // a·x + y
	Axpby                    // a·x + b·y
	Sum                      // x + y
	Quotient                 // x/y
	QuotientOrZero           // x/y, or 0 where y is 0
)

// Operands are the arguments of an Op. Those that it lacks are copies of those
// that it has. Out may be exactly any of the others.
type Operands[T Scalar] struct{ Out, A, X, B, Y Vectors[T] }

// Update applies op to count vectors of n elements, both positive, which the
// caller keeps to about CallBytes. It is fastest where every Elem is 1, except
// that A and B may also have one value for a whole vector.
func Update[T Scalar](op Op, v *Operands[T], count, n int) {
	t := tableOf[T]()
	var kernels []updateFunc[T]
	switch {
	case v.Out.Elem != 1 || v.X.Elem != 1 || v.Y.Elem != 1 || v.A.Elem != v.B.Elem || v.A.Batch != v.B.Batch:
	case v.A.Elem == 0:
		kernels = t.perRow
	case v.A.Elem == 1:
		kernels = t.perLane
	}
	if int(op) >= len(kernels) {
		updateTwin(op, v, count, n)
		return
	}
	size := SizeOf[T]()
	kernels[op](v.Out.first(count, n), v.A.first(count, n), v.X.first(count, n), v.B.first(count, n), v.Y.first(count, n),
		signOf[T](false), count, n*size, v.Out.Batch*size, v.A.Batch*size, v.X.Batch*size, v.Y.Batch*size)
}

// Add sets dst[i] to a[i] + b[i], for each element of dst. dst may be a or b,
// but must not overlap them otherwise.
func Add[T Scalar](dst, a, b []T) {
	a, b = a[:len(dst):len(a)], b[:len(dst):len(b)]
	const short = 8 // a call into assembly costs more than this many additions
	if len(dst) > short {
		if t := tableOf[T](); t.lanes > 0 {
			addVectors(t.perLane[Sum], dst, a, b)
			return
		}
	}
	for i := range dst {
		dst[i] = a[i] + b[i]
	}
}

func addVectors[T Scalar](kernel updateFunc[T], dst, a, b []T) {
	for most := CallBytes / SizeOf[T](); len(dst) > most; dst, a, b = dst[most:], a[most:], b[most:] {
		// The entry to a Go function is where the runtime can preempt.
		addVectors(kernel, dst[:most], a, b)
	}
	kernel(&dst[0], nil, &a[0], nil, &b[0], nil, 1, len(dst)*SizeOf[T](), 0, 0, 0, 0)
}
