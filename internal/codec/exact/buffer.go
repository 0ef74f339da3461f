package exact

import (
	"encoding/binary"
	"slices"

	"github.com/mpipe-go/mpipe/internal/mem/scratch"
	"github.com/mpipe-go/mpipe/internal/mem/strided"
)

// A Buffer holds encoded bytes. The zero Buffer takes its memory from the scratch
// pool.
type Buffer struct {
	data []byte // all of the memory, of which n bytes are in use
	n    int
	// Block is the scratch memory in use, if any, for the owner to release.
	Block *scratch.Block
	// appending is set if data belongs to the caller, and grows as append would grow it.
	appending bool
}

// Appending returns a Buffer that extends dst as append does.
func Appending(dst []byte) Buffer { return Buffer{data: dst[:cap(dst)], n: len(dst), appending: true} }

// Bytes returns what has been written.
func (b *Buffer) Bytes() []byte { return b.data[:b.n] }

// Add adds a copy of data.
func (b *Buffer) Add(data []byte) { strided.Move(b.next(len(data)), data) }

// Release gives back the scratch memory, if any.
func (b *Buffer) Release() {
	if b.Block != nil {
		b.Block.Release()
	}
	*b = Buffer{}
}

// next adds n bytes for the caller to fill.
func (b *Buffer) next(n int) []byte {
	if b.n+n > len(b.data) {
		b.grow(n)
	}
	b.n += n
	return b.data[b.n-n : b.n]
}

func (b *Buffer) grow(n int) {
	// The extra space lets a few short fields follow one long run without another
	// copy.
	size := max(2*len(b.data), b.n+n+n/32+64)
	if b.appending {
		b.data = slices.Grow(b.data[:b.n], size-b.n)
	} else {
		block := scratch.Get(max(size, 1024))
		copy(block.Bytes, b.Bytes())
		if b.Block != nil {
			b.Block.Release()
		}
		b.data, b.Block = block.Bytes, block
	}
	b.data = b.data[:cap(b.data)]
}

func (b *Buffer) number(x uint64) {
	if x < 0x80 && b.n < len(b.data) {
		b.data[b.n] = byte(x)
		b.n++
		return
	}
	used := binary.PutUvarint(b.next(binary.MaxVarintLen64), x)
	b.n -= binary.MaxVarintLen64 - used
}

func (b *Buffer) text(s string) { b.tagged(uint64(len(s)), textAt(s), len(s)) }

// tagged appends the number tag, followed by the n bytes at from.
func (b *Buffer) tagged(tag uint64, from addr, n int) {
	if at := b.n; tag < 0x80 && n <= shortRun && at+1+n < len(b.data) {
		b.data[at], b.n = byte(tag), at+1+n
		moveShort(addrOf(&b.data[at+1]), from, n)
		return
	}
	b.number(tag)
	b.Add(bytesAt(from, n))
}
