package gen

import (
	"cmp"
	"fmt"
	"go/token"
	"go/types"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/mpipe-go/mpipe/internal/gen/lower"
)

// writeWrappers returns the file of typed functions that launch the kernels.
func writeWrappers(p *lower.Program, kernels []*lower.Kernel, out files) ([]byte, error) {
	w := &wrappers{pkg: p.Package.Types, imports: map[string]string{}}
	if err := w.sources(p, out); err != nil {
		return nil, err
	}
	for _, k := range kernels {
		if w.kernel(k); w.clash != "" {
			return nil, fmt.Errorf("%v: the kernel's function would be %s, but that name is taken: rename one of them", p.Position(k.Func.Pos()), w.clash)
		}
	}
	var standard, others string
	for _, importPath := range slices.Sorted(maps.Keys(w.imports)) {
		line := fmt.Sprintf("%q\n", importPath)
		if name := w.imports[importPath]; name != path.Base(importPath) {
			line = name + " " + line
		}
		if importPath == "embed" || importPath == "reflect" {
			standard += line
		} else {
			others += line
		}
	}
	return fmt.Appendf(nil, "package %s\n\nimport (\n%s\n%s)\n\n%s", w.pkg.Name(), standard, others, w.String()), nil
}

type wrappers struct {
	strings.Builder
	pkg *types.Package
	// imports maps paths to names.
	imports map[string]string
	// declared has the functions so far, and clash one whose name was taken.
	declared []string
	clash    string
}

// unique returns a name like the given one that is not taken, nor the package's or an import's.
func (w *wrappers) unique(name string, taken ...string) string {
	for token.IsKeyword(name) || types.Universe.Lookup(name) != nil || w.pkg.Scope().Lookup(name) != nil || slices.Contains(taken, name) || slices.Contains(slices.Collect(maps.Values(w.imports)), name) {
		name += "_"
	}
	return name
}

func (w *wrappers) use(importPath string) string { return w.useAs(importPath, path.Base(importPath)) }
func (w *wrappers) own(dir string) string        { return w.use(lower.Module + "/" + dir) }

func (w *wrappers) useAs(importPath, name string) string {
	if w.imports[importPath] == "" {
		w.imports[importPath] = w.unique(name)
	}
	return w.imports[importPath]
}

func (w *wrappers) typeName(t types.Type) string {
	return types.TypeString(t, func(p *types.Package) string {
		if p == w.pkg {
			return ""
		}
		return w.useAs(p.Path(), p.Name())
	})
}

func (w *wrappers) printf(format string, args ...any) { fmt.Fprintf(&w.Builder, format, args...) }

// A wrapper has the pieces of one kernel's functions.
type wrapper struct {
	*wrappers
	k *lower.Kernel
	// taken has the names in scope.
	taken []string
	// typeParams and typeArgs have the kernel's, each followed by a comma.
	typeParams, typeArgs string
	launch, device, stem string
}

func (f *wrapper) local(name string) string {
	f.taken = append(f.taken, f.unique(name, f.taken...))
	return f.taken[len(f.taken)-1]
}

func (f *wrapper) generic(name, list string) string {
	if list == "" {
		return name
	}
	return name + "[" + list + "]"
}

func (w *wrappers) kernel(k *lower.Kernel) {
	f := &wrapper{wrappers: w, k: k, launch: w.own("kernel/launch"), device: w.own("device"), stem: "kernel_" + k.Func.Name()}
	for p := range k.Func.Signature().TypeParams().TypeParams() {
		f.taken = append(f.taken, p.Obj().Name())
		f.typeParams += p.Obj().Name() + " " + w.typeName(p.Constraint()) + ", "
		f.typeArgs += p.Obj().Name() + ", "
	}
	f.types()
	f.functions()
}

func (f *wrapper) results() []*types.Var {
	return slices.Collect(f.k.Func.Signature().Results().Variables())
}

// types declares the structs that package lower has laid out, and calls the kernel with them.
func (f *wrapper) types() {
	k := f.k
	args, results := f.generic(f.stem+"_args", f.typeArgs), f.generic(f.stem+"_results", f.typeArgs)
	a, t, r := f.local("a"), f.local("t"), f.local("r")
	f.taken = f.taken[:len(f.taken)-3]
	var values, fields []string
	for axis := range k.Rank {
		values = append(values, fmt.Sprintf("%s.Index[%d]", t, axis))
	}
	if k.Rank == 0 {
		values = append(values, t+".Team")
	}
	f.printf("\ntype %s struct {\n", f.generic(f.stem+"_args", f.typeParams))
	for i, p := range k.Params {
		f.printf("p%d %s\n", i, f.typeName(p.Type()))
		values = append(values, fmt.Sprintf("%s.p%d", a, i))
	}
	f.printf("}\n")
	call := func(values []string) string {
		return f.generic(k.Func.Name(), f.typeArgs) + "(" + strings.Join(values, ", ") + ")"
	}
	body := call(values)
	switch last := len(values) - 1; {
	case k.Scan:
		body = fmt.Sprintf("%s.Set(%s, %s)", values[last], values[0], call(values[:last]))
	case k.Ops != nil:
		f.printf("\ntype %s struct {\n", f.generic(f.stem+"_results", f.typeParams))
		for i, result := range f.results() {
			f.printf("r%d %s\n", i, f.typeName(result.Type()))
			fields = append(fields, fmt.Sprintf("%s.r%d", r, i))
		}
		f.printf("set bool\n}\n")
		body = fmt.Sprintf("%s := (*%s)(%s.Operands[1])\n%s = %s\n%[1]s.set = true", r, results, t, strings.Join(fields, ", "), body)
	}
	for _, op := range k.Ops {
		if token.IsIdentifier(op) && !lower.IsBuiltinOp(op) {
			f.printf("\nvar _ = %s // A directive uses it, which linters do not see.\n", op)
		}
	}
	f.printf("\nfunc (%s *%s) Call(%s *%s.Tile) {\n%s\n}\n", a, args, t, f.launch, body)
}

func (f *wrapper) functions() {
	k, kernel := f.k, f.own("kernel")
	code := f.use(f.pkg.Path()+"/"+codeDir) + "." + codeName(k)
	var kinds string
	for p := range k.Func.Signature().TypeParams().TypeParams() {
		kinds += fmt.Sprintf(", %s.TypeFor[%s]().Kind()", f.use("reflect"), p.Obj().Name())
	}
	backend, q, l, args := f.local("B"), f.local("q"), f.local("l"), f.local("args")
	view := func(element types.Type) string {
		return fmt.Sprintf("%s.View[%s, %s]", f.device, f.typeName(element), backend)
	}
	name := func(v *types.Var, fallback string) string {
		return f.local(cmp.Or(strings.TrimLeft(v.Name(), "_0123456789"), fallback))
	}

	space, spaceType, entry, doc := f.local("box"), kernel+".Box", "Run", "runs %s for each index of the box."
	if k.Rank == 0 {
		space, spaceType, entry, doc = f.local("teams"), kernel+".Teams", "Teams", "runs %s for each member of each team."
	} else if k.Scan {
		doc = "sets each prefixes[i] of the box to the combination of %s's results up to and including i."
	}
	params, setup, argsVar := fmt.Sprintf("%s *%s.Queue[%s], %s %s", q, f.device, backend, space, spaceType), "", "_"
	for i, p := range k.Params {
		param := name(p, "arg")
		if rank, element := lower.ArrayRank(p.Type()); rank >= 0 {
			params += fmt.Sprintf(", %s %s", param, view(element))
			setup += fmt.Sprintf("%s.Bind(%s, &%s)\n", f.launch, l, param)
		} else {
			params += fmt.Sprintf(", %s %s", param, f.typeName(p.Type()))
			setup, argsVar = setup+fmt.Sprintf("%s.p%d = %s\n", args, i, param), args
		}
	}
	begin := func(suffix, doc, moreParams, results string) {
		name := "run" + strings.ToUpper(string([]rune(k.Func.Name())[:1])) + string([]rune(k.Func.Name())[1:]) + suffix
		if token.IsExported(k.Func.Name()) {
			name = "R" + name[1:]
		}
		if f.pkg.Scope().Lookup(name) != nil || slices.Contains(f.declared, name) {
			f.clash = name
		}
		f.declared = append(f.declared, name)
		f.printf("\n// %s "+doc+"\n", name, k.Func.Name())
		f.printf("func %s[%s%s %s.Backend](%s%s) (%serror) {\n", name, f.typeParams, backend, f.device, params, moreParams, results)
		f.printf("%s, %s := %s.Begin[%s](%s, &kernelSources%s)\n%s", l, argsVar, f.launch, f.generic(f.stem+"_args", f.typeArgs), code, kinds, setup)
	}
	if k.Ops == nil || k.Scan {
		begin("", doc, "", "")
		f.printf("return %s.%s(%s, %s, %s)\n}\n", f.launch, entry, l, q, space)
		return
	}

	total, err := f.local("total"), f.local("err")
	var resultTypes, fields, outputs, outputSetup string
	for i, r := range f.results() {
		output := name(r, "result")
		resultTypes, fields = resultTypes+f.typeName(r.Type())+", ", fields+fmt.Sprintf("%s.r%d, ", total, i)
		outputs += fmt.Sprintf(", %s %s", output, view(r.Type()))
		outputSetup += fmt.Sprintf("%s.Output(%s, %q, &%[3]s)\n", f.launch, l, output)
	}
	begin("", "combines the results of %s over the box, and waits for them.", "", resultTypes)
	f.printf("%s, %s := %s.Reduce[%s](%s, %s, %s)\nreturn %s%[2]s\n}\n", total, err, f.launch, f.generic(f.stem+"_results", f.typeArgs), l, q, space, fields)
	begin("Into", "combines the results of %s over the box, into views of one element. It does not wait.", outputs, "")
	f.printf("%sreturn %s.Run(%s, %s, %s)\n}\n", outputSetup, f.launch, l, q, space)
}
