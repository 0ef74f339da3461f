package vector

import (
	"unsafe"

	"github.com/mpipe-go/mpipe/internal/gen/hostcode"
	"github.com/mpipe-go/mpipe/internal/gen/ir"
)

// A Set is an instruction set. Its Name is the one that package simd uses.
type Set struct {
	Name, Arch string
	machine    func(lane int) machine
}

// Sets has every instruction set that routines are made for.
var Sets = []Set{
	{"avx512", "amd64", func(lane int) machine { return x86{64, lane} }},
	{"avx2", "amd64", func(lane int) machine { return x86{32, lane} }},
	{"neon", "arm64", func(lane int) machine { return neon{lane} }},
}

// A machine spells out instructions, separated by semicolons. In them {d} stands for the
// number of the result's vector register, {a}, {b} and {c} for the operands', and {t} and
// {u} for temporaries. The result's register is none of the others. Each int that is
// called a word is an offset in the frame.
type machine interface {
	controlUnit
	// width returns the bytes in a vector.
	width() int
	// registers returns how many vector registers there are, and how many general ones
	// can keep addresses.
	registers() (vectors, pointers int)

	// op returns a pure operation, or "" if there is none. operand is the type of its last one.
	op(op ir.Op, name string, result, operand ir.Type) string
	// shiftLeft multiplies by a power of two.
	shiftLeft(t ir.Type, count int) string
	move() string
	// opFromMemory is op with its second operand at an address, or "" if there is no such form.
	opFromMemory(op ir.Op, t ir.Type, at address) string
	// useMask makes {a} the mask of the accesses that follow.
	useMask() string
	// load and store also take that mask as their last operand if masked is set. A stream store has none.
	load(t ir.Type, at address, masked bool) string
	store(t ir.Type, at address, masked bool) string
	stream(at address) string
	broadcast(t ir.Type, at address) string
	// gather loads from the address plus the bytes in {a}.
	gather(t ir.Type, at address, masked bool) string
	// save and restore move a whole register to and from the frame.
	save(register string, word int) string
	restore(register string, word int) string
}

// A controlUnit has the scalar operations and the jumps.
type controlUnit interface {
	// enter starts the routine. If there are no indices it fences and returns.
	enter() string
	startRow() string
	// align ends the first partial vector where the address is aligned, if the header asks for that.
	align(at address) string
	leave() string
	setPointer(register, word int) string
	// The row's index and the end of a partial vector are in registers. These keep them.
	saveIndex(word int) string
	saveRemaining(word int) string
	jumpIfAligned(label string) string
	endPartial() string
	// jumpIfLeft jumps if the row has that many more indices.
	jumpIfLeft(indices int, label string) string
	advance(indices int) string
	// startTail makes up to a vector of the rest the partial one, and jumps unless that is empty.
	startTail(label string) string

	scalarOp(op ir.Op, result, a, b int) string
	scalarLoad(t ir.Type, result int, at address) string
	scalarAdd(result, a, constant int) string
	scalarSet(word, constant int) string
	jump(label string) string
	jumpIfZero(word int, label string) string
	jumpUnlessLess(a, b int, label string) string
	// jumpIfNone jumps if no lane of the mask {a} is set.
	jumpIfNone(label string) string
}

// An address is a pointer, plus a constant, plus the row's index times step.
type address struct {
	// The pointer is in the frame itself if inFrame is set, and otherwise in a general
	// register, or if that is −1 in a word. plus is a word to add, or 0.
	inFrame              bool
	register, word, plus int
	offset, step         int
}

// The words of the header.
const (
	wordLo        = int(unsafe.Offsetof(hostcode.Header{}.Lo))
	wordHi        = int(unsafe.Offsetof(hostcode.Header{}.Hi))
	wordRows      = int(unsafe.Offsetof(hostcode.Header{}.Rows))
	wordAlignment = int(unsafe.Offsetof(hostcode.Header{}.Alignment))
	wordStream    = int(unsafe.Offsetof(hostcode.Header{}.Stream))
	wordSite      = int(unsafe.Offsetof(hostcode.Header{}.Site))
	wordLanes     = int(unsafe.Offsetof(hostcode.Header{}.Lanes))
	wordIndex     = int(unsafe.Offsetof(hostcode.Header{}.Index))
	wordLength    = int(unsafe.Offsetof(hostcode.Header{}.Length))
	wordFailed    = int(unsafe.Offsetof(hostcode.Header{}.Failed))
)

var laneShift = map[int]int{4: 2, 8: 3}

// laneType returns the type that stands for t in vectors: a mask is an integer as wide as a lane.
func laneType(t ir.Type, lane int) ir.Type {
	if t != ir.Bool {
		return t
	}
	return map[int]ir.Type{4: ir.Int32, 8: ir.Int64}[lane]
}
