package batch

import (
	"reflect"
	"sync"

	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/mem/elem"
	"github.com/mpipe-go/mpipe/internal/mem/scratch"
	"github.com/mpipe-go/mpipe/internal/parallel"
	"github.com/mpipe-go/mpipe/internal/simd"
)

func vectors[T Scalar](data []T, at stride) simd.Vectors[T] {
	return simd.Vectors[T]{Data: data, Batch: at.batch, Elem: at.elem}
}

// threadsFor returns how many threads should share p. passes is the number of
// operands that p reads or writes.
func threadsFor[T Scalar](p *problem, passes int) int {
	worth := p.batch * p.length * passes * simd.SizeOf[T]() / threadBytes
	switch {
	case p.mode == Serial, p.mode == Auto && worth < 2:
		return 1
	case p.mode == Auto:
		return min(worth, 2+worth/threadCostFactor, parallel.Threads())
	}
	return parallel.Threads()
}

// A job holds a task on the heap, where other threads can read it.
type job[T Scalar] struct {
	reduction   reduction[T]
	elementwise elementwise[T]
	planewise   planewise[T]
}

var jobs [reflect.Complex128 + 1]sync.Pool

func newJob[T Scalar]() *job[T] {
	if j, ok := jobs[elem.Of[T]().Kind].Get().(*job[T]); ok {
		return j
	}
	return new(job[T])
}

func (j *job[T]) release() {
	*j = job[T]{}
	jobs[elem.Of[T]().Kind].Put(j)
}

// borrow returns n elements of scratch memory with arbitrary contents. The caller
// releases the block.
func borrow[T Scalar](n int) ([]T, *scratch.Block) {
	block := scratch.Get(n * simd.SizeOf[T]())
	return elementsOf[T](block), block
}

func elementsOf[T Scalar](block *scratch.Block) []T {
	region := mem.Over(block.Bytes, elem.Of[T]())
	return mem.Slice[T](&region)
}

// wholeLines rounds n elements up to fill cache lines.
func wholeLines[T Scalar](n int) int {
	line := simd.LineBytes / simd.SizeOf[T]()
	return ceilDiv(n, line) * line
}

// shareOf is parallel.Share in multiples of grain.
func shareOf(n, grain, part, parts int) (lo, hi int) {
	lo, hi = parallel.Share(ceilDiv(n, grain), part, parts)
	return min(lo*grain, n), min(hi*grain, n)
}
