package scalar

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mpipe-go/mpipe/internal/gen/ir"
)

func (c *cWriter) function(name, params string, list []*ir.Node) {
	c.whole, c.goesOn = inMemory(list), goesOn(list)
	c.line("DEVICE void %s(PARAMS%s) {", name, params)
	// All is declared first, since C++ does not let a goto pass an initialization.
	if c.goesOn {
		c.line("u8 ok = 1;")
		c.line("START_TEAM")
	} else if ir.Count(list, c.canDefer) > 0 {
		c.line("u8 good; int site; i64 index, length; u64 turns;")
	}
	for _, n := range c.accesses(list) {
		switch m := n.Memory; {
		case m.Space == ir.Global:
			c.line("GLOBAL char *%s = view%d_base;", c.memory(m), m.ID)
		case m.Space == ir.Local && c.whole[m]:
			c.line("u64 %s[%d];", c.memory(m), words(m.Size))
		case m.Space == ir.Local:
			c.line("%s %s = 0;", cType(n.Accessed()), c.variable(n))
		}
	}
	byType := map[ir.Type][]string{}
	for n := range ir.All(list) {
		if n.Type != ir.Void && n.Op != ir.Index && !c.args.replaces(n) {
			byType[n.Type] = append(byType[n.Type], c.name(n))
		}
	}
	for t := ir.Bool; t <= ir.Float64; t++ {
		if len(byType[t]) > 0 {
			c.line("%s %s;", cType(t), strings.Join(byType[t], ", "))
		}
	}
	c.list(list)
	c.line("}")
}

func (c *cWriter) list(list []*ir.Node) {
	for _, n := range list {
		switch {
		case n.Op == ir.Index || c.args.replaces(n):
		case n.IsPure():
			c.line("%s = %s;", c.name(n), c.expr(n))
		case n.Memory != nil:
			c.access(n)
		case n.Op == ir.Check:
			c.check(n, "!"+c.value(n.Args[0]), "0", "0")
		case n.Op == ir.CheckIndex:
			index, length := c.value(n.Args[0]), c.value(n.Args[1])
			c.check(n, fmt.Sprintf("(u64)%s >= (u64)%s", index, length), index, length)
		case n.Op == ir.Barrier && c.goesOn:
			c.line("BARRIER_OR_RETURN")
		case n.Op == ir.Barrier:
			c.line("BARRIER();")
		case n.Op == ir.Break:
			c.line("goto %s;", c.label(n.Target))
		case c.canDefer(n):
			c.deferringLoop(n)
		default:
			c.control(n)
		}
	}
}

const (
	// deferredTurns is the most turns that a loop takes after one has failed.
	deferredTurns = 1024
	// maxNesting is where branches turn into gotos, since compilers limit the nesting of braces.
	maxNesting = 32
)

// canDefer reports whether n is a loop that has checks, but only reads and computes.
func (c *cWriter) canDefer(n *ir.Node) bool {
	return n.Op == ir.For && !c.goesOn && hasChecks(n.Body) && !slices.ContainsFunc(n.Body, func(m *ir.Node) bool {
		return !m.IsPure() && m.Op != ir.Check && m.Op != ir.CheckIndex && (m.Memory == nil || c.whole[m.Memory] && (m.Op != ir.Load || m.Memory.Space != ir.Global))
	})
}

// deferringLoop has no branches, so the compiler can start the loads of several turns at
// once. That is worth a factor of four in a sparse product. A load after a failed check
// reads the fault record instead.
func (c *cWriter) deferringLoop(n *ir.Node) {
	c.line("site = -1, index = length = 0;")
	c.line("for (%s = %s; %[1]s < %[3]s && site < 0;) {", c.name(n), c.value(n.Args[0]), c.value(n.Args[1]))
	c.line("turns = min((u64)%s - (u64)%s, (u64)%d);", c.value(n.Args[1]), c.name(n), deferredTurns)
	c.line("#pragma unroll 4")
	c.line("for (int turn = 0; turn < (int)turns; turn++, %s++) {", c.name(n))
	c.deferring = true
	c.line("good = 1;")
	c.list(n.Body)
	c.deferring = false
	c.line("}")
	c.line("}")
	c.line("if (site >= 0) { fail(record, box.first_site + site, index, length); return; }")
}

func (c *cWriter) check(n *ir.Node, failed, index, length string) {
	if c.deferring {
		c.line("good &= !(%s);", failed)
		c.line("if (!good & (site < 0)) site = %d, index = %s, length = %s;", n.Offset, index, length)
		return
	}
	then := "return;"
	if c.goesOn {
		then = "ok = 0;"
	}
	c.line("if (%s) { fail(record, box.first_site + %d, %s, %s); %s }", failed, n.Offset, index, length, then)
}

func (c *cWriter) control(n *ir.Node) {
	switch {
	case n.Op == ir.Block:
		c.list(n.Body)
	case n.Op == ir.If && c.depth >= maxNesting:
		c.line("if (!%s) goto %s_then;", c.value(n.Args[0]), c.label(n))
		c.list(n.Body)
		c.line("goto %s; %[1]s_then:;", c.label(n))
		c.list(n.Else)
		c.line("%s:;", c.label(n))
	case n.Op == ir.If:
		c.line("if (%s) {", c.value(n.Args[0]))
		if c.list(n.Body); len(n.Else) > 0 {
			c.line("} else {")
			c.list(n.Else)
		}
		c.line("}")
	default:
		c.loop(n)
	}
	if n.IsLeft() {
		c.line("%s:;", c.label(n))
	}
}

func (c *cWriter) loop(n *ir.Node) {
	if n.Op == ir.For {
		c.line("for (%s = %s; %[1]s < %[3]s; %[1]s++) {", c.name(n), c.value(n.Args[0]), c.value(n.Args[1]))
	} else {
		c.line("for (;;) {")
	}
	if c.goesOn && !ir.Has(n.Body, ir.Barrier) {
		c.line("if (!ok) break;")
	}
	c.list(n.Body)
	c.line("}")
}

func (c *cWriter) access(n *ir.Node) {
	m, t := n.Memory, n.Accessed()
	space := map[ir.Space]string{ir.Global: "GLOBAL ", ir.Shared: "LOCAL "}[m.Space]
	at := displaced(c.value(n.Args[0]), n.Offset)
	pointer := func(t ir.Type) string {
		return fmt.Sprintf("(%s%s *)((%[1]schar *)%[3]s + (%s))", space, cType(t), c.memory(m), at)
	}
	var place string
	switch {
	case m.Space == ir.Operand:
		place = fmt.Sprintf("operand%d->at%d", m.ID, n.Offset)
	case !c.whole[m]:
		place = c.variable(n)
	case c.deferring:
		place = fmt.Sprintf("*(good ? %s : (GLOBAL %s *)record)", pointer(t), cType(t))
	default:
		place = "*" + pointer(t)
	}

	var text string
	switch u := t.Unsigned(); n.Op {
	case ir.Load:
		text = place
	case ir.AtomicLoad:
		text = "*(volatile " + pointer(t)[1:]
	case ir.Store:
		text = place + " = " + c.value(n.Args[1])
	case ir.AtomicAdd:
		if t.IsFloat() {
			u = t
		}
		text = fmt.Sprintf("ADD_%s(%s, %s, (%[1]s)%[4]s)", cType(u), strings.TrimSpace(space), pointer(u), c.value(n.Args[1]))
	case ir.CompareAndSwap:
		text = fmt.Sprintf("SWAP_%s(%s, %s, %s) == %[3]s", cType(u), pointer(u), cBits(t, c.value(n.Args[1])), cBits(t, c.value(n.Args[2])))
	}

	if c.goesOn && c.whole[m] {
		allowed := fmt.Sprintf("(u64)(%s) < %d", at, m.Size)
		if m.Space == ir.Global && n.Op == ir.Load {
			allowed = fmt.Sprintf("(u64)(%s) < (u64)%s", at, c.value(c.args.bytes[m.ID]))
		} else if m.Space == ir.Global {
			allowed = "ok"
		}
		text = fmt.Sprintf("%s ? (%s) : 0", allowed, text)
	}
	if n.Op != ir.Store {
		text = c.name(n) + " = " + text
	}
	c.line("%s;", text)
}
