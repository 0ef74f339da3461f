package lower

import (
	"errors"
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"github.com/mpipe-go/mpipe/internal/gen/ir"
)

// maxInstances limits the combinations of types that a generic kernel is generated for.
const maxInstances = 64

// A Kernel is a function that is marked //mpipe:kernel.
type Kernel struct {
	Func *types.Func
	// Rank is the number of indices, and zero if the first parameter is a kernel.Team.
	Rank int
	// Params has the parameters after the indices or the team. A scan's last is its output.
	Params []*types.Var
	// Ops has the operation for each result of a reduction or a scan.
	Ops  []string
	Scan bool
	// Instances has one element, unless the kernel is generic.
	Instances []*Instance

	decl *ast.FuncDecl
}

// ArrayRank returns the rank and the element type of one of package kernel's arrays,
// and −1 for any other type.
func ArrayRank(t types.Type) (rank int, element types.Type) {
	if name, ok := strings.CutPrefix(kernelType(t), "Array"); ok {
		return int(name[0] - '0'), types.Unalias(t).(*types.Named).TypeArgs().At(0)
	}
	return -1, nil
}

// kernelType returns the name of a type of package kernel, and otherwise "".
func kernelType(t types.Type) string {
	if named, ok := types.Unalias(t).(*types.Named); ok && named.Obj().Pkg() != nil && named.Obj().Pkg().Path() == kernelPath {
		return named.Obj().Name()
	}
	return ""
}

// Kernels lowers the package's kernels, or gives a reason for each that it refuses.
func (p *Program) Kernels() (kernels []*Kernel, err error) {
	for _, file := range p.Package.Syntax {
		for _, decl := range file.Decls {
			if fn, ok := decl.(*ast.FuncDecl); ok && len(directives(fn)) > 0 {
				k, refused := p.kernel(fn)
				kernels, err = append(kernels, k), errors.Join(err, refused)
			}
		}
	}
	return kernels, err
}

func directives(fn *ast.FuncDecl) (all []ast.Directive) {
	if fn.Doc == nil {
		return nil
	}
	for _, c := range fn.Doc.List {
		// gofmt puts a space into what it does not take for a directive.
		if d, ok := ast.ParseDirective(c.Pos(), strings.Replace(c.Text, "// mpipe:kernel", "//mpipe:kernel", 1)); ok && d.Tool == "mpipe" {
			all = append(all, d)
		}
	}
	return all
}

// outermost returns a frame that stands at the kernel's declaration, and calls it.
func (p *Program) outermost(k *Kernel, args typeArgs) *frame {
	l := &lowering{Program: p, b: ir.NewBuilder(), refs: map[ir.Place]referent{}, functions: map[*types.Func]*function{}}
	return &frame{lowering: l, pkg: p.Package, typeArgs: args, pos: k.decl.Name.Pos(), early: map[ast.Expr][]value{}}
}

func (p *Program) kernel(decl *ast.FuncDecl) (k *Kernel, err error) {
	defer catch(&err)
	k = &Kernel{Func: p.Package.TypesInfo.Defs[decl.Name].(*types.Func), decl: decl}
	p.use(k.Func, decl.Pos())
	f := p.outermost(k, nil)
	f.readDirectives(k)
	f.readSignature(k)
	for _, args := range f.typeCombinations(k) {
		k.Instances = append(k.Instances, p.outermost(k, bind(k.Func.Signature().TypeParams(), args)).instance(k, args))
	}
	return k, nil
}

func (f *frame) readDirectives(k *Kernel) {
	for _, d := range directives(k.decl) {
		switch {
		case d.Name == "kernel" && d.Args == "":
		case (d.Name == "reduce" || d.Name == "scan") && k.Ops == nil && d.Args != "":
			k.Ops, k.Scan = strings.Fields(d.Args), d.Name == "scan"
		default:
			f.refuse("//mpipe:%s %s: a kernel is marked //mpipe:kernel, and may have one //mpipe:reduce or //mpipe:scan with its operations", d.Name, d.Args)
		}
	}
}

func (f *frame) readSignature(k *Kernel) {
	signature := k.Func.Signature()
	params, results := slices.Collect(signature.Params().Variables()), signature.Results()
	for k.Rank < len(params) && types.Identical(params[k.Rank].Type(), types.Typ[types.Int]) {
		k.Rank++
	}
	isTeam := len(params) > 0 && kernelType(params[0].Type()) == "Team"
	switch {
	case signature.Recv() != nil || signature.Variadic():
		f.refuse("a kernel cannot be a method, nor variadic")
	case k.Rank == 0 && !isTeam || k.Rank > ir.MaxRank:
		f.refuse("a kernel's parameters begin with a kernel.Team, or with 1 to %d indices of type int: put other ints after an array", ir.MaxRank)
	case isTeam && results.Len() > 0:
		f.refuse("a team's kernel has no results: write them to an array")
	case results.Len() != len(k.Ops):
		f.refuse("the kernel has %d results and %d operations: name one for each, as in //mpipe:reduce sum", results.Len(), len(k.Ops))
	case k.Scan && (k.Rank != 1 || results.Len() != 1):
		f.refuse("a scan has one index and one result")
	}
	k.Params = params[max(k.Rank, 1):]
	if k.Scan {
		array1 := f.packages[kernelPath].Types.Scope().Lookup("Array1").Type()
		out, _ := types.Instantiate(nil, array1, []types.Type{results.At(0).Type()}, false) // only validation can fail
		k.Params = append(k.Params, types.NewParam(0, nil, "prefixes", out))
	}
}

// typeCombinations returns each way to give the kernel's type parameters predeclared
// types. Any other type that they allow shares the code of its underlying type.
func (f *frame) typeCombinations(k *Kernel) [][]types.Type {
	combinations := [][]types.Type{nil}
	for param := range k.Func.Signature().TypeParams().TypeParams() {
		var longer [][]types.Type
		for _, start := range combinations {
			for kind := types.Bool; kind <= types.Complex128; kind++ {
				if types.Satisfies(types.Typ[kind], param.Constraint().Underlying().(*types.Interface)) {
					longer = append(longer, append(slices.Clip(start), types.Typ[kind]))
				}
			}
		}
		if combinations = longer; len(longer) == 0 || len(longer) > maxInstances {
			f.refuse("the type parameters allow %d combinations of number types, and a generic kernel needs 1 to %d: change the constraint of %s, "+
				"or call this function from a kernel that is not generic", len(longer), maxInstances, param)
		}
	}
	return combinations
}
