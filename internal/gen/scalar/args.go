package scalar

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/mpipe-go/mpipe/internal/gen/ir"
	"github.com/mpipe-go/mpipe/internal/gen/lower"
)

// deviceArgs is the struct that a kernel gets on a device. The host computes for it the
// values that are the same for all threads, such as the distance to a stencil's neighbour.
// If those do not fit, it has only the parameters that they come from.
type deviceArgs struct {
	onlyParams bool
	// values are in order of falling size, so there are no gaps.
	values  []*ir.Node
	offsets map[*ir.Node]int
	size    int
	// bytes has the end of each array in its allocation, if the kernel needs that.
	bytes map[int]*ir.Node
}

func newDeviceArgs(in *lower.Instance, code []*ir.Node) *deviceArgs {
	a := &deviceArgs{}
	if a.collect(code); a.size+16*len(in.Arrays) > lower.MaxArgs {
		a.onlyParams = true
		a.collect(code)
	}
	return a
}

// replaces reports whether a device is spared computing a node.
func (a *deviceArgs) replaces(n *ir.Node) bool {
	return n.Op == ir.Param || !a.onlyParams && n.Op != ir.Const && n.Needs == 0
}

func (a *deviceArgs) has(n *ir.Node) bool {
	_, ok := a.offsets[n]
	return ok
}

func (a *deviceArgs) field(n *ir.Node) string { return fmt.Sprint("args.at", a.offsets[n]) }

func (a *deviceArgs) collect(code []*ir.Node) {
	a.values, a.offsets, a.size, a.bytes = nil, map[*ir.Node]int{}, 0, map[int]*ir.Node{}
	needsBytes := goesOn(code)
	for n := range ir.All(code) {
		used := n.Args
		if m := n.Memory; needsBytes && n.Op == ir.Load && m.Space == ir.Global && a.bytes[m.ID] == nil {
			a.bytes[m.ID] = ir.NewBuilder().Setting(fmt.Sprintf("Spans[%d][1]", m.ID))
			used = append(slices.Clone(used), a.bytes[m.ID])
		}
		for _, x := range used {
			if !a.replaces(n) && a.replaces(x) && !a.has(x) {
				a.values, a.offsets[x] = append(a.values, x), 0
			}
		}
	}
	slices.SortStableFunc(a.values, func(x, y *ir.Node) int { return cmp.Compare(y.Type.Size(), x.Type.Size()) })
	for _, x := range a.values {
		a.offsets[x] = a.size
		a.size += x.Type.Size()
	}
}

// declare prints the struct in C, filled up to whole words.
func (a *deviceArgs) declare(w *writer) {
	w.line("typedef struct {")
	for _, x := range a.values {
		w.line("%s at%d;", cType(x.Type), a.offsets[x])
	}
	if rest := 8*words(a.size) - a.size; rest > 0 {
		w.line("char rest[%d];", rest)
	}
	w.line("} Args;")
}

// pack prints the Go function that fills in the struct, which is the tile's Frame.
func (a *deviceArgs) pack(name string, in *lower.Instance) string {
	g := newGoWriter(name, in)
	for _, x := range a.values {
		g.line("*(*%v)(unsafe.Add(t.Frame, %d)) = %s", x.Type, a.offsets[x], g.define(x))
	}
	g.line("}")
	return g.String()
}
