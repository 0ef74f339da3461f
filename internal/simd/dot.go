package simd

import "math/bits"

// A layout says which axis of x and y is the closer in memory.
type layout uint8

const (
	byRows layout = iota
	byColumns
	crossed // one of each
)

// A Dot is a plan for the dot products of two batches, or for the sums, minima or
// maxima of one. The caller cuts the work into pieces as the fields say, calls
// [Dot.Sum] for each, and joins the results with [Dot.Combine]. A sum then has the
// same bits whichever thread computes it and whichever tile it is in.
type Dot[T Scalar] struct {
	// Block is the number of terms in a piece. Only a vector's last piece may have
	// fewer.
	Block int
	// Tile is the most vectors in a piece. Both Tile and the index of a piece's first
	// vector are multiples of Grain.
	Tile, Grain int
	// Ways is how many partial sums each vector has until [Dot.Fold]. It is more than
	// 1 when several short rows are read as one to fill a register, and when the small
	// gaps between columns are summed too because that is faster.
	Ways int
	// InOrder says that a piece with all the vectors reads memory from front to
	// back, which is quicker than reading part of each row.
	InOrder bool

	x, y         Vectors[T]
	layout       layout
	conj         bool
	unary        bool // x alone is reduced, by op
	op           Op
	folded       bool // several rows are read as one, and Grain is the whole batch
	sign         *T
	batch, depth int
	table        *table[T]
	// kernel is nil if the generic version does the work. If grouped is not nil, it
	// takes the rows in multiples of Grain, and kernel takes the rest.
	kernel, grouped reduceFunc[T]
}

// Init makes a zero Dot the plan for batch vectors of length terms, both
// positive. conj conjugates x.
func (d *Dot[T]) Init(x, y Vectors[T], batch, length int, conj bool) {
	d.x, d.y, d.Ways, d.sign, d.table = x, y, 1, signOf[T](conj), tableOf[T]()
	d.conj = conj && d.sign != nil
	d.plan(batch, length)
}

func (d *Dot[T]) plan(batch, length int) {
	xRows, yRows := d.x.Elem <= d.x.Batch, d.y.Elem <= d.y.Batch
	switch {
	case batch == 1 || length > 1 && xRows && yRows:
		d.planRows(length)
	case length == 1 || !xRows && !yRows:
		d.planColumns(batch, length)
	default:
		d.planCrossed()
	}
}

// DotRows does a small batch of contiguous rows of n terms, xs and ys apart,
// without the cost of planning, and gives the bits that a plan would. It reports
// false, and does nothing, unless the plan is just one call of the plain kernel.
func DotRows[T Scalar](sums, x, y []T, n, xs, ys int, conj bool) bool {
	t, size, last := tableOf[T](), SizeOf[T](), len(sums)-1
	grouped := n <= shortRowVectors*t.lanes && len(sums) >= t.lanes
	if grouped || n == 0 || n == 1 && last > 0 || n > unroll*t.lanes*rowChain || n*len(sums) > CallBytes/size {
		return false
	}
	_, _ = x[last*xs+n-1], y[last*ys+n-1]
	t.rows(&sums[0], nil, &x[0], &y[0], signOf[T](conj), len(sums), n*size, xs*size, ys*size, size)
	return true
}

// ByColumns reports whether neighbouring vectors share cache lines.
func (d *Dot[T]) ByColumns() bool { return d.layout != byRows }

func (d *Dot[T]) planRows(length int) {
	t, lanes, step := d.table, 1, 1
	d.layout, d.Grain = byRows, 1
	// If the step divides a register's lanes, the gaps always fall in the same lanes,
	// which the kernel ignores.
	if e := d.x.Elem; e == d.y.Elem && e > 0 && e <= t.lanes && e&(e-1) == 0 {
		d.kernel, lanes, step = d.pick(t.rows, t.reduceRows), t.lanes>>bits.TrailingZeros(uint(e)), e
		switch {
		case step > 1:
		case !d.unary && length < len(t.packedRows) && length > 1 && d.x.Batch == length && d.y.Batch == length:
			d.grouped, d.Grain = t.packedRows[length], lanes
		case length <= shortRowVectors*lanes:
			d.grouped, d.Grain = d.pick(t.shortRows, t.reduceShortRows), lanes
		}
	}
	d.Block, d.Tile = unroll*lanes*rowChain, 1
	if length <= d.Block {
		d.Tile = min(CallBytes/SizeOf[T]()>>bits.Len(uint(length*step-1)), maxRowTile) &^ (d.Grain - 1)
	}
}

func (d *Dot[T]) planColumns(batch, length int) {
	size := SizeOf[T]()
	d.layout, d.Block, d.batch = byColumns, columnChain, batch
	d.Grain, d.Tile = LineBytes/size, cachedTileBytes/size
	if batch*length > cachedBytes/size {
		d.Tile = streamTileBytes / size
	}
	step := d.x.Batch
	if step != d.y.Batch || step > d.table.lanes {
		return
	}
	d.kernel, d.Ways = d.pick(d.table.columns, d.table.reduceColumns), step
	strip, row := unroll*d.table.lanes*size, batch*step*size
	if step > 1 {
		d.Tile = d.Tile / step &^ (d.Grain - 1)
	} else if d.x.Elem == batch && d.y.Elem == batch {
		ways := 1
		for ways*row < strip || ways*row%LineBytes != 0 {
			ways *= 2
		}
		if ways > 1 && ways*row <= maxFoldBytes && length >= ways*minFoldedRows {
			// With wide rows, shorter blocks cost little and give threads at least four to
			// share.
			chain := columnChain
			if ways*row > wideFoldBytes {
				chain = min(max(1<<bits.Len(uint(length/ways/8)), minFoldedChain), chain)
			}
			d.folded, d.Ways, d.Block, d.Grain, d.Tile = true, ways, ways*chain, batch, batch
			row *= ways
		}
	}
	switch {
	case row <= strip:
		d.depth = columnChain
	case inOrderPays && row >= inOrderBytes && batch <= d.Tile && max(d.x.Elem, d.y.Elem) < batch*step+LineBytes*2/size:
		d.depth, d.InOrder = 1, true
	case row < wideBytes:
		d.depth = narrowDepth
	default:
		d.depth = wideDepth
	}
}

func (d *Dot[T]) planCrossed() {
	d.layout, d.Block, d.Tile, d.Grain = crossed, rowChain, crossedTile, LineBytes/SizeOf[T]()
	switch {
	case d.x.Elem == 1 && d.y.Batch == 1:
		d.kernel = d.table.rowsByColumns
	case d.x.Batch == 1 && d.y.Elem == 1:
		d.kernel = d.table.columnsByRows
	}
}

// NeedsSpare reports whether [Dot.Sum] uses its spare argument.
func (d *Dot[T]) NeedsSpare() bool { return d.layout == byColumns }

// Sum sets sums to those of terms j to j+n-1, for the vectors from the ith on.
// It has Ways elements for each vector, and spare has as many.
func (d *Dot[T]) Sum(sums, spare []T, i, j, n int) {
	switch {
	case d.unary && d.kernel == nil:
		d.unaryWithoutKernel(sums, i, j, n)
	case d.layout == byColumns && d.kernel == nil:
		columnsGeneric(spare[:len(sums)], d.x.From(i, j), d.y.From(i, j), n, d.conj)
		copy(sums, spare)
	case d.kernel == nil:
		rowsGeneric(sums, d.x.From(i, j), d.y.From(i, j), n, d.conj)
	case d.layout == byRows:
		d.rows(sums, i, j, n)
	case d.folded:
		d.foldedColumns(sums, spare[:len(sums)], j, n)
	case d.layout == byColumns:
		d.columns(sums, spare[:len(sums)], i, j, n)
	default:
		d.crossed(sums, d.x.From(i, j), d.y.From(i, j), n)
	}
}

func (d *Dot[T]) rows(sums []T, i, j, n int) {
	x, y, size, done := &d.x, &d.y, SizeOf[T](), 0
	if d.grouped != nil && len(sums) >= d.Grain {
		done = len(sums) &^ (d.Grain - 1)
		d.grouped(&sums[0], nil, x.at(i, j, done, n), y.at(i, j, done, n), d.sign, done, n*size, x.Batch*size, y.Batch*size, 0)
	}
	if left := len(sums) - done; left > 0 {
		d.kernel(&sums[done], nil, x.at(i+done, j, left, n), y.at(i+done, j, left, n), d.sign,
			left, ((n-1)*x.Elem+1)*size, x.Batch*size, y.Batch*size, x.Elem*size)
	}
}

func (d *Dot[T]) columns(sums, spare []T, i, j, n int) {
	x, y, size, count := &d.x, &d.y, SizeOf[T](), len(sums)
	if d.Ways > 1 {
		count /= d.Ways
	}
	// The last vector has no gap after it.
	width := len(sums) - d.Ways + 1
	depth := d.depth
	if d.InOrder && count < d.batch {
		depth = wideDepth
	}
	d.kernel(&sums[0], &spare[0], x.at(i, j, count, n), y.at(i, j, count, n), d.sign, width*size, n, x.Elem*size, y.Elem*size, depth)
}

func (d *Dot[T]) foldedColumns(sums, spare []T, j, n int) {
	size, width := SizeOf[T](), len(sums)
	xs, ys := d.x.Data[j*d.x.Elem:][:n*d.x.Elem], d.y.Data[j*d.y.Elem:][:n*d.y.Elem]
	rows := len(xs) / width
	if rows > 0 {
		d.kernel(&sums[0], &spare[0], &xs[0], &ys[0], d.sign, width*size, rows, width*size, width*size, d.depth)
	} else {
		d.reset(sums)
	}
	if left := len(xs) - rows*width; left > 0 {
		d.kernel(&spare[0], nil, &xs[rows*width], &ys[rows*width], d.sign, left*size, 1, 0, 0, 1)
		d.Combine(sums[:left], spare[:left])
	}
}

// crossed uses the kernel for whole squares of registers, and the generic version
// for the edges.
func (d *Dot[T]) crossed(sums []T, x, y Vectors[T], n int) {
	size, lanes := SizeOf[T](), d.table.lanes
	count, terms := len(sums)&^(lanes-1), n&^(lanes-1)
	if count == 0 || terms == 0 {
		rowsGeneric(sums, x, y, n, d.conj)
		return
	}
	if count < len(sums) {
		rowsGeneric(sums[count:], x.From(count, 0), y.From(count, 0), n, d.conj)
	}
	if terms < n {
		rowsGeneric(sums[:count], x.From(0, terms), y.From(0, terms), n-terms, d.conj)
	} else {
		clear(sums[:count])
	}
	d.kernel(&sums[0], nil, x.at(0, 0, count, terms), y.at(0, 0, count, terms), d.sign,
		count, terms*size, max(x.Batch, x.Elem)*size, max(y.Batch, y.Elem)*size, 0)
}

// Fold makes one total of each vector's Ways sums, and returns the start of
// sums, where the totals are.
func (d *Dot[T]) Fold(sums []T) []T {
	if d.Ways > 1 && !d.folded {
		totals := sums[:len(sums)/d.Ways]
		for i := range totals {
			totals[i] = sums[i*d.Ways]
		}
		return totals
	}
	for ways := d.Ways; ways > 1; ways /= 2 {
		half := len(sums) / 2
		d.Combine(sums[:half], sums[half:])
		sums = sums[:half]
	}
	return sums
}
