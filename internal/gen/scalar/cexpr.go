package scalar

import (
	"fmt"
	"strings"

	"github.com/mpipe-go/mpipe/internal/gen/devicecode"
	"github.com/mpipe-go/mpipe/internal/gen/ir"
)

func cType(t ir.Type) string {
	if t == ir.Bool {
		return "u8"
	}
	return fmt.Sprint(t.String()[:1], 8*t.Size())
}

func cBits(t ir.Type, x string) string {
	if t.IsFloat() {
		return fmt.Sprintf("BITS_%s(%s)", cType(t), x)
	}
	return fmt.Sprintf("(%s)%s", cType(t.Unsigned()), x)
}

func cFromBits(t ir.Type, x string) string {
	if t.IsFloat() {
		return fmt.Sprintf("AS_%s(%s)", cType(t), x)
	}
	return fmt.Sprintf("(%s)(%s)", cType(t), x)
}

func (c *cWriter) value(n *ir.Node) string {
	switch {
	case n.Op == ir.Index:
		return fmt.Sprint("i", n.Offset)
	case c.args.has(n):
		return c.args.field(n)
	case n.Op != ir.Const:
		return c.name(n)
	case n.Type.IsFloat() || n.Bits >= 1<<31:
		return cFromBits(n.Type, fmt.Sprintf("%#xUL", n.Raw()))
	}
	return fmt.Sprintf("(%s)%d", cType(n.Type), n.Bits)
}

func (c *cWriter) expr(n *ir.Node) string {
	var args []string
	for _, a := range n.Args {
		args = append(args, c.value(a))
	}
	t, list := cType(n.Type), strings.Join(args, ", ")
	// Signed overflow is undefined in C, and narrow operands become signed.
	wrapping := "(u32)"
	if n.Type.Size() == 8 {
		wrapping = "(u64)"
	}
	switch op := n.Op; {
	case op == ir.Select:
		return fmt.Sprintf("%s ? %s : %s", args[0], args[1], args[2])
	case op == ir.Not:
		return "!" + args[0]
	case op == ir.Bitcast:
		return cFromBits(n.Type, cBits(n.Args[0].Type, args[0]))
	case op == ir.Convert && n.Args[0].Type.IsFloat() && n.Type.IsInteger():
		through := ir.Int64
		if n.Type == ir.Int32 || n.Type == ir.Uint64 {
			through = n.Type
		}
		return fmt.Sprintf("(%s)TRUNCATE_%s(%s)", t, cType(through), list)
	case op == ir.Convert:
		return fmt.Sprintf("(%s)%s", t, list)
	case op == ir.Call && n.Type.IsFloat():
		return fmt.Sprintf("%s(%s)", devicecode.Math[n.Name], list)
	case op == ir.Call:
		return fmt.Sprintf("%s(%s)", n.Name, list)
	case (op == ir.Min || op == ir.Max) && n.Type.IsFloat():
		return fmt.Sprintf("%s_%s(%s)", extremes[op], t, list)
	case op == ir.Min || op == ir.Max:
		return fmt.Sprintf("%s %s %s ? %[1]s : %[3]s", args[0], map[ir.Op]string{ir.Min: "<", ir.Max: ">"}[op], args[1])
	case op == ir.Neg && n.Type.IsFloat():
		return "-" + list
	case op == ir.Neg:
		return fmt.Sprintf("(%s)(0 - %s%s)", t, wrapping, list)
	case op == ir.Mul && n.Type.IsFloat():
		return fmt.Sprintf("MUL_%s(%s)", t, list)
	case n.Type.IsInteger() && (op == ir.Add || op == ir.Sub || op == ir.Mul || op == ir.Shl):
		return fmt.Sprintf("(%s)(%s%s %s %[2]s%[5]s)", t, wrapping, args[0], symbols[op], args[1])
	}
	return fmt.Sprintf("%s %s %s", args[0], symbols[n.Op], args[1])
}

var extremes = map[ir.Op]string{ir.Min: "min", ir.Max: "max"}
