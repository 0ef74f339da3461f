package vector

import (
	"math/bits"

	"github.com/mpipe-go/mpipe/internal/gen/ir"
)

// expand is the rule that rewrites operations in terms of others, so that each
// instruction set has fewer to provide. An index check becomes a Check whose further
// arguments are the index and the length.
func expand(b *ir.Builder, n ir.Node) (*ir.Node, bool) {
	if len(n.Args) == 0 {
		return nil, false
	}
	e := expander{b}
	x, y := n.Args[0], n.Args[len(n.Args)-1]
	switch op, isFloat := n.Op, x.Type.IsFloat(); {
	case op == ir.CheckIndex:
		b.Check(ir.Check, n.Offset, e.less(b.Convert(ir.Uint64, x), b.Convert(ir.Uint64, y)), x, y)
		return nil, true
	case op == ir.Not:
		return e.not(x), true
	case op == ir.Neg:
		return e.neg(x), true
	case op == ir.Less && !isFloat:
		return e.less(x, y), true
	case op == ir.LessEq && !isFloat:
		return e.not(e.less(y, x)), true
	case op == ir.Min && !isFloat:
		return b.Op(ir.Select, e.less(x, y), x, y), true
	case op == ir.Max && !isFloat:
		return b.Op(ir.Select, e.less(x, y), y, x), true
	case op == ir.Max:
		return e.neg(b.Op(ir.Min, e.neg(x), e.neg(y))), true
	case op == ir.Call && n.Name == "Abs":
		return b.Bitcast(x.Type, e.magnitude(x)), true
	case op == ir.Call && n.Name == "Copysign":
		return b.Bitcast(x.Type, b.Op(ir.Or, e.magnitude(x), b.Op(ir.And, e.bits(y), e.sign(y.Type.Unsigned())))), true
	case op == ir.Convert && (x.Type == ir.Uint32 && n.Type.IsFloat() || isFloat && n.Type == ir.Uint32):
		return b.Convert(n.Type, b.Convert(ir.Int64, x)), true
	case (op == ir.Div || op == ir.Rem) && !isFloat && y.Op == ir.Const && y.Int() > 1 && bits.OnesCount64(y.Bits) == 1:
		return e.divide(op, x, y), true
	}
	return nil, false
}

type expander struct{ *ir.Builder }

func (e expander) not(x *ir.Node) *ir.Node  { return e.Op(ir.Xor, x, e.Bool(true)) }
func (e expander) bits(x *ir.Node) *ir.Node { return e.Bitcast(x.Type.Unsigned(), x) }
func (e expander) sign(t ir.Type) *ir.Node  { return e.Const(t, 1<<(8*t.Size()-1)) }

func (e expander) magnitude(x *ir.Node) *ir.Node {
	return e.Op(ir.And, e.bits(x), e.Const(x.Type.Unsigned(), 1<<(8*x.Type.Size()-1)-1))
}

func (e expander) neg(x *ir.Node) *ir.Node {
	if x.Type.IsFloat() {
		return e.Bitcast(x.Type, e.Op(ir.Xor, e.bits(x), e.sign(x.Type.Unsigned())))
	}
	return e.Op(ir.Sub, e.Zero(x.Type), x)
}

// less compares unsigned integers as signed ones, with their top bits flipped.
func (e expander) less(x, y *ir.Node) *ir.Node {
	if !x.Type.IsSigned() {
		signed := x.Type - ir.Uint8 + ir.Int8
		x, y = e.Op(ir.Xor, e.Convert(signed, x), e.sign(signed)), e.Op(ir.Xor, e.Convert(signed, y), e.sign(signed))
	}
	return e.Op(ir.Less, x, y)
}

// divide shifts, after adding what makes a negative quotient round towards zero.
func (e expander) divide(op ir.Op, x, power *ir.Node) *ir.Node {
	t, biased := x.Type, x
	if t.IsSigned() {
		biased = e.Op(ir.Add, x, e.Op(ir.And, e.Op(ir.Shr, x, e.Const(t, int64(8*t.Size()-1))), e.Const(t, power.Int()-1)))
	}
	if op == ir.Rem {
		return e.Op(ir.Sub, x, e.Op(ir.And, biased, e.Const(t, -power.Int())))
	}
	return e.Op(ir.Shr, biased, e.Const(t, int64(bits.TrailingZeros64(power.Bits))))
}
