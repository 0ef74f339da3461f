package lower

import (
	"go/token"
	"go/types"

	"github.com/mpipe-go/mpipe/internal/gen/ir"
)

var operators = map[token.Token]ir.Op{
	token.ADD: ir.Add, token.SUB: ir.Sub, token.MUL: ir.Mul, token.QUO: ir.Div, token.REM: ir.Rem,
	token.AND: ir.And, token.OR: ir.Or, token.XOR: ir.Xor, token.SHL: ir.Shl, token.SHR: ir.Shr,
	token.LSS: ir.Less, token.LEQ: ir.LessEq, token.GTR: ir.Less, token.GEQ: ir.LessEq,
}

// binary applies an operator whose left operand has type t.
func (f *frame) binary(op token.Token, t types.Type, left, right value) value {
	b := f.b
	switch {
	case op == token.EQL:
		return plain(f.equal(t, left, right))
	case op == token.NEQ:
		return plain(b.Op(ir.Not, f.equal(t, left, right)))
	case isComplex(t):
		return f.complexBinary(op, left, right)
	}
	x, y := left[0].Node, right[0].Node
	switch {
	case op == token.GTR || op == token.GEQ:
		x, y = y, x
	case op == token.AND_NOT:
		op, y = token.AND, b.Op(ir.Xor, y, b.Const(y.Type, -1))
	case op == token.SHL || op == token.SHR:
		return plain(f.shift(operators[op], x, y))
	case (op == token.QUO || op == token.REM) && x.Type.IsInteger():
		return plain(f.divide(operators[op], x, y))
	}
	return plain(b.Op(operators[op], x, y))
}

func (f *frame) equal(t types.Type, x, y value) *ir.Node {
	all := f.b.Bool(true)
	for i := range f.plainLayout(t, "compared") {
		all = f.b.Op(ir.And, all, f.b.Op(ir.Equal, x[i].Node, y[i].Node))
	}
	return all
}

// shift gives a count past the width its meaning in Go, where C and processors have none.
func (f *frame) shift(op ir.Op, x, count *ir.Node) *ir.Node {
	b := f.b
	if count.Type.IsFloat() { // an untyped constant such as 2.0
		count = b.Convert(ir.Uint64, count)
	}
	if count.Type.IsSigned() {
		f.check(b.Op(ir.LessEq, b.Zero(count.Type), count), "negative shift amount")
	}
	count = b.Convert(count.Type.Unsigned(), count)
	last := b.Const(count.Type, int64(8*x.Type.Size()-1))
	shifted := b.Op(op, x, b.Convert(x.Type, b.Op(ir.Min, count, last)))
	if op == ir.Shr && x.Type.IsSigned() {
		return shifted
	}
	return b.Op(ir.Select, b.Op(ir.LessEq, count, last), shifted, b.Zero(x.Type))
}

// divide never passes on a divisor of 0 or −1, on which processors trap.
func (f *frame) divide(op ir.Op, x, y *ir.Node) *ir.Node {
	b := f.b
	isZero, isMinusOne := b.Op(ir.Equal, y, b.Zero(y.Type)), b.Bool(false)
	f.check(b.Op(ir.Not, isZero), "integer divide by zero")
	if y.Type.IsSigned() {
		isMinusOne = b.Op(ir.Equal, y, b.Const(y.Type, -1))
	}
	result := b.Op(op, x, b.Op(ir.Select, b.Op(ir.Or, isZero, isMinusOne), b.Const(y.Type, 1), y))
	if op == ir.Rem {
		return result
	}
	return b.Op(ir.Select, isMinusOne, b.Op(ir.Neg, x), result)
}

// complexBinary multiplies and divides in double precision, as Go's compiler does.
func (f *frame) complexBinary(op token.Token, left, right value) value {
	b := f.b
	if op == token.ADD || op == token.SUB {
		return plain(b.Op(operators[op], left[0].Node, right[0].Node), b.Op(operators[op], left[1].Node, right[1].Node))
	}
	x, y := f.convertAll(ir.Float64, left), f.convertAll(ir.Float64, right)
	if op == token.QUO {
		return f.convertAll(left[0].Type, f.callOwn("Quotient", x, y)[0])
	}
	product := func(i, j int) *ir.Node { return b.Op(ir.Mul, x[i].Node, y[j].Node) }
	return f.convertAll(left[0].Type, plain(b.Op(ir.Sub, product(0, 0), product(1, 1)), b.Op(ir.Add, product(0, 1), product(1, 0))))
}

func (f *frame) convertAll(t ir.Type, v value) (converted value) {
	for _, x := range v {
		converted = append(converted, number{Node: f.b.Convert(t, x.Node)})
	}
	return converted
}

// convert gives a value another type.
func (f *frame) convert(to types.Type, v value) value {
	slots := f.layout(to)
	if _, ok := to.Underlying().(*types.Basic); !ok {
		return v
	}
	return f.convertAll(slots[0].Type, v)
}
