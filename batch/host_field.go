package batch

import "github.com/mpipe-go/mpipe/internal/parallel"

// A planewise is a call on the host, done for each plane of a field.
type planewise[T Scalar] struct {
	plane                  problem
	field                  field
	alpha, x, beta, y, out []T
}

// run gives each thread whole planes if that shares the work well, and otherwise
// shares each plane.
func (w *planewise[T]) run() {
	planes, all := w.field.planes(), w.plane
	all.batch *= planes
	threads := threadsFor[T](&all, 3)
	if planes == 1 || threads == 1 || planes < imbalance*threads && threadsFor[T](&w.plane, 3) == threads {
		w.Do(0, 1)
		return
	}
	j := newJob[T]()
	j.planewise = *w
	j.planewise.plane.mode = Serial
	parallel.Run(min(threads, planes), &j.planewise)
	j.release()
}

// Do does one thread's planes.
func (w *planewise[T]) Do(part, parts int) {
	lo, hi := parallel.Share(w.field.planes(), part, parts)
	for plane := lo; plane < hi; plane++ {
		at := w.field.offsets(plane)
		x, y, out := w.x[at[asX]:], w.y[at[asY]:], w.out[at[asOut]:]
		if w.plane.op.reduces() {
			hostReduce(&w.plane, x, y, out)
		} else {
			hostUpdate(&w.plane, w.alpha, x, w.beta, y, out)
		}
	}
}

// hostReduceField reduces a field to out[0]: first each vector, and then their results.
func hostReduceField[T Scalar](p *problem, f *field, x, y, out []T) {
	n := f.packResults()
	if f.describePlane(p); n == 1 {
		hostReduce(p, x, y, out)
		return
	}
	results, block := borrow[T](n)
	w := planewise[T]{plane: *p, field: *f, x: x, y: y, out: results}
	w.run()
	last := p.overResults(n)
	hostReduce(&last, results, results, out)
	block.Release()
}
