package scalar

import (
	"cmp"
	"fmt"

	"github.com/mpipe-go/mpipe/internal/gen/ir"
)

// withVariables declares what a list accesses, prints the rest, and ends the function.
func (g *goWriter) withVariables(list []*ir.Node, rest func()) {
	g.whole = inMemory(list)
	for n := range ir.All(list) {
		for _, a := range n.Args {
			g.used[a] = true
		}
	}
	var writeBack []string
	for _, n := range g.accesses(list) {
		switch m := n.Memory; {
		case m.Space == ir.Global:
			g.line("%s := %s", g.memory(m), g.arrayAddress(m))
		case g.whole[m]:
			g.line("var %s [%d]uint64", g.memory(m), words(m.Size))
		case m.Space == ir.Operand:
			place := fmt.Sprintf("*(*%v)(unsafe.Add(t.Operands[%d], %d))", n.Accessed(), m.ID, n.Offset)
			if g.line("%s := %s", g.variable(n), place); m.ID == 0 {
				writeBack = append(writeBack, place+" = "+g.variable(n))
			}
		default:
			g.line("var %s %v", g.variable(n), n.Accessed())
		}
	}
	rest()
	for _, text := range writeBack {
		g.line("%s", text)
	}
	g.line("}")
}

func (g *goWriter) list(list []*ir.Node) {
	for _, n := range list {
		switch {
		case g.done[n], n.Op == ir.Barrier:
		case n.IsPure():
			g.pure(n)
		case n.Memory != nil:
			g.access(n)
		case n.Op == ir.Check:
			g.check(n, "!"+g.value(n.Args[0]), n.Args[1:])
		case n.Op == ir.CheckIndex:
			g.check(n, fmt.Sprintf("%s >= %s", g.converted(ir.Uint64, n.Args[0]), g.converted(ir.Uint64, n.Args[1])), n.Args)
		case n.Op == ir.CheckRange:
			g.line("t.CheckRange(%d, %s)", n.Offset, g.join(n.Args))
		case n.Op == ir.Work:
			g.line("t.Work(%s)", g.join(n.Args))
		case n.Op == ir.Break:
			g.line("break %s", g.label(n.Target))
		default:
			g.control(n)
		}
	}
}

func (g *goWriter) check(n *ir.Node, failed string, numbers []*ir.Node) {
	defer func(was bool) { g.failing = was }(g.failing)
	g.failing = true
	g.line("if %s {", failed)
	method := "Fail"
	if n.Op == ir.Check && len(numbers) > 0 { // from ir.UnsignedIndices
		method = "FailInt32"
	}
	g.line("t.%s(%d, %s)", method, n.Offset, cmp.Or(g.join(numbers), "0, 0"))
	g.line("return")
	g.line("}")
}

// maxDoubledBody is the size up to which an inner loop's body stands twice. Go's compiler neither
// unrolls nor aligns loops, and a short one can lose a third of its speed by where it falls.
const maxDoubledBody = 24

func (g *goWriter) control(n *ir.Node) {
	if n.IsLeft() {
		g.line("%s:", g.label(n))
	}
	switch n.Op {
	case ir.If:
		g.line("if %s {", g.value(n.Args[0]))
		defer func(was bool) { g.failing = was }(g.failing)
		g.failing = ir.Count([]*ir.Node{n}, func(m *ir.Node) bool {
			return !m.IsPure() && m.Op != ir.If && m.Op != ir.Check && m.Op != ir.CheckIndex
		}) == 0
	case ir.Block:
		g.line("switch {")
		g.line("default:")
	case ir.Loop:
		g.line("for {")
	case ir.For:
		g.line("for %s := %s; %[1]s < %[3]s; %[1]s++ {", g.name(n), g.value(n.Args[0]), g.value(n.Args[1]))
	}
	if n.Op == ir.For && ir.Size(n.Body) <= maxDoubledBody && !ir.Has(n.Body, ir.Break) && !ir.Has(n.Body, ir.For) {
		g.line("{")
		g.list(n.Body)
		g.line("}")
		g.line("if %s++; %[1]s >= %s {", g.name(n), g.value(n.Args[1]))
		g.line("break")
		g.line("}")
	}
	g.list(n.Body)
	if len(n.Else) > 0 {
		g.line("} else {")
		g.list(n.Else)
	}
	g.line("}")
}

func (g *goWriter) access(n *ir.Node) {
	m, t := n.Memory, n.Accessed()
	base, at := g.memory(m), fmt.Sprint(n.Offset)
	if m.Space != ir.Global {
		base = "unsafe.Pointer(&" + base + ")"
	}
	if !n.Args[0].Is(0) {
		at = displaced(g.value(n.Args[0]), n.Offset)
	}
	pointer := func(t ir.Type) string { return fmt.Sprintf("(*%v)(unsafe.Add(%s, %s))", t, base, at) }
	place := "*" + pointer(t)
	if !g.whole[m] {
		place = g.variable(n)
	}
	result := "_ = "
	if g.used[n] {
		result = g.name(n) + " := "
	}
	switch u, bits := t.Unsigned(), 8*t.Size(); {
	case n.Op == ir.Store:
		g.line("%s = %s", place, g.value(n.Args[1]))
	case n.Op == ir.Load:
		g.line("%s%s", result, place)
	case n.Op == ir.AtomicLoad:
		g.line("%s%s", result, goFromBits(t, fmt.Sprintf("atomic.LoadUint%d(%s)", bits, pointer(u))))
	case n.Op == ir.CompareAndSwap:
		g.line("%satomic.CompareAndSwapUint%d(%s, %s, %s)", result, bits, pointer(u), g.bits(n.Args[1]), g.bits(n.Args[2]))
	case t.IsFloat():
		g.line("%skernel.AtomicAdd(%s, %s)", result, pointer(t), g.value(n.Args[1]))
	default:
		g.line("%s%v(atomic.AddUint%d(%s, %s)) - %s", result, t, bits, pointer(u), g.bits(n.Args[1]), g.value(n.Args[1]))
	}
}
