package gen_test

import (
	"cmp"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/mpipe-go/mpipe/internal/gen"
)

var (
	seed    = flag.Uint64("seed", 1, "the seed of the random kernels")
	kernels = flag.Int("kernels", 20, "how many random kernels to make")
	keep    = flag.String("keep", "", "make their module in this `directory`, where go test -c can build it for another machine")
	emulate = flag.String("arm64", "", "run them on arm64 instead, under this `command`")
)

// TestRandomKernels writes kernels, and has testdata/random compare each backend and
// instruction set with the function as it is written.
func TestRandomKernels(t *testing.T) {
	dir := *keep
	if dir == "" {
		dir = t.TempDir()
	}
	m := newModule(t, dir)
	check(t, os.CopyFS(dir, os.DirFS("testdata/random")))
	source, list := "package random\n\nimport (\n\"math\"\n\n\"github.com/mpipe-go/mpipe/device\"\n\"github.com/mpipe-go/mpipe/kernel\"\n)\n\nvar _ = math.Abs\n", ""
	for i := range *kernels {
		w := writer{Rand: rand.New(rand.NewPCG(*seed, uint64(i))), flavour: []flavour{narrowLanes, wideLanes, wideLanes, everything}[i%4]}
		source += w.kernel(i)
		list += fmt.Sprintf("runK%d[B],\n", i)
	}
	m.write("kernels.go", source+"\nfunc all[B device.Backend]() []run[B] {\nreturn []run[B]{\n"+list+"}\n}\n")

	var report strings.Builder
	check(t, gen.Generate(dir, gen.Options{Report: &report}))
	if vectorized := strings.Count(report.String(), "row-major: avx512, avx2, neon"); vectorized < *kernels/2 {
		t.Errorf("only %d kernels are on vector instructions:\n%s", vectorized, &report)
	}
	command := []string{"test", "-vet=off", "."}
	if *emulate != "" {
		command = []string{"GOARCH=arm64", "CGO_ENABLED=0", "test", "-vet=off", "-exec", *emulate, "-run", "/host", "."}
	}
	if out, err := m.goCommand(command...); err != nil {
		t.Fatalf("%v; add -keep DIR to see the kernels\n%s", err, out)
	}
}

// A flavour is a part of the language.
type flavour int

const (
	narrowLanes flavour = iota // what runs on vectors with lanes of 32 bits
	wideLanes                  // what runs on any vectors
	everything
)

// A writer writes one random kernel. It never makes a result depend on what Go leaves to
// the implementation: fused products, the bits of a NaN, or a conversion that overflows.
type writer struct {
	*rand.Rand
	flavour flavour
	// variables has the names in scope, by type, and counters the indices of loops.
	variables map[string][]string
	counters  []string
	names     int
}

func (w *writer) pick(choices ...string) string { return choices[w.IntN(len(choices))] }

func (w *writer) numberType() string {
	all := []string{"float32", "int32", "uint32"}
	if w.flavour > narrowLanes {
		all = append(all, "float64", "float64", "int", "int", "uint64")
	}
	if w.flavour == everything {
		all = append(all, "int8", "uint8", "int16", "uint16")
	}
	return w.pick(all...)
}

func isFloat(t string) bool { return strings.HasPrefix(t, "float") }

func (w *writer) convert(to, from, x string) string {
	switch {
	case isFloat(from) && !isFloat(to):
		return fmt.Sprintf("%s(toInt32(%s))", to, x)
	case from == "uint64" && isFloat(to) && w.flavour != everything:
		x = "int(" + x + ")"
	}
	return to + "(" + x + ")"
}

// load reads one of the inputs, which have a border of two round the box.
func (w *writer) load(t string) string {
	arrays := [][2]string{{"f32", "float32"}, {"i32", "int32"}, {"f64", "float64"}, {"i64", "int"}}
	near := func(index string) string { return index + w.pick("", "", "+1", "-1", "-2") }
	indices := []string{near("i") + ", " + near("j"), near("i") + ", " + near("j"), "1, 2"}
	if w.flavour == narrowLanes {
		arrays = arrays[:2]
	} else {
		indices = append(indices, "int(i32.At(i, j)&3), i64.At(i, j)&3", "j&3, i%4", "i, 3")
	}
	for _, counter := range w.counters {
		indices = append(indices, "i+"+counter+"-1, j", "i, j-1+"+counter, counter+", 0")
	}
	array := arrays[w.IntN(len(arrays))]
	return w.convert(t, array[1], array[0]+".At("+w.pick(indices...)+")")
}

func (w *writer) number(t string, depth int) string {
	if depth == 0 || w.IntN(8) == 0 {
		choices := slices.Concat(w.variables[t], w.variables[t], []string{w.load(t), w.load(t), t + "(p.small)", w.convert(t, "float32", "p.reals[1]")})
		if w.flavour != narrowLanes {
			choices = append(choices, t+"("+w.pick(append([]string{"i", "j"}, w.counters...)...)+")")
		}
		return w.pick(choices...)
	}
	x, y := w.number(t, depth-1), w.number(t, depth-1)
	switch choice := w.IntN(12); {
	case choice < 3:
		return fmt.Sprintf("%s(%s %s %s)", t, x, w.pick("+", "-", "*"), w.pick(y, y, "3", "8", "1"))
	case choice == 3:
		return fmt.Sprintf("%s(%s, %s)", w.pick("min", "max"), x, y)
	case choice == 4:
		return fmt.Sprintf("choose(%s, %s, -%s)", w.condition(depth-1), x, "("+y+")")
	case choice < 7:
		from := w.numberType()
		return w.convert(t, from, w.number(from, depth-1))
	case isFloat(t):
		return w.float(t, x, y)
	case choice == 7:
		return fmt.Sprintf("(%s %s %s)", x, w.pick("&", "|", "^", "&^"), w.pick(y, "^"+y, "5"))
	case choice == 8:
		return fmt.Sprintf("(%s %s %s)", x, w.pick("<<", ">>"), w.pick("(uint32("+y+") % 128)", "("+y+" & 15)", "3", "31"))
	case w.flavour == everything:
		return fmt.Sprintf("(%s %s %s)", x, w.pick("/", "%"), w.pick("("+y+" | 1)", "7"))
	}
	return fmt.Sprintf("(%s %s %s)", x, w.pick("/", "%"), w.pick("2", "16"))
}

func (w *writer) float(t, x, y string) string {
	choices := []string{x + " / " + y, x + " / 4", x + " / 3", "math." + w.pick("Sqrt", "Abs", "Floor", "Ceil", "Trunc", "RoundToEven") + "(float64(" + x + "))"}
	if w.flavour != narrowLanes {
		choices = append(choices, fmt.Sprintf("math.FMA(float64(%s), float64(%s), 0.25)", x, y), fmt.Sprintf("math.Copysign(float64(%s), float64(toInt32(%s)))", x, y))
	}
	// Go's compiler fuses the products within a complex one on most other processors.
	if w.flavour == everything && runtime.GOARCH == "amd64" && *emulate == "" {
		choices = append(choices, fmt.Sprintf("%s(complex(%s, %s) %s complex(%[3]s, 2))", w.pick("real", "imag"), x, y, w.pick("*", "/", "-")))
	}
	return t + "(" + w.pick(choices...) + ")"
}

func (w *writer) condition(depth int) string {
	t := w.numberType()
	switch choice := w.IntN(8); {
	case choice == 0:
		return w.pick("p.yes", "!p.yes", "flag")
	case choice < 3 && depth > 0:
		return fmt.Sprintf("(%s %s !(%s))", w.condition(depth-1), w.pick("&&", "||", "!=", "=="), w.condition(depth-1))
	case choice == 3 && len(w.counters) > 0:
		return "(" + w.pick(w.counters...) + w.pick(" == 1)", " < 2)", " >= p.trips-1)")
	}
	return fmt.Sprintf("(%s %s %s)", w.number(t, depth), w.pick("<", "<=", ">", ">=", "==", "!="), w.pick(w.number(t, depth), "2"))
}

func (w *writer) name(stem string) string {
	w.names++
	return fmt.Sprint(stem, w.names)
}

func (w *writer) block(depth int) string {
	text := "{\n"
	for range 1 + w.IntN(3) {
		text += w.statement(depth) + "\n"
	}
	return text + "}"
}

func (w *writer) statement(depth int) string {
	t := w.numberType()
	v := w.pick(w.variables[t]...)
	switch choice := w.IntN(14); {
	case choice == 0:
		return "flag = " + w.condition(1)
	case choice == 1:
		return fmt.Sprintf("out.Set(i, j, %s)", w.number("float32", 2))
	case choice == 2 && w.flavour == everything:
		return fmt.Sprintf("pair.parts[%s%%3] += %s", w.number("uint8", 1), w.number("int32", 1))
	case choice == 2:
		return fmt.Sprintf("pair.mix(%s, %s)", w.number("int32", 1), w.number("float32", 1))
	case choice == 3 && len(w.counters) > 0 && w.flavour == everything:
		return fmt.Sprintf("if %s {\n%s\n}", w.condition(1), w.pick("break", "continue", "return 1, 2"))
	case choice < 8 || depth == 0:
		if isFloat(t) {
			return fmt.Sprintf("%s = %s", v, w.pick(w.number(t, 3), v+" + "+w.number(t, 2)))
		}
		return fmt.Sprintf("%s %s %s", v, w.pick("=", "+=", "^="), w.number(t, 2))
	case choice < 11:
		return "if " + w.condition(1) + " " + w.block(depth-1) + w.pick("", " else "+w.block(depth-1))
	case choice == 11:
		return fmt.Sprintf("switch %s & 3 {\ncase 0, 2:\n%s\n%s\ndefault:\n%s\ncase 1:\n%s\n}", w.number("int32", 1), w.block(depth-1), w.pick("", "fallthrough"), w.block(depth-1), w.block(0))
	}
	counter, limits := w.name("c"), []string{"2", "p.trips", "p.trips", "int(i32.At(0, 1) & 3)"}
	if w.flavour == everything {
		limits = append(limits, "(i+j)%4")
	}
	w.counters = append(w.counters, counter)
	body := w.block(depth - 1)
	w.counters = w.counters[:len(w.counters)-1]
	return fmt.Sprintf(w.pick("for %s := range %s {\n_ = %[1]s\n%[3]s\n}", "for %s, end := 0, %s; %[1]s < end; %[1]s++ %[3]s"), counter, w.pick(limits...), body)
}

// kernel returns a reduction whose results do not depend on the order, and which mixes all
// its variables into its outputs.
func (w *writer) kernel(number int) string {
	text := fmt.Sprintf("\n//mpipe:kernel\n//mpipe:reduce sum max\nfunc k%d(i, j int, p params, f32 kernel.Array2[float32], i32 kernel.Array2[int32], "+
		"f64 kernel.Array2[float64], i64 kernel.Array2[int], out kernel.Array2[float32], mixed kernel.Array2[int32]) (int32, float32) {\n", number)
	text += "flag, pair := f32.At(i, j) > 0, pair{weight: 1}\n"
	w.variables = map[string][]string{}
	var ending string
	for range 200 {
		if t := w.numberType(); len(w.variables[t]) < 1+number%3 {
			v := w.name("v")
			text += fmt.Sprintf("%s := %s\n", v, w.load(t))
			hash := map[string]string{"float32": "hash32", "float64": "hash64", "int": "fold", "uint64": "fold"}[t]
			ending += fmt.Sprintf("hash = hash*31 + %s(%s)\n", cmp.Or(hash, "int32"), v)
			w.variables[t] = append(w.variables[t], v)
		}
	}
	for range 5 {
		text += w.statement(2) + "\n"
	}
	return text + "hash := choose(flag, pair.parts[0], pair.parts[1]+pair.parts[2]+1)\n" + ending + "mixed.Set(i, j, hash)\nreturn hash, float32(toInt32(pair.weight))\n}\n"
}
