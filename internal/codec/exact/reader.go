package exact

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/mpipe-go/mpipe/internal/mem/strided"
)

// A reader reads the parts of a message in order. It calls fail on malformed
// input.
type reader struct {
	data []byte
	pos  int
}

func corrupt(why string) { fail(fmt.Errorf("%w: %s", ErrCorrupt, why)) }

var errShort = fmt.Errorf("%w: it announces more than it holds", ErrCorrupt)

func (r *reader) left() int { return len(r.data) - r.pos }

func (r *reader) take(n int) []byte {
	if n > r.left() {
		panic(bailout{errShort})
	}
	r.pos += n
	return r.data[r.pos-n : r.pos]
}

// read copies the next n bytes to an address.
func (r *reader) read(to addr, n int) {
	if at := r.pos; n <= shortRun && at+n < len(r.data) {
		r.pos += n
		moveShort(to, addrOf(&r.data[at]), n)
	} else {
		strided.Move(bytesAt(to, n), r.take(n))
	}
}

// number reads a varint. The result is never negative.
func (r *reader) number() int {
	if r.pos < len(r.data) && r.data[r.pos] < 0x80 {
		r.pos++
		return int(r.data[r.pos-1])
	}
	x, n := binary.Uvarint(r.data[r.pos:])
	if n <= 0 || x > math.MaxInt {
		fail(errShort)
	}
	r.pos += n
	return int(x)
}

// below reads a number less than limit.
func (r *reader) below(limit int) int {
	x := r.number()
	if x >= limit {
		corrupt("a number in it is out of range")
	}
	return x
}

func (r *reader) end() {
	if r.left() != 0 {
		corrupt("bytes follow its end")
	}
}
