package scalar

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mpipe-go/mpipe/internal/gen/ir"
	"github.com/mpipe-go/mpipe/internal/gen/lower"
)

// The Go functions that this file prints all have the type func(*launch.Tile).

type goWriter struct {
	writer
	in    *lower.Instance
	whole map[*ir.Memory]bool
	// done has the values that have been printed outside the innermost loop.
	done map[*ir.Node]bool
	used map[*ir.Node]bool
	// failing is set in code that runs only on the way to a failure. It reads parameters
	// anew, so that they take no registers from the loop.
	failing bool
}

func newGoWriter(name string, in *lower.Instance) *goWriter {
	g := &goWriter{in: in, done: map[*ir.Node]bool{}, used: map[*ir.Node]bool{}}
	g.line("func %s(t *launch.Tile) {", name)
	return g
}

// GoFunc prints a list that runs once. Its indices are the tile's Lo, and then its Hi.
func GoFunc(name string, in *lower.Instance, list []*ir.Node) string {
	g := newGoWriter(name, in)
	g.withVariables(list, func() {
		for n := range ir.All(list) {
			if n.Op == ir.Index {
				g.line("i%d := t.%s[%d]", n.Offset, [...]string{"Lo", "Hi"}[n.Offset/ir.MaxRank], n.Offset%ir.MaxRank)
			}
		}
		g.list(list)
	})
	return g.String()
}

// GoLoop prints the loops over a tile, from the outermost of the axes, round a body.
func GoLoop(name string, in *lower.Instance, axes []int, body []*ir.Node) string {
	g := newGoWriter(name, in)
	inner := axes[len(axes)-1]
	g.withVariables(body, func() {
		g.loops(axes, func(ready func(*ir.Node) bool) {
			for n := range ir.All(body) {
				if n.IsPure() && ready(n) {
					g.define(n)
				}
			}
		}, func() {
			g.loop(inner)
			g.list(body)
			g.line("}")
		})
	})
	return g.String()
}

// An Input is a word of a vector routine's frame that Go computes: a value, the address
// of an array, or their sum. Integers are extended, and true is all ones.
type Input struct {
	Offset int
	Array  *ir.Memory
	Value  *ir.Node
}

// GoRows is like [GoLoop], but leaves the innermost loop to a vector routine. If steps is
// set, the routine also runs the loop round that.
func GoRows(name string, in *lower.Instance, axes []int, inputs []Input, steps bool) string {
	g := newGoWriter(name, in)
	inner, rows, written := axes[len(axes)-1], "0", map[Input]bool{}
	if steps {
		axes = axes[:len(axes)-1]
		rows = fmt.Sprintf("t.Hi[%d]-t.Lo[%[1]d]", axes[len(axes)-1])
	}
	write := func(ready func(*ir.Node) bool) {
		for _, input := range inputs {
			if input.Value != nil {
				g.defineParts(input.Value, ready, map[*ir.Node]bool{})
			}
			if !written[input] && (input.Value == nil || ready(input.Value)) {
				written[input] = true
				g.line("*(*uint64)(unsafe.Add(t.Frame, %d)) = %s", input.Offset, g.word(input))
			}
		}
	}
	g.loops(axes, write, func() {
		if steps {
			g.line("i%d := t.Lo[%[1]d]", axes[len(axes)-1])
			g.line("_ = i%d", axes[len(axes)-1])
			write(func(*ir.Node) bool { return true })
		}
		g.line("if !t.Rows(%s, t.Lo[%d], t.Hi[%[2]d]) {", rows, inner)
		g.line("return")
		g.line("}")
	})
	g.line("}")
	return g.String()
}

// defineParts prints what is ready of the values that a pure one needs.
func (g *goWriter) defineParts(n *ir.Node, ready func(*ir.Node) bool, seen map[*ir.Node]bool) {
	if ready(n) {
		g.define(n)
	} else if !seen[n] {
		seen[n] = true
		for _, a := range n.Args {
			g.defineParts(a, ready, seen)
		}
	}
}

func (g *goWriter) word(input Input) string {
	var terms []string
	if input.Array != nil {
		terms = append(terms, fmt.Sprintf("uint64(uintptr(%s))", g.arrayAddress(input.Array)))
	}
	switch x := input.Value; {
	case x == nil:
	case x.Op == ir.Const && x.Type == ir.Bool:
		terms = append(terms, fmt.Sprintf("%#x", -x.Bits))
	case x.Op == ir.Const:
		terms = append(terms, fmt.Sprintf("%#x", x.Raw()))
	case x.Type == ir.Bool:
		terms = append(terms, fmt.Sprintf("launch.Mask(%s)", g.define(x)))
	case x.Type.IsFloat():
		terms = append(terms, fmt.Sprintf("uint64(%s)", goBits(x.Type, g.define(x))))
	default:
		terms = append(terms, fmt.Sprintf("uint64(%s)", g.define(x)))
	}
	return strings.Join(terms, " + ")
}

// loops prints all the loops but the innermost. Before each, and before the innermost, it
// calls outside to print what no longer changes.
func (g *goWriter) loops(axes []int, outside func(ready func(*ir.Node) bool), innermost func()) {
	for depth, axis := range axes {
		outside(func(n *ir.Node) bool { return n.Needs&ir.Effects == 0 && !slices.ContainsFunc(axes[depth:], n.Varies) })
		if depth < len(axes)-1 {
			g.loop(axis)
		}
	}
	innermost()
	for range len(axes) - 1 {
		g.line("}")
	}
}

func (g *goWriter) loop(axis int) {
	g.line("for i%d, end := t.Lo[%[1]d], t.Hi[%[1]d]; i%[1]d < end; i%[1]d++ {", axis)
}

// define prints a pure value and those that it needs, unless they have been, and returns its name.
func (g *goWriter) define(n *ir.Node) string {
	if !g.done[n] {
		g.done[n] = true
		for _, a := range n.Args {
			g.define(a)
		}
		g.pure(n)
	}
	return g.value(n)
}

func (g *goWriter) arrayAddress(m *ir.Memory) string {
	return fmt.Sprintf("*(*unsafe.Pointer)(unsafe.Add(t.Args, %d))", g.in.Arrays[m.ID].Offset)
}
