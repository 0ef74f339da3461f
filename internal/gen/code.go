package gen

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/mpipe-go/mpipe/internal/gen/devicecode"
	"github.com/mpipe-go/mpipe/internal/gen/ir"
	"github.com/mpipe-go/mpipe/internal/gen/lower"
	"github.com/mpipe-go/mpipe/internal/gen/scalar"
)

// codeFiles has the name of every file that writeCode can make.
var codeFiles = []string{"host.go", "device.go", "vector_amd64.go", "vector_amd64.s", "vector_arm64.go", "vector_arm64.s"}

func codeName(k *lower.Kernel) string { return "Kernel_" + k.Func.Name() }

// code is the package of translations, as it is being written.
type code struct {
	Options
	text map[string]*strings.Builder
}

func (c *code) printf(file, format string, args ...any) {
	if c.text[file] == nil {
		c.text[file] = new(strings.Builder)
	}
	fmt.Fprintf(c.text[file], format, args...)
}

// writeCode returns the files of the package of translations.
func writeCode(p *lower.Program, kernels []*lower.Kernel, opts Options) (files, error) {
	c := &code{Options: opts, text: map[string]*strings.Builder{}}
	if c.Report == nil {
		c.Report = io.Discard
	}
	for _, k := range kernels {
		var instances string
		for _, in := range k.Instances {
			t := translation{code: c, k: k, in: in, name: "k_" + k.Func.Name()}
			for _, arg := range in.TypeArgs {
				t.name += "_of_" + arg.String()
			}
			t.title = fmt.Sprintf("%s:%d: %s", filepath.Base(p.Position(k.Func.Pos()).Filename), p.Position(k.Func.Pos()).Line, k.Func.Name())
			if in.TypeArgs != nil {
				t.title += fmt.Sprint(in.TypeArgs)
			}
			text, err := t.write()
			if err != nil {
				return nil, fmt.Errorf("%s: %w", t.title, err)
			}
			instances += text
		}
		c.printf("host.go", "\nvar %s = []*launch.Kernel{\n%s}\n", codeName(k), instances)
	}
	out := files{}
	for name, text := range c.text {
		start := "#include \"textflag.h\"\n"
		if filepath.Ext(name) == ".go" {
			start = "package kernelcode\n" + importsOf(name, text.String())
		}
		out[name] = []byte(start + text.String())
	}
	return out, nil
}

// importsOf returns the imports of a generated file, in which nothing but a package's name
// comes before a dot and a capital.
func importsOf(name, text string) string {
	if name == "device.go" {
		return ""
	}
	var lines string
	for _, path := range []string{"math", "math/bits", "reflect", "sync/atomic", "unsafe", "", lower.Module + "/kernel", lower.Module + "/kernel/launch"} {
		if path == "" {
			lines += "\n"
		} else if regexp.MustCompile(`(?m)^[^"\n]*\b` + filepath.Base(path) + `\.[A-Z]`).MatchString(text) {
			lines += fmt.Sprintf("%q\n", path)
		}
	}
	return "\nimport (\n" + lines + ")\n"
}

// A translation writes one instance of a kernel.
type translation struct {
	*code
	k  *lower.Kernel
	in *lower.Instance
	// name starts the names of its declarations, and title is for people.
	name, title string
}

func (t *translation) pattern() devicecode.Pattern {
	switch {
	case t.k.Rank == 0:
		return devicecode.Teams
	case t.k.Scan:
		return devicecode.Scan
	case t.k.Ops != nil:
		return devicecode.Reduce
	}
	return devicecode.For
}

func (t *translation) rank() int { return cmp.Or(t.k.Rank, ir.MaxRank) }

// function prints a list as a Go function, and returns its name.
func (t *translation) function(suffix string, list []*ir.Node) string {
	t.printf("host.go", "\n%s", scalar.GoFunc(t.name+suffix, t.in, list))
	return t.name + suffix
}

// write prints the instance's functions, and returns its launch.Kernel.
func (t *translation) write() (string, error) {
	in := t.in
	body, guard := ir.HoistChecks(in.Body, t.rank())
	body = ir.CheckLoopEnds(body)
	var b strings.Builder
	fmt.Fprintf(&b, "{\nName: %q, Pattern: %q, Rank: %d, Cost: %d,\n", t.k.Func.Name(), t.pattern(), t.rank(), cost(body))
	list := func(field, element string, n int, item func(i int) string) {
		if n > 0 {
			fmt.Fprintf(&b, "%s: []%s{\n", field, element)
			for i := range n {
				fmt.Fprintf(&b, "%s,\n", item(i))
			}
			b.WriteString("},\n")
		}
	}
	list("Kinds", "reflect.Kind", len(in.TypeArgs), func(i int) string {
		name := in.TypeArgs[i].String()
		return "reflect." + strings.ToUpper(name[:1]) + name[1:]
	})
	list("Arrays", "launch.Array", len(in.Arrays), func(i int) string {
		a := in.Arrays[i]
		return fmt.Sprintf("{Name: %q, Offset: %d, Rank: %d, ElementSize: %d}", a.Name, a.Offset, a.Rank, a.ElementSize)
	})
	list("Sites", "launch.Site", len(in.Sites), func(i int) string {
		return fmt.Sprintf("{Where: %q, Message: %q}", in.Sites[i].Where, in.Sites[i].Message)
	})
	fmt.Fprintf(&b, "Guard: %s,\n", t.function("_guard", guard))
	loops := t.loops(body)
	list("Loops", "launch.Loop", len(loops), func(i int) string { return loops[i] })
	if in.Reduction != nil {
		list("Results", "launch.Field", len(in.Results), func(i int) string {
			return fmt.Sprintf("{Offset: %d, Size: %d}", in.Results[i].Offset, in.Results[i].Size)
		})
		fmt.Fprintf(&b, "Identity: %+q,\nCombine: %s,\n", identity(in.Reduction), t.function("_combine", in.Combine))
	}
	var fold []*ir.Node
	if t.k.Scan {
		// The body has written the same elements, so their indices are in range.
		fold = ir.Rebuild(in.Fold, func(_ *ir.Builder, n ir.Node) (*ir.Node, bool) {
			return nil, n.Op == ir.CheckIndex && n.Args[0].Op == ir.For && n.Args[0].Args[0].Op == ir.Index
		})
		fmt.Fprintf(&b, "Fold: %s,\n", t.function("_fold", fold))
	}

	fields, err := t.forDevices(body, fold)
	return b.String() + fields + "},\n", err
}

func identity(r *lower.Reduction) []byte {
	bytes := make([]byte, r.Size)
	for i, s := range r.Slots {
		copy(bytes[s.Offset:][:s.Type.Size()], binary.LittleEndian.AppendUint64(nil, r.Identity[i].Raw()))
	}
	return bytes
}

// cost guesses the operations that one index takes, if each inner loop runs four times.
func cost(list []*ir.Node) int {
	total := 1
	for _, n := range list {
		switch {
		case n.Op == ir.Loop || n.Op == ir.For:
			total += 4 * cost(n.Body)
		case n.Op == ir.If || n.Op == ir.Block:
			total += cost(n.Body) + cost(n.Else)
		case slices.Contains([]ir.Op{ir.Call, ir.AtomicAdd, ir.CompareAndSwap}, n.Op):
			total += 20
		case n.Memory != nil || n.Type.IsFloat() && n.Needs != 0:
			total += 2
		}
	}
	return min(total, 1<<20)
}
