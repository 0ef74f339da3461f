package ir

import (
	"cmp"
	"math"
	"slices"
)

// simplify returns a simpler node with exactly the value of n, or nil. It may reorder
// n's arguments.
func (b *Builder) simplify(n *Node) *Node {
	if len(n.Args) == 0 {
		return nil
	}
	x := n.Args[0]
	switch {
	case n.Op == Select && (x.Is(1) || n.Args[1] == n.Args[2]):
		return n.Args[1]
	case n.Op == Select && x.Is(0):
		return n.Args[2]
	case (n.Op == Convert || n.Op == Bitcast) && x.Type == n.Type:
		return x
	case n.Op != Call && !slices.ContainsFunc(n.Args, func(a *Node) bool { return a.Op != Const }):
		return b.fold(n)
	case n.Op == Not && x.Op == Not:
		return x.Args[0]
	case n.Op == Convert && n.Type == Float32 && x.Op == Call && exactInFloat32[x.Name] && x.Args[0].Op == Convert && x.Args[0].Args[0].Type == Float32:
		return b.Pure(Node{Op: Call, Name: x.Name, Type: Float32, Args: x.Args[0].Args})
	case n.Op == Div && n.Type.IsFloat() && n.Args[1].Op == Const:
		// The inverse of a power of two is exact, and a product is quicker.
		if fraction, exp := math.Frexp(n.Args[1].Float()); math.Abs(fraction) == 0.5 && exp > -100 && exp < 100 {
			return b.Op(Mul, x, b.Float(n.Type, 1/n.Args[1].Float()))
		}
	case len(n.Args) == 2 && n.Op != Call && !x.Type.IsFloat():
		return b.simplifyInteger(n)
	}
	return nil
}

// exactInFloat32 has the functions that give the same in float32 as by way of float64.
var exactInFloat32 = map[string]bool{"Sqrt": true, "Abs": true, "Floor": true, "Ceil": true, "Trunc": true, "RoundToEven": true}

// simplifyInteger moves constants outwards and to the right, so that the addresses of
// neighbouring elements differ only in a constant.
func (b *Builder) simplifyInteger(n *Node) *Node {
	x, y := n.Args[0], n.Args[1]
	if x.Op == Const && slices.Contains([]Op{Add, Mul, And, Or, Xor, Equal}, n.Op) {
		x, y = y, x
		n.Args = []*Node{x, y}
	}
	hasConst := func(a *Node, op Op) bool { return a.Op == op && a.Args[1].Op == Const }
	switch op := n.Op; {
	case y.Is(0) && slices.Contains([]Op{Add, Or, Xor, Shl, Shr}, op), y.Is(1) && (op == Mul || op == Div || op == And && n.Type == Bool):
		return x
	case x == y && (op == And || op == Or):
		return x
	case y.Is(0) && (op == Mul || op == And), y.Is(1) && op == Or && n.Type == Bool:
		return y
	case y.Is(1) && op == Rem, x == y && (op == Sub || op == Xor):
		return b.Zero(n.Type)
	case x == y && (op == Equal || op == Less || op == LessEq):
		return b.Bool(op != Less)
	case op == Sub && y.Op == Const:
		return b.Op(Add, x, b.Op(Neg, y))
	case (op == Add || op == Mul) && hasConst(x, op) && y.Op == Const:
		return b.Op(op, x.Args[0], b.Op(op, x.Args[1], y))
	case op == Mul && hasConst(x, Add) && y.Op == Const:
		return b.Op(Add, b.Op(Mul, x.Args[0], y), b.Op(Mul, x.Args[1], y))
	case op == Add && hasConst(x, Add):
		return b.Op(Add, b.Op(Add, x.Args[0], y), x.Args[1])
	case op == Add && hasConst(y, Add):
		return b.Op(Add, b.Op(Add, x, y.Args[0]), y.Args[1])
	}
	return nil
}

// fold computes an operation on constants.
func (b *Builder) fold(n *Node) *Node {
	x, y := n.Args[0], n.Args[len(n.Args)-1]
	switch {
	case n.Op == Bitcast:
		return b.foldBitcast(n.Type, x)
	case n.Op == Convert:
		return b.foldConvert(n.Type, x)
	case n.Op == Not:
		return b.Bool(x.Is(0))
	case x.Type.IsFloat():
		if n.Type == Bool {
			return b.Bool(compare(n.Op, x.Float(), y.Float()))
		}
		// Rounding a float64 result again is exact for these operations on float32.
		return b.Float(n.Type, arithmetic(n.Op, x.Float(), y.Float()))
	case x.Type.IsSigned():
		return foldInteger(b, n, x.Int(), y.Int())
	}
	return foldInteger(b, n, x.Bits, y.Bits)
}

func foldInteger[T int64 | uint64](b *Builder, n *Node, x, y T) *Node {
	switch n.Op {
	case Equal, Less, LessEq:
		return b.Bool(compare(n.Op, x, y))
	case Rem:
		x %= y
	case And:
		x &= y
	case Or:
		x |= y
	case Xor:
		x ^= y
	case Shl:
		x <<= y
	case Shr:
		x >>= y
	default:
		x = arithmetic(n.Op, x, y)
	}
	return b.Const(n.Type, int64(x))
}

func arithmetic[T int64 | uint64 | float64](op Op, x, y T) T {
	switch op {
	case Add:
		return x + y
	case Sub:
		return x - y
	case Mul:
		return x * y
	case Div:
		return x / y
	case Min:
		return min(x, y)
	case Max:
		return max(x, y)
	}
	return -x
}

func compare[T cmp.Ordered](op Op, x, y T) bool { return x < y && op != Equal || x == y && op != Less }

func (b *Builder) foldConvert(t Type, x *Node) *Node {
	switch {
	case x.Type.IsFloat():
		return convert(b, t, x.Float())
	case x.Type.IsSigned():
		return convert(b, t, x.Int())
	}
	return convert(b, t, x.Bits)
}

func convert[T int64 | uint64 | float64](b *Builder, t Type, x T) *Node {
	switch t {
	case Float32:
		return b.Float(t, float64(float32(x)))
	case Float64:
		return b.Float(t, float64(x))
	case Uint64:
		return b.Const(t, int64(uint64(x)))
	}
	return b.Const(t, int64(x))
}

func (b *Builder) foldBitcast(t Type, x *Node) *Node {
	switch t {
	case Float32:
		return b.Float(t, float64(math.Float32frombits(uint32(x.Bits))))
	case Float64:
		return b.Float(t, x.Float())
	}
	return b.Const(t, int64(x.Raw()))
}

// Raw returns a constant as it lies in memory, in the low bytes.
func (n *Node) Raw() uint64 {
	if n.Type == Float32 {
		return uint64(math.Float32bits(float32(n.Float())))
	}
	return n.Bits
}
