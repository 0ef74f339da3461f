package gen

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mpipe-go/mpipe/internal/gen/ir"
	"github.com/mpipe-go/mpipe/internal/gen/lower"
	"github.com/mpipe-go/mpipe/internal/gen/scalar"
	"github.com/mpipe-go/mpipe/internal/gen/vector"
)

// loops prints the host's code for each layout, and returns the launch.Loops.
func (t *translation) loops(body []*ir.Node) (loops []string) {
	layouts := []string{"RowMajor", "ColumnMajor", "AnyStrides"}
	if t.k.Rank <= 1 && !slices.ContainsFunc(t.in.Arrays, func(a lower.Array) bool { return a.Rank > 1 }) {
		layouts = slices.Delete(layouts, 1, 2)
	}
	for _, layout := range layouts {
		axes, name := []int{0, 1, 2, 3}[:t.rank()], t.name+"_"+layout
		reversed := layout == "ColumnMajor" || t.k.Rank == 0
		if reversed {
			slices.Reverse(axes)
		}
		special := t.specialize(body, layout)
		t.printf("host.go", "\n%s", scalar.GoLoop(name, t.in, axes, ir.SplitAddresses(ir.UnsignedIndices(special), axes[len(axes)-1])))
		loop := fmt.Sprintf("{Layout: launch.%s, Reversed: %v, Scalar: %s", layout, reversed, name)
		if layout != "AnyStrides" {
			err := errors.New("it is a team's kernel")
			if t.k.Rank > 0 {
				err = t.vectorize(name, layout, axes, special)
			}
			if err == nil {
				loop += ", Vector: &" + name + "_vector"
			} else {
				t.report(layout, "Go: %v", err)
			}
		}
		loops = append(loops, loop+"}")
	}
	return loops
}

func (t *translation) report(layout, format string, args ...any) {
	words := map[string]string{"RowMajor": "row-major", "ColumnMajor": "column-major"}[layout]
	_, _ = fmt.Fprintf(t.Report, "%s, %s: %s\n", t.title, words, fmt.Sprintf(format, args...)) // a report is no reason to fail
}

// specialize sets the strides that a layout knows to be one, and a team's size too.
func (t *translation) specialize(body []*ir.Node, layout string) []*ir.Node {
	var ones []int
	for _, a := range t.in.Arrays {
		if a.Rank > 0 && layout != "AnyStrides" {
			ones = append(ones, a.Stride(map[string]int{"RowMajor": a.Rank - 1}[layout]))
		}
	}
	return ir.Optimize(ir.Rebuild(body, func(b *ir.Builder, n ir.Node) (*ir.Node, bool) {
		switch isTeam := t.k.Rank == 0 && n.Op == ir.Index; {
		case n.Op == ir.Param && slices.Contains(ones, n.Offset), isTeam && n.Offset == 2:
			return b.Int(1), true
		case isTeam && n.Offset == 1:
			return b.Int(0), true
		}
		return nil, n.Op == ir.Barrier
	}))
}

// vectorize prints a loop's launch.Vector and its routines, or says why there are none.
func (t *translation) vectorize(name, layout string, axes []int, body []*ir.Node) error {
	var totals []lower.Slot
	if t.in.Reduction != nil && !t.k.Scan {
		totals = t.in.Slots
	}
	plan, err := vector.New(body, axes, totals)
	if err != nil {
		return err
	}
	var made []string
	for _, set := range vector.Sets {
		routine := name + "_" + set.Name
		text, lacks := plan.Routine(routine, set)
		if lacks != nil {
			err = lacks
			continue
		}
		made = append(made, set.Name)
		t.printf("vector_"+set.Arch+".s", "\n%s", text)
		t.printf("vector_"+set.Arch+".go", "\n//go:noescape\nfunc %s(frame unsafe.Pointer)\n\nfunc init() { %s_vector.Routines[%q] = %[1]s }\n", routine, name, set.Name)
	}
	if made == nil {
		return err
	}
	t.report(layout, "%s", strings.Join(made, ", "))

	var fields string
	for _, s := range totals {
		fields += fmt.Sprintf("{Offset: %d, Size: %d, IsBool: %v},\n", s.Offset, s.Type.Size(), s.Type == ir.Bool)
	}
	t.printf("host.go", "\n%s\nvar %s_vector = launch.Vector{\nRows: %[2]s_rows, Lane: %d, FrameSize: %d, Streamed: %d,\nRoutines: map[string]func(unsafe.Pointer){},\nTotals: []launch.Field{\n%s},\n}\n",
		scalar.GoRows(name+"_rows", t.in, axes, plan.Inputs, plan.Steps), name, plan.Lane, plan.FrameSize, plan.Streamed, fields)
	return nil
}
