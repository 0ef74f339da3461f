package ir

import (
	"maps"
	"math"
)

// A Builder makes a list of nodes. It folds constants, shares equal values, lifts
// values out of the loops that do not change them, and forwards what was stored in a
// variable to the loads of it.
type Builder struct {
	top     *scope
	shared  map[key]*Node
	counter int
}

// A scope is a list of statements that is being built.
type scope struct {
	parent *scope
	depth  int
	list   []*Node
	// conditional says that the list may not run when its parent does.
	conditional bool
	// ended says that the rest of the list cannot be reached.
	ended, closed bool
	// known has the values of variables at the end of the list.
	known map[Place]*Node
}

type key struct {
	op     Op
	typ    Type
	args   [3]*Node
	bits   uint64
	offset int
	name   string
}

// NewBuilder returns a builder of an empty list.
func NewBuilder() *Builder {
	return &Builder{top: &scope{known: map[Place]*Node{}}, shared: map[key]*Node{}}
}

// List returns what has been built.
func (b *Builder) List() []*Node { return b.top.list }

// Nodes returns how many nodes have been made.
func (b *Builder) Nodes() int { return b.counter }

// Const returns an integer or Bool constant, wrapped to its type.
func (b *Builder) Const(t Type, x int64) *Node {
	spare := 64 - 8*t.Size()
	if t.IsSigned() {
		return b.intern(Node{Op: Const, Type: t, Bits: uint64(x << spare >> spare)})
	}
	return b.intern(Node{Op: Const, Type: t, Bits: uint64(x) << spare >> spare})
}

// Int returns a constant of Go's type int.
func (b *Builder) Int(x int) *Node { return b.Const(Int64, int64(x)) }

// Bool returns true or false.
func (b *Builder) Bool(x bool) *Node {
	if x {
		return b.Const(Bool, 1)
	}
	return b.Const(Bool, 0)
}

// Float returns a constant, rounded to its type.
func (b *Builder) Float(t Type, x float64) *Node {
	if t == Float32 {
		x = float64(float32(x))
	}
	return b.intern(Node{Op: Const, Type: t, Bits: math.Float64bits(x)})
}

// Zero returns the zero of any type.
func (b *Builder) Zero(t Type) *Node { return b.intern(Node{Op: Const, Type: t}) }

// Index returns the index of an axis.
func (b *Builder) Index(axis int) *Node {
	return b.intern(Node{Op: Index, Type: Int64, Offset: axis, Needs: 1 << axis})
}

// Param returns the number at an offset in the kernel's arguments.
func (b *Builder) Param(t Type, offset int) *Node {
	return b.intern(Node{Op: Param, Type: t, Offset: offset})
}

// Setting returns an int of the launch, by its name in a launch.Tile.
func (b *Builder) Setting(name string) *Node {
	return b.intern(Node{Op: Param, Type: Int64, Name: name})
}

// Op returns the result of a pure operation whose type follows from its arguments.
func (b *Builder) Op(op Op, args ...*Node) *Node {
	t := args[len(args)-1].Type
	if op == Equal || op == Less || op == LessEq {
		t = Bool
	}
	return b.Pure(Node{Op: op, Type: t, Args: args})
}

// Convert converts a number as Go does.
func (b *Builder) Convert(t Type, x *Node) *Node {
	return b.Pure(Node{Op: Convert, Type: t, Args: []*Node{x}})
}

// Bitcast returns the bits of x as another type of its size.
func (b *Builder) Bitcast(t Type, x *Node) *Node {
	return b.Pure(Node{Op: Bitcast, Type: t, Args: []*Node{x}})
}

// Pure returns a node that has the value of n.
func (b *Builder) Pure(n Node) *Node {
	if simpler := b.simplify(&n); simpler != nil {
		return simpler
	}
	return b.intern(n)
}

func (b *Builder) intern(n Node) *Node {
	k := key{op: n.Op, typ: n.Type, bits: n.Bits, offset: n.Offset, name: n.Name}
	copy(k.args[:], n.Args)
	if old := b.shared[k]; old != nil && !old.scope.closed {
		return old
	}
	depth := 0
	for _, a := range n.Args {
		depth, n.Needs = max(depth, a.scope.depth), n.Needs|a.Needs
	}
	// A value leaves a conditional only if it costs nothing for each index.
	s := b.top
	for s.depth > depth && (!s.conditional || n.Needs == 0 || n.Op == Index) {
		s = s.parent
	}
	b.counter++
	n.ID, n.scope = b.counter, s
	if n.Op != Const {
		s.list = append(s.list, &n)
	}
	b.shared[k] = &n
	return &n
}

// Emit appends a node that has an effect, or reads memory.
func (b *Builder) Emit(n Node) *Node {
	b.place(&n)
	return &n
}

func (b *Builder) place(n *Node) {
	b.counter++
	n.ID, n.scope, n.Needs = b.counter, b.top, n.Needs|Effects
	for _, a := range n.Args {
		n.Needs |= a.Needs
	}
	if n.Memory != nil && (n.Memory.Space != Global || n.Op != Load) {
		n.Needs = ^Needs(0)
	}
	if !b.top.ended {
		b.top.list = append(b.top.list, n)
	}
}

// Access reads or writes the memory at offset + at bytes.
func (b *Builder) Access(op Op, t Type, m *Memory, offset int, at *Node, operands ...*Node) *Node {
	switch {
	case at.Op == Const:
		offset, at = offset+int(at.Int()), b.Int(0)
	case at.Op == Add && at.Args[1].Op == Const:
		offset, at = offset+int(at.Args[1].Int()), at.Args[0]
	}
	n := Node{Op: op, Type: t, Memory: m, Offset: offset, Args: append([]*Node{at}, operands...)}
	if m.Space == Global || m.Space == Shared {
		return b.Emit(n)
	}
	known := b.top.known
	switch {
	case op == Load && at.Is(0):
		if old := known[n.Place()]; old == nil || old.Type != t {
			known[n.Place()] = b.Emit(n)
		}
		return known[n.Place()]
	case op == Store && at.Is(0):
		known[n.Place()] = operands[0]
	case op != Load:
		b.forget([]*Node{&n})
	}
	return b.Emit(n)
}

// Load reads the number at a place.
func (b *Builder) Load(t Type, p Place) *Node { return b.Access(Load, t, p.Memory, p.Offset, b.Int(0)) }

// Store writes the number at a place.
func (b *Builder) Store(p Place, x *Node) { b.Access(Store, Void, p.Memory, p.Offset, b.Int(0), x) }

// forget drops what is known of the variables that a list may write.
func (b *Builder) forget(list []*Node) {
	for n := range All(list) {
		switch {
		case n.Memory == nil || n.Op == Load || n.Memory.Space == Global:
		case n.Args[0].Is(0):
			delete(b.top.known, n.Place())
		default:
			maps.DeleteFunc(b.top.known, func(p Place, _ *Node) bool { return p.Memory == n.Memory })
		}
	}
}

// Check appends a Check or a CheckIndex, unless it is known to pass.
func (b *Builder) Check(op Op, site int, args ...*Node) {
	k := key{op: op}
	copy(k.args[:], args)
	switch old := b.shared[k]; {
	case old != nil && !old.scope.closed, op == Check && args[0].Is(1):
	case op == CheckIndex && args[0].Op == Const && args[1].Op == Const && args[0].Bits < args[1].Bits:
	default:
		b.shared[k] = b.Emit(Node{Op: op, Offset: site, Args: args})
	}
}

func (b *Builder) nested(conditional bool, build func()) []*Node {
	s := &scope{parent: b.top, depth: b.top.depth + 1, conditional: conditional, known: maps.Clone(b.top.known)}
	b.top = s
	build()
	b.top, s.closed = s.parent, true
	return s.list
}

// If builds then if cond holds and otherwise the other, which may be nil.
func (b *Builder) If(cond *Node, then, otherwise func()) {
	if otherwise == nil {
		otherwise = func() {}
	}
	switch {
	case cond.Is(1):
		then()
	case cond.Is(0):
		otherwise()
	default:
		n := b.Emit(Node{Op: If, Args: []*Node{cond}, Body: b.nested(true, then), Else: b.nested(true, otherwise)})
		b.forget([]*Node{n})
	}
}

// Block builds statements that a Break can leave.
func (b *Builder) Block(body func(block *Node)) {
	n := &Node{Op: Block}
	n.Body = b.nested(true, func() { body(n) })
	b.place(n)
	b.forget(n.Body)
}

// Loop builds a loop that only a Break ends. It knows nothing of the variables at its
// start, until [Optimize] has seen which of them it writes.
func (b *Builder) Loop(body func(loop *Node)) {
	b.loop(&Node{Op: Loop}, func() { clear(b.top.known) }, body)
}

// For builds a loop from lo to hi−1. The loop's node is also its index.
func (b *Builder) For(lo, hi *Node, body func(loop *Node)) {
	b.loop(&Node{Op: For, Type: lo.Type, Args: []*Node{lo, hi}}, func() { clear(b.top.known) }, body)
}

func (b *Builder) loop(n *Node, forget func(), body func(*Node)) {
	n.Needs = Effects
	for _, a := range n.Args {
		n.Needs |= a.Needs
	}
	n.Body = b.nested(false, func() {
		n.scope = b.top
		forget()
		body(n)
	})
	b.place(n)
	b.forget(n.Body)
}

// Break leaves a block or a loop.
func (b *Builder) Break(target *Node) {
	b.Emit(Node{Op: Break, Target: target})
	b.top.ended = true
}
