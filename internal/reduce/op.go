// Package reduce has the reductions, as untyped loops over memory.
package reduce

import (
	"reflect"
	"unsafe"

	"github.com/zeebo/xxh3"

	"github.com/mpipe-go/mpipe/internal/mem/elem"
	"github.com/mpipe-go/mpipe/internal/mem/strided"
)

// A Code names a built-in reduction.
type Code uint8

// The reductions. Custom is any Go function.
const (
	Custom Code = iota
	Sum
	Prod
	Min
	Max
	And
	Or
	Xor
	BitAnd
	BitOr
	BitXor
	MinLoc
	MaxLoc
	// onArrays is added to the code of a built-in reduction that is applied to each element
	// of an array, or to floats of 16 bits. MPI has no operation under such a code, so Go does the work.
	onArrays
	// Codes is more than any code.
	Codes = 2 * onArrays
)

var names = [onArrays]string{"Func", "Sum", "Prod", "Min", "Max", "And", "Or", "Xor", "BitAnd", "BitOr", "BitXor", "MinLoc", "MaxLoc"}

// An Op is one reduction on one element type.
type Op struct {
	Code Code
	// Name says what the reduction is, for error messages, and Hash is its hash.
	// For a Custom reduction they are only a hint: see [Func].
	Name string
	Hash uint64
	// FromUser marks a function that the program passed, which may differ by rank.
	FromUser bool
	// Fold sets dst[i] = a[i] ∘ b[i] for n elements. dst may be a or b. The
	// caller keeps all three alive.
	Fold func(dst, a, b unsafe.Pointer, n int)
	// FoldAt combines the elements at some places with consecutive operands, in order. Each
	// is width elements of the reduction's type.
	FoldAt func(dst strided.Places, operands unsafe.Pointer, width int)
	// If Number is not zero, the reduction works on each of Parts such numbers in an element by itself.
	Number elem.Number
	Parts  int
	// Kernel, if not nil, is a Custom reduction for devices.
	Kernel Kernel
	// Identity sets n elements to the result of reducing nothing.
	Identity func(dst unsafe.Pointer, n int)

	size int
	// padding has the offsets of an element's bytes that hold no value.
	padding []int
}

var builtin [onArrays][reflect.Complex128 + 1]*Op

// Builtin returns a reduction for elements of a kind, which for MinLoc and
// MaxLoc is the kind of the value.
func Builtin(code Code, kind reflect.Kind) *Op { return builtin[code][kind] }

// Elementary returns the code of what the reduction does to each number.
func (op *Op) Elementary() Code { return op.Code % onArrays }

// Total sets dst to the reduction of the ranks' operands, in rank order. dst may
// be any one of the operands. spare is overwritten with partial results, and may
// be rank 0's operand.
func (op *Op) Total(dst, spare []byte, ranks int, operand func(rank int) []byte) {
	total := operand(0)
	for rank := 1; rank < ranks; rank++ {
		next := spare
		if rank == ranks-1 {
			next = dst
		}
		op.foldBytes(next, total, operand(rank))
		total = next
	}
	move(dst, total)
}

// Prefixes sets each rank's prefix to the reduction of the operands up to and
// including its own. A rank's prefix may be its operand.
func (op *Op) Prefixes(ranks int, operand, prefix func(rank int) []byte) {
	if ranks > 0 {
		move(prefix(0), operand(0))
	}
	for rank := 1; rank < ranks; rank++ {
		op.foldBytes(prefix(rank), prefix(rank-1), operand(rank))
	}
}

func (op *Op) foldBytes(dst, a, b []byte) { op.Fold(start(dst), start(a), start(b), len(dst)/op.size) }

func move(dst, src []byte) {
	if start(dst) != start(src) {
		copy(dst, src)
	}
}

func start(b []byte) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(b)) }

func newOp[T any](code Code, name string, identity T, fold func(dst, a, b []T)) *Op {
	return &Op{
		Code: code, Name: name, Hash: xxh3.HashString(name), size: int(unsafe.Sizeof(identity)),
		Fold: func(dst, a, b unsafe.Pointer, n int) {
			fold(unsafe.Slice((*T)(dst), n), unsafe.Slice((*T)(a), n), unsafe.Slice((*T)(b), n))
		},
		FoldAt: func(dst strided.Places, operands unsafe.Pointer, width int) {
			from := unsafe.Slice((*T)(operands), len(dst.At)*width)
			for i, k := range dst.At {
				to := unsafe.Slice((*T)(unsafe.Add(dst.Base, k*dst.Stride)), width)
				fold(to, to, from[i*width:][:width])
			}
		},
		Identity: func(dst unsafe.Pointer, n int) {
			s := unsafe.Slice((*T)(dst), n)
			for i := range s {
				s[i] = identity
			}
		},
	}
}
