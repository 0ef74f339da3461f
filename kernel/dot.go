package kernel

import "github.com/mpipe-go/mpipe/kernel/internal/intrinsic"

// A Number is any type that has products and sums.
type Number interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 |
		~float32 | ~float64 | ~complex64 | ~complex128
}

// A Form says which way the vectors of a dot product run, and whether x is conjugated.
type Form uint8

// The forms are those of package batch.
const (
	NoTranspose     Form = iota // rows
	Transpose                   // columns
	ConjNoTranspose             // rows, with x conjugated
	ConjTranspose               // columns, with x conjugated
)

// vectorLanes is how many members share a vector in TeamVectorDot. It is a warp.
const vectorLanes = 32

// SerialDot sets out[i] to the dot product of vectors i of x and y, in the calling
// thread alone. Shapes that do not fit together fail the kernel.
func SerialDot[T Number](form Form, x, y Array2[T], out Array1[T]) {
	x, y = vectors(form, x, y, out)
	for i := range out.Len() {
		out.Set(i, terms(form, x.Index(i), y.Index(i), 0, 1))
	}
}

// TeamDot is [SerialDot] with each vector spread over the whole team. It sees what any
// member wrote before, and all of them see out after.
func TeamDot[T Number](t Team, form Form, x, y Array2[T], out Array1[T]) {
	teamDot(t, t.TeamSize(), form, x, y, out)
}

// TeamVectorDot is like [TeamDot], but spreads the vectors over the team, and each over
// at most 32 members.
func TeamVectorDot[T Number](t Team, form Form, x, y Array2[T], out Array1[T]) {
	teamDot(t, min(t.TeamSize(), vectorLanes), form, x, y, out)
}

// teamDot gives each vector to one run of lanes members. Members beyond the last whole
// run only take part in the barriers.
func teamDot[T Number](t Team, lanes int, form Form, x, y Array2[T], out Array1[T]) {
	x, y = vectors(form, x, y, out)
	run, runs, lane := t.TeamRank()/lanes, t.TeamSize()/lanes, t.TeamRank()%lanes
	t.Barrier()
	for first := 0; first < out.Len(); first += runs {
		i := first + run
		busy := run < runs && i < out.Len()
		var sum T
		if busy {
			sum = terms(form, x.Index(i), y.Index(i), lane, lanes)
		}
		sum = reduceRuns(t, lanes, sum, func(a, b T) T { return a + b })
		if busy && lane == 0 {
			out.Set(i, sum)
		}
	}
	t.Barrier()
}

// vectors returns x and y with the form's vectors as rows.
func vectors[T any](form Form, x, y Array2[T], out Array1[T]) (Array2[T], Array2[T]) {
	if form&Transpose != 0 {
		x, y = x.Transpose(), y.Transpose()
	}
	if x.extents != y.extents || out.Len() != x.Extent(0) {
		panic("dot product: x and y need one shape, and out an element for each vector")
	}
	return x, y
}

// terms adds the products of every step-th pair of elements. It adds them in blocks, so
// that a long vector loses little accuracy.
func terms[T Number](form Form, x, y Array1[T], first, step int) (total T) {
	const block = 256
	for ; first < x.Len(); first += block * step {
		var sum T
		for j, end := first, min(first+block*step, x.Len()); j < end; j += step {
			a := x.At(j)
			if form&ConjNoTranspose != 0 {
				a = intrinsic.Conj(a)
			}
			sum += a * y.At(j)
		}
		total += sum
	}
	return total
}
