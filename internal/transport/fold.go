package transport

import (
	"github.com/mpipe-go/mpipe/internal/mem/scratch"
	"github.com/mpipe-go/mpipe/internal/mem/strided"
)

// These reductions serve all ranks that can read each other's operands: embedded ranks where the
// buffers lie, and processes of one machine in shared memory. They fold in rank order. Each part of
// an operand is read before the same part of a result is written, so they may work in place.

// foldBytes of each operand stay in the first-level cache while they are folded.
const foldBytes = 8 << 10

// FoldInto sets dst to the reduction of the operands of the first ranks.
func (c *Collective) FoldInto(dst []byte, ranks int, operand func(rank int) []byte) {
	c.inParts(len(dst), func(at int, spare []byte) {
		in := func(from int) []byte { return operand(from)[at:][:len(spare)] }
		prefetch(ranks, in)
		c.Op.Total(dst[at:][:len(spare)], spare, ranks, in)
	})
}

// FoldShare has a rank compute the same n bytes of every rank's result. In an Allreduce, result may
// return nil for a rank that will copy another's.
func (c *Collective) FoldShare(rank, ranks, n int, operand, result func(rank int) []byte) {
	c.inParts(n, func(at int, spare []byte) {
		in := func(from int) []byte { return operand(from)[at:][:len(spare)] }
		out := func(to int) []byte { return result(to)[at:][:len(spare)] }
		switch prefetch(ranks, in); c.Kind {
		case Scan:
			c.Op.Prefixes(ranks, in, out)
		case Exscan:
			c.Op.Prefixes(ranks-1, in, out)
			for to := ranks - 1; to > 0; to-- {
				copy(out(to), out(to-1))
			}
		case Reduce:
			c.Op.Total(out(c.Root), spare, ranks, in)
		case Allreduce:
			total := out(rank)
			c.Op.Total(total, spare, ranks, in)
			for to := range ranks {
				if to != rank && result(to) != nil {
					copy(out(to), total)
				}
			}
		}
	})
}

// prefetch asks for the operands of many ranks at once. For a few, the processor does as well by itself.
func prefetch(ranks int, operand func(rank int) []byte) {
	for rank := 0; rank < ranks && ranks > 2; rank++ {
		strided.Prefetch(operand(rank))
	}
}

// inParts divides n bytes into parts of whole elements, and gives f each one's offset, and spare
// memory of its length.
func (c *Collective) inParts(n int, f func(at int, spare []byte)) {
	size := c.Send.Elem.Size
	part := max(1, foldBytes/size) * size
	spare := scratch.Get(part)
	defer spare.Release()
	for at := 0; at < n; at += part {
		f(at, spare.Bytes[:min(part, n-at)])
	}
}
