// Package ir is the form in which mpipe-gen holds a kernel between reading it and
// printing it. Calls are inlined, structs, arrays and complex numbers are split into
// single numbers, and control flow is structured.
//
// No operation is undefined for any operands that it is given: the front end guards
// divisors and shift counts, and every failure is an explicit check.
package ir

import (
	"iter"
	"math"
)

// A Type is the type of one number. Go's int is Int64.
type Type uint8

// The types. Void is that of a node with no value.
const (
	Void Type = iota
	Bool
	Int8
	Int16
	Int32
	Int64
	Uint8
	Uint16
	Uint32
	Uint64
	Float32
	Float64
)

// String returns the type's name in Go.
func (t Type) String() string {
	return [...]string{"", "bool", "int8", "int16", "int32", "int", "uint8", "uint16", "uint32", "uint64", "float32", "float64"}[t]
}

// Size returns the bytes in a value.
func (t Type) Size() int { return [...]int{0, 1, 1, 2, 4, 8, 1, 2, 4, 8, 4, 8}[t] }

// IsSigned reports whether t is a signed integer type.
func (t Type) IsSigned() bool { return t >= Int8 && t <= Int64 }

// IsInteger reports whether t is an integer type.
func (t Type) IsInteger() bool { return t >= Int8 && t <= Uint64 }

// IsFloat reports whether t is a floating-point type.
func (t Type) IsFloat() bool { return t >= Float32 }

// Unsigned returns the unsigned integer type of t's size.
func (t Type) Unsigned() Type { return [...]Type{1: Uint8, 2: Uint16, 4: Uint32, 8: Uint64}[t.Size()] }

// An Op says what a node does.
type Op uint8

// The operations before Load are pure: they may be moved, shared and dropped.
const (
	Const Op = iota // Bits; integers are extended to 64 bits, and floats are float64's
	Index           // the index of axis Offset
	Param           // the number at byte Offset of the kernel's arguments, or the int Name of a launch.Tile
	Add
	Sub
	Mul
	Div // an integer divisor is neither 0 nor −1
	Rem
	And
	Or
	Xor
	Shl // the count has the operand's type, and is less than its width
	Shr
	Neg
	Not // of a Bool
	Equal
	Less
	LessEq
	Min // as Go's, for NaNs and zeros too
	Max
	Select // Args[1] if Args[0], and otherwise Args[2]
	Convert
	Bitcast
	Call // the function Name of package math or math/bits

	// These have a Memory. The address is Args[0] + Offset bytes into it.
	Load
	AtomicLoad
	Store          // of Args[1]
	AtomicAdd      // of Args[1]; the value is the old one
	CompareAndSwap // from Args[1] to Args[2]; the value says whether it swapped

	// These fail at the site numbered Offset.
	Check      // unless Args[0]; any further Args are an index and a length, for the message
	CheckIndex // unless 0 ≤ Args[0] < Args[1]
	// CheckRange is CheckIndex for every value of Args[0] + Σ step·i. Args[2:] has a
	// step, and the bounds of i, for each term.
	CheckRange
	// Work notes that an inner loop runs Args[0] times.
	Work

	Barrier
	If    // Body if Args[0], and otherwise Else
	Block // Body
	Loop  // Body, for ever
	For   // Body for each value of this node from Args[0] to Args[1]−1
	Break // leaves Target
)

// A Space is a kind of memory.
type Space uint8

// The spaces.
const (
	Local   Space = iota // a variable of one thread
	Shared               // a variable of a team
	Global               // the kernel's array number ID
	Operand              // the running result of a reduction, or with ID 1 what is combined into it
)

// A Memory is a variable or an array.
type Memory struct {
	Space Space
	ID    int
	// Size is in bytes, and zero for a Global.
	Size int
}

// Needs is the set of things that a value changes with: a bit for each axis, and Effects.
type Needs uint32

// Effects marks a value that cannot be known before the body runs.
const Effects Needs = 1 << 31

// A Node is an operation and its value. It stands in one list of statements, before
// its uses, unless it is a Const.
type Node struct {
	Op         Op
	Type       Type
	Args       []*Node
	Bits       uint64
	Offset     int
	Name       string
	Memory     *Memory
	Body, Else []*Node
	Target     *Node

	// ID is unique among the nodes of one Builder.
	ID    int
	Needs Needs
	scope *scope
}

// IsPure reports whether the node only computes a value from its arguments.
func (n *Node) IsPure() bool { return n.Op < Load }

// Is reports whether n is the integer or Bool constant x.
func (n *Node) Is(x int64) bool { return n.Op == Const && !n.Type.IsFloat() && n.Int() == x }

// Int returns the value of an integer constant.
func (n *Node) Int() int64 { return int64(n.Bits) }

// Float returns the value of a floating-point constant.
func (n *Node) Float() float64 { return math.Float64frombits(n.Bits) }

// Varies reports whether the value may change along an axis.
func (n *Node) Varies(axis int) bool { return n.Needs&(1<<axis) != 0 }

// All visits the nodes of a list, and those nested in them, in order.
func All(list []*Node) iter.Seq[*Node] {
	return func(yield func(*Node) bool) { visit(list, yield) }
}

func visit(list []*Node, yield func(*Node) bool) bool {
	for _, n := range list {
		if !yield(n) || !visit(n.Body, yield) || !visit(n.Else, yield) {
			return false
		}
	}
	return true
}

// Count returns how many nodes of a list, nested ones included, satisfy f.
func Count(list []*Node, f func(*Node) bool) (count int) {
	for n := range All(list) {
		if f(n) {
			count++
		}
	}
	return count
}

// Size returns the number of nodes in a list, nested ones included.
func Size(list []*Node) int { return Count(list, func(*Node) bool { return true }) }

// Has reports whether a list has a node of an op.
func Has(list []*Node, op Op) bool { return Count(list, func(n *Node) bool { return n.Op == op }) > 0 }

// IsLeft reports whether some Break leaves a block or a loop.
func (n *Node) IsLeft() bool { return Count(n.Body, func(m *Node) bool { return m.Target == n }) > 0 }

// Indexed returns the memories that a list addresses by a computed offset. Each number
// in any other Local or Operand can live in a variable of its own.
func Indexed(list []*Node) map[*Memory]bool {
	indexed := map[*Memory]bool{}
	for n := range All(list) {
		if n.Memory != nil && !n.Args[0].Is(0) {
			indexed[n.Memory] = true
		}
	}
	return indexed
}

// A Place is one number in a memory.
type Place struct {
	Memory *Memory
	Offset int
}

// Place returns the place of an access whose Args[0] is zero.
func (n *Node) Place() Place { return Place{n.Memory, n.Offset} }

// Accessed returns the type of the number that an access reads or writes.
func (n *Node) Accessed() Type {
	if len(n.Args) > 1 {
		return n.Args[1].Type
	}
	return n.Type
}
