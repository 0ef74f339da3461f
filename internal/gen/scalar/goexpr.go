package scalar

import (
	"fmt"
	"math"
	"strings"

	"github.com/mpipe-go/mpipe/internal/gen/ir"
)

func goBits(t ir.Type, x string) string {
	if t.IsFloat() {
		return fmt.Sprintf("math.Float%dbits(%s)", 8*t.Size(), x)
	}
	return fmt.Sprintf("%v(%s)", t.Unsigned(), x)
}

func goFromBits(t ir.Type, x string) string {
	if t.IsFloat() {
		return fmt.Sprintf("math.Float%dfrombits(%s)", 8*t.Size(), x)
	}
	return fmt.Sprintf("%v(%s)", t, x)
}

func (g *goWriter) value(n *ir.Node) string {
	switch x := n.Float(); {
	case n.Op == ir.Index:
		return fmt.Sprint("i", n.Offset)
	case n.Op == ir.Param && g.failing:
		return g.expr(n)
	case n.Op != ir.Const:
		return g.name(n)
	case n.Type == ir.Bool:
		return fmt.Sprint(n.Is(1))
	case n.Type.IsSigned():
		return fmt.Sprintf("%v(%d)", n.Type, n.Int())
	case n.Type.IsInteger():
		return fmt.Sprintf("%v(%d)", n.Type, n.Bits)
	case math.IsNaN(x) || math.IsInf(x, 0) || x == 0 && math.Signbit(x):
		return goFromBits(n.Type, fmt.Sprintf("%#x", n.Raw()))
	default:
		return fmt.Sprintf("%v(%v)", n.Type, x)
	}
}

// converted converts an integer. Go refuses that for a constant that does not fit.
func (g *goWriter) converted(t ir.Type, n *ir.Node) string {
	if n.Op == ir.Const {
		return g.value(ir.NewBuilder().Convert(t, n))
	}
	return fmt.Sprintf("%v(%s)", t, g.value(n))
}

func (g *goWriter) bits(n *ir.Node) string {
	if n.Type.IsFloat() {
		return goBits(n.Type, g.value(n))
	}
	return g.converted(n.Type.Unsigned(), n)
}

func (g *goWriter) join(nodes []*ir.Node) string {
	var all []string
	for _, n := range nodes {
		all = append(all, g.value(n))
	}
	return strings.Join(all, ", ")
}

func (g *goWriter) pure(n *ir.Node) {
	switch n.Op {
	case ir.Const, ir.Index:
	case ir.Param:
		g.line("%s := %s", g.name(n), g.expr(n))
		g.line("_ = %s", g.name(n))
	case ir.Select:
		g.line("%s := %s", g.name(n), g.value(n.Args[2]))
		g.line("if %s {", g.value(n.Args[0]))
		g.line("%s = %s", g.name(n), g.value(n.Args[1]))
		g.line("}")
	default:
		g.line("%s := %s", g.name(n), g.expr(n))
	}
}

var logical = map[ir.Op]string{ir.And: "&&", ir.Or: "||", ir.Xor: "!="}

func (g *goWriter) expr(n *ir.Node) string {
	list := g.join(n.Args)
	switch op := n.Op; {
	case op == ir.Param && n.Name != "":
		return "t." + n.Name
	case op == ir.Param:
		return fmt.Sprintf("*(*%v)(unsafe.Add(t.Args, %d))", n.Type, n.Offset)
	case op == ir.Not:
		return "!" + list
	case op == ir.Neg:
		return "-" + list
	case op == ir.Bitcast:
		return goFromBits(n.Type, goBits(n.Args[0].Type, list))
	case op == ir.Convert:
		return fmt.Sprintf("%v(%s)", n.Type, list)
	case op == ir.Call && n.Type == ir.Float32:
		return fmt.Sprintf("float32(math.%s(float64(%s)))", n.Name, list)
	case op == ir.Call && n.Type == ir.Float64:
		return fmt.Sprintf("math.%s(%s)", n.Name, list)
	case op == ir.Call:
		return fmt.Sprintf("bits.%s(%s)", n.Name, list)
	case op == ir.Min || op == ir.Max:
		return fmt.Sprintf("%s(%s)", extremes[op], list)
	}
	x, y := g.value(n.Args[0]), g.value(n.Args[1])
	switch {
	case n.Type == ir.Bool && logical[n.Op] != "":
		return fmt.Sprintf("%s %s %s", x, logical[n.Op], y)
	case n.Op == ir.Mul && n.Type.IsFloat():
		// The conversion keeps the compiler from fusing the product with a sum.
		return fmt.Sprintf("%v(%s * %s)", n.Type, x, y)
	case (n.Op == ir.Shl || n.Op == ir.Shr) && n.Args[1].Op != ir.Const:
		// The mask tells the compiler that the count is in range.
		return fmt.Sprintf("%s %s (%s & %d)", x, symbols[n.Op], y, 8*n.Type.Size()-1)
	}
	return fmt.Sprintf("%s %s %s", x, symbols[n.Op], y)
}
