package simd

// An Op is an elementwise operation.
type Op uint8

// The operations. The quotients are not for integers, and those after them are
// only for [Kernel].
const (
	Scale          Op = iota // a·x
	Axpy                     // a·x + y
	Axpby                    // a·x + b·y
	Sum                      // x + y
	Quotient                 // x/y
	QuotientOrZero           // x/y, or 0 where y is 0
	Least                    // min(x, y)
	Greatest                 // max(x, y)
	And                      // x & y
	Or                       // x | y
	Xor                      // x ^ y
)

// Operands are the arguments of an Op. Those that the Op does not use must be
// copies of those that it does. Out may be exactly any of the others.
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
	if int(op) >= len(kernels) || kernels[op] == nil {
		updateGeneric(op, v, count, n)
		return
	}
	size := SizeOf[T]()
	kernels[op](v.Out.at(0, 0, count, n), v.A.at(0, 0, count, n), v.X.at(0, 0, count, n), v.B.at(0, 0, count, n), v.Y.at(0, 0, count, n),
		signOf[T](false), count, n*size, v.Out.Batch*size, v.A.Batch*size, v.X.Batch*size, v.Y.Batch*size)
}

// Add sets dst[i] to a[i] + b[i], for each element of dst. dst may be a or b,
// but must not overlap them otherwise.
func Add[T Scalar](dst, a, b []T) {
	if a, b = a[:len(dst):len(a)], b[:len(dst):len(b)]; !Kernel(Sum, dst, a, b) {
		for i := range dst {
			dst[i] = a[i] + b[i]
		}
	}
}

// Kernel is [Add] for any op of two operands, with Scale as their product. It does
// nothing and reports false if the caller's own loop would be as fast.
func Kernel[T Scalar](op Op, dst, a, b []T) bool {
	const short = 8 // a call into assembly costs more than this many operations
	if len(dst) <= short {
		return false
	}
	kernels := tableOf[T]().perLane
	if int(op) >= len(kernels) || kernels[op] == nil {
		return false
	}
	inPieces(kernels[op], dst, a[:len(dst):len(a)], b[:len(dst):len(b)])
	return true
}

func inPieces[T Scalar](kernel updateFunc[T], dst, a, b []T) {
	for most := CallBytes / SizeOf[T](); len(dst) > most; dst, a, b = dst[most:], a[most:], b[most:] {
		// The entry to a Go function is where the runtime can preempt.
		inPieces(kernel, dst[:most], a, b)
	}
	kernel(&dst[0], &b[0], &a[0], nil, &b[0], signOf[T](false), 1, len(dst)*SizeOf[T](), 0, 0, 0, 0)
}
