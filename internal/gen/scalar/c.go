package scalar

import (
	"fmt"
	"slices"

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
	// A thread that fails cannot return if its team will wait for it. It goes on to the next
	// barrier, where the whole team returns. Meanwhile it writes to no array, and each of its
	// accesses is kept within its memory.
	goesOn bool
	// deferring is set within a loop whose failure is reported after it.
	deferring bool
}

func goesOn(list []*ir.Node) bool { return ir.Has(list, ir.Barrier) && hasChecks(list) }

// scratch defines the macros for a team's memory, and returns the parameters that pass it.
func (c *cWriter) scratch(body []*ir.Node) string {
	declarations, names, params := "", ", &failed_at", ", LOCAL u32 *failed_at"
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
	var params, names, stores string
	for i, r := range c.in.Results {
		params += fmt.Sprintf(", VIEW(char, out%d)", i)
		names += fmt.Sprintf(", out%d_base, out%[1]d_offset", i)
		for _, s := range c.in.Slots {
			if at := s.Offset - r.Offset; at >= 0 && at < r.Size {
				stores += fmt.Sprintf(" *(GLOBAL %s *)(out%d_base + out%[2]d_offset * %d + %d) = total.at%d;", cType(s.Type), i, r.Size, at, s.Offset)
			}
		}
	}
	c.line("#define OUTPUTS %s\n#define OUTPUT_NAMES %s\n#define DELIVER%s", params, names, stores)
}
