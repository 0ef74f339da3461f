package batch

import (
	"math/bits"

	"github.com/mpipe-go/mpipe/internal/parallel"
	"github.com/mpipe-go/mpipe/internal/simd"
)

// A reduction is a Dot, a Norm, a Sum, a Min or a Max on the host.
//
// Each vector's blocks are the leaves of one binary tree, whose left subtrees
// are complete. Threads take either whole vectors or whole subtrees, so every
// schedule makes the same additions.
type reduction[T Scalar] struct {
	dot           simd.Dot[T]
	batch, length int
	x, out        simd.Vectors[T]
	norm          bool
	// conj says that the results are to be conjugated.
	conj bool
	// empty is the result for a vector with no elements.
	empty T

	// When vectors lo to hi-1 are split among threads, chunk is the number of terms in
	// each part, and each part has pitch elements of partials. chunk is zero when
	// threads take whole vectors.
	chunk, pitch int
	lo, hi       int
	partials     []T
}

func hostReduce[T Scalar](p *problem, x, y, out []T) {
	threads := threadsFor[T](p, 2)
	if threads == 1 && p.op == opDot && p.x.elem == 1 && p.y.elem == 1 && (p.out.batch == 1 || p.batch == 1) &&
		simd.DotRows(out[:p.batch], x, y, p.length, p.x.batch, p.y.batch, p.conj) {
		return
	}
	if threads == 1 || p.length == 0 {
		var r reduction[T]
		r.init(p, x, y, out)
		r.whole(0, r.batch)
		return
	}
	j := newJob[T]()
	r := &j.reduction
	r.init(p, x, y, out)
	if chunk := r.chunkFor(p.mode, threads); chunk == 0 {
		parallel.Run(min(threads, ceilDiv(r.batch, r.dot.Grain)), r)
	} else {
		partials, block := borrow[T](r.split(chunk))
		for r.partials = partials; r.nextVectors(); r.combine() {
			parallel.Run(min(threads, ceilDiv(r.length, chunk)), r)
		}
		block.Release()
	}
	j.release()
}

func (r *reduction[T]) init(p *problem, x, y, out []T) {
	r.batch, r.length, r.norm = p.batch, p.length, p.op == opNorm
	r.x, r.out = vectors(x, p.x), vectors(out, p.out)
	switch unary := p.op >= opSum; {
	case unary && p.length == 0:
		r.empty = simd.Identity[T](simdOps[p.op])
	case unary:
		r.conj = p.conj
		r.dot.InitUnary(simdOps[p.op], r.x, p.batch, p.length)
	case p.length > 0:
		r.dot.Init(r.x, vectors(y, p.y), p.batch, p.length, p.conj || r.norm)
	}
}

// chunkFor returns how many terms at a time threads should take of each vector, or
// zero if they should take whole vectors. If Team or TeamVector cannot divide the
// shape at all, the other is used.
func (r *reduction[T]) chunkFor(mode Option, threads int) int {
	d := &r.dot
	if threads == 1 || r.length <= d.Block || mode == TeamVector && r.batch > d.Grain {
		return 0
	}
	chunk := r.leftOf(r.length)
	for even := r.length / threads; chunk > d.Block && r.longest(chunk, threads) > even+even/imbalance; {
		chunk /= 2
	}
	if mode != Auto {
		return chunk
	}
	_, most := shareOf(r.batch, d.Grain, 0, threads)
	wholeCost := float64(most) / float64(r.batch)
	if d.ByColumns() && most*simd.SizeOf[T]() < minRunBytes {
		wholeCost *= narrowPenalty
	} else if d.InOrder {
		wholeCost *= gapPenalty
	}
	if wholeCost <= teamPenalty*float64(r.longest(chunk, threads))/float64(r.length) {
		return 0
	}
	return chunk
}

// firstChunk returns the chunk that starts nearest to a thread's even share.
func (r *reduction[T]) firstChunk(chunk, part, parts int) int {
	if part == parts {
		return ceilDiv(r.length, chunk)
	}
	return (r.length/parts*part + chunk/2) / chunk
}

// longest returns the most terms of a vector that fall to one thread.
func (r *reduction[T]) longest(chunk, threads int) (most int) {
	for part, lo := 1, 0; part <= threads; part++ {
		hi := min(r.firstChunk(chunk, part, threads)*chunk, r.length)
		most, lo = max(most, hi-lo), hi
	}
	return most
}

// leftOf returns how many of n terms are in the left subtree. n is more than a
// block.
func (r *reduction[T]) leftOf(n int) int { return r.dot.Block << (r.height(n) - 1) }

func (r *reduction[T]) height(n int) int { return bits.Len(uint((n - 1) / r.dot.Block)) }

// Do computes one thread's share.
func (r *reduction[T]) Do(part, parts int) {
	own := *r // copying fetches all the cache lines of r at once
	own.do(part, parts)
}

func (r *reduction[T]) do(part, parts int) {
	if r.chunk == 0 {
		r.whole(shareOf(r.batch, max(r.dot.Grain, 1), part, parts))
		return
	}
	first, last := r.firstChunk(r.chunk, part, parts), r.firstChunk(r.chunk, part+1, parts)
	d := &r.dot
	spare, block := borrow[T](r.spareFor(r.hi-r.lo, r.chunk))
	for i := r.lo; i < r.hi; i += d.Tile {
		for c := first; c < last; c++ {
			sums := r.partials[c*r.pitch+(i-r.lo)*d.Ways:][:min(d.Tile, r.hi-i)*d.Ways]
			r.tree(sums, spare, i, c*r.chunk, min(r.chunk, r.length-c*r.chunk))
		}
	}
	block.Release()
}

// spareFor returns the elements that tree needs for n terms of count vectors.
func (r *reduction[T]) spareFor(count, n int) int {
	return (r.height(n) + 1) * wholeLines[T](min(count, r.dot.Tile)*r.dot.Ways)
}

// whole computes vectors lo to hi-1 from start to finish.
func (r *reduction[T]) whole(lo, hi int) {
	if r.length == 0 || lo == hi {
		for i := lo; i < hi; i++ {
			r.out.Data[i*r.out.Batch] = r.empty
		}
		return
	}
	d := &r.dot
	// Sums that are written only once go straight to the output.
	direct := (r.out.Batch == 1 || r.batch == 1) && d.Ways == 1 && r.length <= d.Block
	var staged, spare []T
	if !direct || d.NeedsSpare() {
		width := wholeLines[T](min(hi-lo, d.Tile) * d.Ways)
		all, block := borrow[T](width + r.spareFor(hi-lo, r.length))
		defer block.Release()
		staged, spare = all[:width], all[width:]
	}
	for i := lo; i < hi; i += d.Tile {
		count := min(d.Tile, hi-i)
		if !direct {
			r.tree(staged[:count*d.Ways], spare, i, 0, r.length)
			r.store(staged[:count*d.Ways], i)
			continue
		}
		sums := r.out.Data[i : i+count]
		d.Sum(sums, spare, i, 0, r.length)
		r.finish(sums, i)
	}
}

// tree sets sums to those of terms j to j+n-1, for the vectors from the ith on.
func (r *reduction[T]) tree(sums, spare []T, i, j, n int) {
	if n <= r.dot.Block {
		r.dot.Sum(sums, spare, i, j, n)
		return
	}
	left, right := r.leftOf(n), spare[:len(sums)]
	r.tree(sums, spare, i, j, left)
	r.tree(right, spare[wholeLines[T](len(sums)):], i, j+left, n-left)
	r.dot.Combine(sums, right)
}

// finish turns the sums of the vectors from the ith on into their results.
func (r *reduction[T]) finish(sums []T, i int) {
	switch {
	case r.norm:
		roots(sums, r.x.From(i, 0), r.length)
	case r.conj:
		conjugate(sums)
	}
}

func conjugate[T Scalar](values []T) {
	switch s := any(values).(type) {
	case []complex64:
		for i, z := range s {
			s[i] = complex(real(z), -imag(z))
		}
	case []complex128:
		for i, z := range s {
			s[i] = complex(real(z), -imag(z))
		}
	}
}

// store finishes the sums of the vectors from the ith on, and stores them.
func (r *reduction[T]) store(sums []T, i int) {
	sums = r.dot.Fold(sums)
	r.finish(sums, i)
	out := r.out.From(i, 0)
	if out.Batch == 1 {
		copy(out.Data, sums)
		return
	}
	for k, sum := range sums {
		out.Data[k*out.Batch] = sum
	}
}

// split prepares to cut vectors into chunks, and returns the length that
// partials must have.
func (r *reduction[T]) split(chunk int) int {
	r.chunk, r.pitch = chunk, wholeLines[T](min(r.batch, maxSplitVectors)*r.dot.Ways)
	return ceilDiv(r.length, chunk) * r.pitch
}

// nextVectors advances lo and hi to the next vectors to split, and reports whether
// there are any.
func (r *reduction[T]) nextVectors() bool {
	r.lo, r.hi = r.hi, min(r.hi+maxSplitVectors, r.batch)
	return r.lo < r.hi
}

// combine adds the chunks' sums in the tree's order, and stores the results of
// vectors lo to hi-1.
func (r *reduction[T]) combine() {
	chunks, width := ceilDiv(r.length, r.chunk), (r.hi-r.lo)*r.dot.Ways
	for step := 1; step < chunks; step *= 2 {
		for c := 0; c+step < chunks; c += 2 * step {
			sums := r.partials[c*r.pitch:][:width]
			r.dot.Combine(sums, r.partials[(c+step)*r.pitch:])
		}
	}
	r.store(r.partials[:width], r.lo)
}
