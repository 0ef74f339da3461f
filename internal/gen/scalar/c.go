package scalar

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mpipe-go/mpipe/internal/gen/devicecode"
	"github.com/mpipe-go/mpipe/internal/gen/ir"
	"github.com/mpipe-go/mpipe/internal/gen/lower"
)

// A Device is a kernel's code for devices.
type Device struct {
	// C is the text that package devicecode makes a program of.
	C string
	// CanFail says that it takes a fault record.
	CanFail bool
	// Pack is a Go function that fills in its struct of arguments, which has ArgsSize bytes.
	Pack     string
	ArgsSize int
}

func hasChecks(list []*ir.Node) bool { return ir.Has(list, ir.Check) || ir.Has(list, ir.CheckIndex) }

// ForDevices prints a kernel in C. The addresses in body and in a scan's fold are from the
// start of each array's allocation. name is for the Go function.
func ForDevices(name string, pattern devicecode.Pattern, rank int, in *lower.Instance, body, fold []*ir.Node) Device {
	all := body
	if in.Reduction != nil {
		all = slices.Concat(body, in.Combine, fold)
	}
	c := &cWriter{in: in, args: newDeviceArgs(in, all)}
	canFail := hasChecks(all)
	params, names := "Box box, Args args", "box, args"
	if canFail {
		params, names = "GLOBAL i64 *record, "+params, "record, "+names
	}
	for i := range in.Arrays {
		params += fmt.Sprintf(", VIEW(char, view%d)", i)
		names += fmt.Sprintf(", view%d_base, view%[1]d_offset", i)
	}
	c.args.declare(&c.writer)
	c.line("#define RANK %d\n#define PARAMS %s\n#define NAMES %s", rank, params, names)

	extra := ""
	const indices = ", i64 i0, i64 i1, i64 i2, i64 i3"
	switch pattern {
	case devicecode.Teams:
		extra = c.scratch(body)
	case devicecode.Reduce:
		extra = ", Result *operand0"
		c.result()
		c.outputs()
	case devicecode.Scan:
		c.result()
		c.line("#define SCAN_CHUNK %d", devicecode.ScanChunk)
		c.function("fold", indices+", Result *operand0", fold)
	}
	c.function("body", indices+extra, body)
	return Device{c.String(), canFail, c.args.pack(name, in), 8 * words(c.args.size)}
}

type cWriter struct {
	writer
	in    *lower.Instance
	args  *deviceArgs
	whole map[*ir.Memory]bool
	// A thread that fails cannot return if its team will wait for it. It goes on, with
	// each access kept within its memory, and writes to no array.
	goesOn bool
	// escape is the outermost loop round the node in hand that has no barrier.
	escape *ir.Node
}

func goesOn(list []*ir.Node) bool { return ir.Has(list, ir.Barrier) && hasChecks(list) }

// scratch defines the macros for a team's memory, and returns the parameters that pass it.
func (c *cWriter) scratch(body []*ir.Node) (params string) {
	var declarations, names string
	for _, n := range c.accesses(body) {
		if name := c.memory(n.Memory); n.Memory.Space == ir.Shared {
			declarations += fmt.Sprintf(" SHARED u64 %s[%d];", name, words(n.Memory.Size))
			names, params = names+", "+name, params+", LOCAL u64 *"+name
		}
	}
	c.line("#define SCRATCH%s\n#define SCRATCH_NAMES %s", declarations, names)
	return params
}

// result defines the struct of a reduction's results, with Go's layout, and its operations.
func (c *cWriter) result() {
	c.line("#define GROUP_SIZE %d", devicecode.GroupSize(c.in.Size))
	c.line("typedef struct {")
	end := 0
	for _, s := range c.in.Slots {
		if s.Offset-end >= s.Type.Size() {
			c.line("char gap%d[%d];", end, s.Offset-end)
		}
		c.line("%s at%d;", cType(s.Type), s.Offset)
		end = s.Offset + s.Type.Size()
	}
	c.line("} Result;")
	c.line("DEVICE Result identity(void) {")
	c.line("Result r;")
	for i, s := range c.in.Slots {
		c.line("r.at%d = %s;", s.Offset, c.value(c.in.Identity[i]))
	}
	c.line("return r;")
	c.line("}")
	c.function("combine", ", Result *operand0, Result *operand1", c.in.Combine)
}

// outputs defines the macros that pass a view for each result, and write to them.
func (c *cWriter) outputs() {
	var params, stores string
	for i, r := range c.in.Results {
		params += fmt.Sprintf(", VIEW(char, out%d)", i)
		for _, s := range c.in.Slots {
			if at := s.Offset - r.Offset; at >= 0 && at < r.Size {
				stores += fmt.Sprintf(" *(GLOBAL %s *)(out%d_base + out%[2]d_offset * %d + %d) = total.at%d;", cType(s.Type), i, r.Size, at, s.Offset)
			}
		}
	}
	c.line("#define OUTPUTS %s\n#define DELIVER%s", params, stores)
}

func (c *cWriter) function(name, params string, list []*ir.Node) {
	c.whole, c.goesOn = inMemory(list), goesOn(list)
	c.line("DEVICE void %s(PARAMS%s) {", name, params)
	// All is declared first, since C++ does not let a goto pass an initialization.
	if c.goesOn {
		c.line("u8 ok = 1;")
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
			c.check(n, "!"+c.value(n.Args[0]), "0, 0")
		case n.Op == ir.CheckIndex:
			index, length := c.value(n.Args[0]), c.value(n.Args[1])
			c.check(n, fmt.Sprintf("(u64)%s >= (u64)%s", index, length), index+", "+length)
		case n.Op == ir.Barrier:
			c.line("BARRIER();")
		case n.Op == ir.Break:
			c.line("goto %s;", c.label(n.Target))
		default:
			c.control(n)
		}
	}
}

func (c *cWriter) check(n *ir.Node, failed, numbers string) {
	then := "return;"
	if c.escape != nil {
		then = "ok = 0; goto " + c.label(c.escape) + ";"
	} else if c.goesOn {
		then = "ok = 0;"
	}
	c.line("if (%s) { fail(record, box.first_site + %d, %s); %s }", failed, n.Offset, numbers, then)
}

func (c *cWriter) control(n *ir.Node) {
	switch n.Op {
	case ir.If:
		c.line("if (%s) {", c.value(n.Args[0]))
	case ir.Block:
		c.line("{")
	case ir.Loop:
		c.line("for (;;) {")
	case ir.For:
		c.line("for (%s = %s; %[1]s < %[3]s; %[1]s++) {", c.name(n), c.value(n.Args[0]), c.value(n.Args[1]))
	}
	if c.goesOn && c.escape == nil && (n.Op == ir.Loop || n.Op == ir.For) && !ir.Has(n.Body, ir.Barrier) {
		c.escape = n
	}
	c.list(n.Body)
	if len(n.Else) > 0 {
		c.line("} else {")
		c.list(n.Else)
	}
	c.line("}")
	if isLeft(n) || c.escape == n {
		c.line("%s:;", c.label(n))
	}
	if c.escape == n {
		c.escape = nil
	}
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
		// A swap that is left out counts as done, so that its loop ends.
		text = fmt.Sprintf("%s ? (%s) : %d", allowed, text, map[ir.Op]int{ir.CompareAndSwap: 1}[n.Op])
	}
	if n.Op != ir.Store {
		text = c.name(n) + " = " + text
	}
	c.line("%s;", text)
}
