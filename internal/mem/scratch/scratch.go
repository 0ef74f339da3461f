// Package scratch lends host memory for the length of one operation. What
// stays unused for two garbage collections goes back to the runtime.
package scratch

import (
	"math/bits"
	"sync"
)

const (
	minShift = 6
	// steps sizes lie between two powers of two, which bounds the waste.
	stepShift = 2
	steps     = 1 << stepShift
)

var pools [(bits.UintSize - minShift) * steps]sync.Pool

// A Block is borrowed memory, aligned for any Go type.
type Block struct {
	// Bytes has the length that was asked for and arbitrary contents. The
	// borrower may reslice it up to its capacity.
	Bytes []byte
	class int
}

// Get lends n bytes.
func Get(n int) *Block {
	last := max(n, 1<<minShift+1) - 1
	shift := bits.Len(uint(last)) - 1 - stepShift
	step := last >> shift
	class := (shift+stepShift-minShift)*steps + step - steps
	b, _ := pools[class].Get().(*Block)
	if b == nil {
		b = &Block{Bytes: make([]byte, (step+1)<<shift), class: class}
	}
	b.Bytes = b.Bytes[:n]
	return b
}

// Release gives the block back.
func (b *Block) Release() { pools[b.class].Put(b) }
