package batch

import (
	"github.com/mpipe-go/mpipe/internal/parallel"
	"github.com/mpipe-go/mpipe/internal/simd"
)

// An elementwise is an op such as Axpy on the host, divided into rows along the
// output's memory. Either each row is a vector and has one coefficient, or the
// rows run across the vectors and all share one row of coefficients.
type elementwise[T Scalar] struct {
	op          simd.Op
	v           simd.Operands[T]
	rows, width int
	// If rest is not zero, one more row of rest elements follows the others.
	rest int
	// staged is set if the coefficients are copied before use, in order to negate
	// them, to remove their gaps, or to repeat them after each period.
	staged, negate bool
	period         int
}

var simdOps = [...]simd.Op{
	opSum: simd.Sum, opMin: simd.Least, opMax: simd.Greatest,
	opScale: simd.Scale, opAxpy: simd.Axpy, opAypx: simd.Axpy, opAxpby: simd.Axpby,
	opMul: simd.Scale, opDiv: simd.Quotient, opDivOrZero: simd.QuotientOrZero,
}

func hostUpdate[T Scalar](p *problem, alpha, x, beta, y, out []T) {
	threads := threadsFor[T](p, 3)
	if threads == 1 {
		var s elementwise[T]
		s.init(p, alpha, x, beta, y, out)
		s.Do(0, 1)
		return
	}
	j := newJob[T]()
	j.elementwise.init(p, alpha, x, beta, y, out)
	parallel.Run(threads, &j.elementwise)
	j.release()
}

func (s *elementwise[T]) init(p *problem, alpha, x, beta, y, out []T) {
	s.op, s.rows, s.width, s.negate = simdOps[p.op], p.batch, p.length, p.negate
	v := &s.v
	v.Out, v.X, v.Y = vectors(out, p.out), vectors(x, p.x), vectors(y, p.y)
	v.A, v.B = vectors(alpha, p.alpha), vectors(beta, p.beta)
	if p.op == opScale {
		v.Y = v.X
	}
	if !p.op.scaled() {
		v.A = v.Y
	}
	if p.op != opAxpby {
		v.B = v.A
	}
	if p.batch > 1 && (p.length == 1 || p.out.batch < p.out.elem) {
		s.rows, s.width = s.width, s.rows
		for _, o := range s.operands() {
			o.Batch, o.Elem = o.Elem, o.Batch
		}
	}
	s.period = s.width
	s.staged = p.op.scaled() && (p.negate || v.A.Elem > 1 || v.A.Elem != v.B.Elem || v.A.Batch != v.B.Batch)

	packed := func(o *simd.Vectors[T]) bool { return o.Elem == 1 && o.Batch == s.width }
	switch {
	case !packed(&v.Out) || !packed(&v.X) || !packed(&v.Y):
	case !p.op.scaled():
		s.rows, s.width = 1, s.rows*s.width
	case !s.perRow() && s.width <= maxFoldedRow && s.rows*s.width >= 4*foldedRow:
		total := s.rows * s.width
		s.width *= wholeLines[T](ceilDiv(foldedRow, s.width))
		s.rows, s.rest, s.staged = total/s.width, total%s.width, true
		v.Out.Batch, v.X.Batch, v.Y.Batch = s.width, s.width, s.width
	}
}

// perRow reports whether the coefficients stay the same along a row.
func (s *elementwise[T]) perRow() bool { return s.v.A.Elem == 0 && s.v.B.Elem == 0 }

func (s *elementwise[T]) operands() [5]*simd.Vectors[T] {
	return [...]*simd.Vectors[T]{&s.v.Out, &s.v.A, &s.v.X, &s.v.B, &s.v.Y}
}

// Do does one thread's share: some of the rows if they divide well, or else
// some of every row.
func (s *elementwise[T]) Do(part, parts int) {
	var spare []T
	if s.staged {
		all, block := borrow[T](2 * min(max(s.rows, s.width), stagedTile))
		defer block.Release()
		spare = all
	}
	if s.rows%parts == 0 || s.rows >= imbalance*parts || s.rows > s.width {
		lo, hi := parallel.Share(s.rows, part, parts)
		s.rectangle(spare, lo, hi, 0, s.width)
	} else {
		lo, hi := shareOf(s.width, wholeLines[T](1), part, parts)
		s.rectangle(spare, 0, s.rows, lo, hi)
	}
	if part == parts-1 {
		s.rectangle(spare, s.rows, s.rows+1, 0, s.rest)
	}
}

// rectangle updates elements left to right-1 of rows top to bottom-1, in tiles.
func (s *elementwise[T]) rectangle(spare []T, top, bottom, left, right int) {
	if top == bottom {
		return
	}
	v := &s.v
	most := simd.CallBytes / simd.SizeOf[T]()
	tileWidth, perRow := most, s.perRow()
	switch {
	case s.rows > 1 && (v.X.Elem > v.X.Batch || v.Y.Elem > v.Y.Batch):
		tileWidth, most = crossedWidth, crossedWidth*crossedWidth
	case s.staged && !perRow:
		tileWidth = stagedTile
	}
	var tile simd.Operands[T]
	for j := left; j < right; j += tileWidth {
		n := min(tileWidth, right-j)
		tileRows := most / n
		switch {
		case s.staged && perRow:
			tileRows = min(tileRows, stagedTile)
		case s.staged:
			tile.A.Data, tile.B.Data = s.stage(spare, j, n, s.period)
			tile.A.Elem, tile.B.Elem = 1, 1
		}
		for i := top; i < bottom; i += tileRows {
			count := min(tileRows, bottom-i)
			tile.Out, tile.X, tile.Y = v.Out.From(i, j), v.X.From(i, j), v.Y.From(i, j)
			switch {
			case !s.staged:
				tile.A, tile.B = v.A.From(i, j), v.B.From(i, j)
			case perRow:
				tile.A.Data, tile.B.Data = s.stage(spare, i, count, s.rows)
				tile.A.Batch, tile.B.Batch = 1, 1
			}
			simd.Update(s.op, &tile, count, n)
		}
	}
}

// stage copies n coefficients, from the first on, starting over after each period.
func (s *elementwise[T]) stage(spare []T, first, n, period int) (a, b []T) {
	a = spare[:n]
	gather(a, s.v.A, first, period, s.negate)
	if s.op != simd.Axpby {
		return a, a
	}
	b = spare[n : 2*n]
	gather(b, s.v.B, first, period, false)
	return a, b
}

func gather[T Scalar](dst []T, src simd.Vectors[T], first, period int, negate bool) {
	step, from := src.Batch+src.Elem, first%period // one of the strides is zero
	done := min(len(dst), period)
	for k := range dst[:done] {
		if dst[k] = src.Data[from*step]; negate {
			dst[k] = -dst[k]
		}
		if from++; from == period {
			from = 0
		}
	}
	for done < len(dst) {
		done += copy(dst[done:], dst[:done])
	}
}
