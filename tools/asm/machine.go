package main

import (
	"fmt"
	"strings"
)

type kind int

const (
	floating kind = iota
	complexPair
	integer
)

// An element is a Go type that kernels work on.
type element struct {
	name string
	size int
	kind kind
}

var elements = []element{
	{"float32", 4, floating}, {"float64", 8, floating},
	{"complex64", 8, complexPair}, {"complex128", 16, complexPair},
	{"int32", 4, integer}, {"int64", 8, integer},
}

// part returns the size of the real numbers that make up the element.
func (t element) part() int {
	if t.kind == complexPair {
		return t.size / 2
	}
	return t.size
}

// params names the arguments of a kernel. Package simd says what they mean.
type params struct {
	goType         string
	pointers, ints []string
}

var (
	reduceParams = params{"reduceFunc", []string{"out", "acc", "x", "y", "sign"}, []string{"count", "n", "xs", "ys", "depth"}}
	updateParams = params{"updateFunc", []string{"out", "a", "x", "b", "y", "sign"}, []string{"count", "n", "outs", "as", "xs", "ys"}}
)

func (p params) signature(t element) string {
	return fmt.Sprintf("(%s *%s, %s int)", strings.Join(p.pointers, ", "), t.name, strings.Join(p.ints, ", "))
}

type (
	gp  int // a general register
	vec int // a vector register
)

// A cond is a signed comparison, spelled as both assemblers spell it.
type cond string

const (
	eq cond = "EQ"
	lt cond = "LT"
	ge cond = "GE"
	gt cond = "GT"
)

// A machine emits instructions. Destinations come first, and may equal sources.
type machine interface {
	scalarUnit
	vectorUnit
	supports(t element) bool
	begin(name string, t element, p params)
	end()
	assembly() ([]byte, error)
}

type scalarUnit interface {
	newGP() gp
	arg(dst gp, name string)
	set(dst gp, value int)
	move(dst, src gp)
	add(dst, src gp)
	sub(dst, src gp)
	times(dst, src gp)
	addImm(dst gp, value int)
	andImm(dst gp, mask int)
	label(name string)
	jumpIf(r gp, c cond, value int, label string)
	jumpIfClear(r gp, bit int, label string)
}

// A vectorUnit's arithmetic treats a complex element as two real ones.
type vectorUnit interface {
	// width returns the bytes in a vector.
	width() int
	newVec() vec
	// load and store move a power of two of bytes, at most a vector.
	load(dst vec, base gp, offset, bytes int)
	store(src vec, base gp, offset, bytes int)
	// splat fills dst with the element at base.
	splat(dst vec, base gp)
	// setTail says how many bytes, fewer than a vector, loadTail and storeTail
	// move. It may overwrite both registers. loadTail zeroes the other lanes.
	setTail(bytes, spare gp)
	loadTail(dst vec, base gp, offset int)
	storeTail(src vec, base gp)

	zero(dst vec)
	xor(dst, a, b vec)
	and(dst, a, b vec)
	or(dst, a, b vec)
	sum(dst, a, b vec)
	mul(dst, a, b vec)
	div(dst, a, b vec)
	mulAdd(acc, a, b vec)
	// least and greatest are Go's min and max, for real types.
	least(dst, a, b vec)
	greatest(dst, a, b vec)
	// zeroWhere zeroes the lanes of v in which the floating-point test is zero.
	zeroWhere(v, test vec)

	// swap exchanges each even run of bytes with the next.
	swap(dst, src vec, bytes int)
	// dup copies part 0 or 1 of each complex element over its other part.
	dup(dst, src vec, part int)
	// unzipper emits any setup, and returns a function that leaves the even elements
	// of a and b, in order, in a, and the odd ones in b.
	unzipper() func(a, b vec)
	// everyThird emits any setup, and returns a function that sets dst to every third
	// element of three vectors, starting at index first. It returns nil if the machine
	// cannot do that.
	everyThird() func(dst vec, from []vec, first int)
	// padder emits any setup, and returns a function that moves each run of n elements
	// to a multiple of padded, with zeros between. The last lane must be zero.
	padder(n, padded int) func(v vec)
}
