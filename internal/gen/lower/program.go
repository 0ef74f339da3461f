// Package lower is the front end of mpipe-gen. It reads kernels from Go packages, and
// turns them into the form of package ir by inlining everything that they call.
//
// Pointers, arrays and functions are followed at generation. So a variable of such a
// type must always refer to the same thing, though a pointer may move within it.
package lower

import (
	"errors"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"
)

// The packages that the front end knows by name.
const (
	Module        = "github.com/mpipe-go/mpipe"
	kernelPath    = Module + "/kernel"
	intrinsicPath = kernelPath + "/internal/intrinsic"
)

// A Program is a package with kernels, and all that it imports.
type Program struct {
	Package  *packages.Package
	fset     *token.FileSet
	packages map[string]*packages.Package
	// declarations has those of the packages that have been looked into, by the
	// position of each name that they declare.
	declarations map[token.Pos]ast.Decl
	indexed      map[*packages.Package]bool
	// Used has the files whose declarations the kernels depend on, each with its
	// package. It leaves out mpipe's own and the standard library's.
	Used map[*ast.File]*packages.Package
	// UsedWhole has the packages in which any file, even a new one, could change the kernels.
	UsedWhole map[*packages.Package]bool
	usedDecl  map[ast.Decl]bool
}

// Load reads the package in a directory, with some files replaced by an overlay. It
// tolerates type errors outside the kernels, since callers of the functions that are
// about to be generated have them.
func Load(dir string, overlay map[string][]byte) (*Program, error) {
	p := &Program{
		fset: token.NewFileSet(), packages: map[string]*packages.Package{}, declarations: map[token.Pos]ast.Decl{},
		indexed: map[*packages.Package]bool{}, Used: map[*ast.File]*packages.Package{}, usedDecl: map[ast.Decl]bool{},
		UsedWhole: map[*packages.Package]bool{},
	}
	roots, err := packages.Load(&packages.Config{Mode: packages.LoadAllSyntax | packages.NeedModule, Dir: dir, Fset: p.fset, Overlay: overlay}, ".", kernelPath)
	if err != nil {
		return nil, err
	}
	for _, pkg := range roots {
		if pkg.PkgPath != kernelPath || len(roots) == 1 {
			p.Package = pkg
		}
	}
	var errs []error
	for pkg := range packages.Postorder(roots) {
		p.packages[pkg.PkgPath] = pkg
		for _, e := range pkg.Errors {
			if e.Kind == packages.ParseError || len(pkg.Syntax) == 0 {
				errs = append(errs, e)
			}
		}
	}
	return p, errors.Join(errs...)
}

// Position returns the file and line of a position.
func (p *Program) Position(pos token.Pos) token.Position { return p.fset.Position(pos) }

// isLibrary reports whether a package is the standard library's, or the part of mpipe
// that kernels call. Errors name its callers' lines instead of its own.
func isLibrary(pkg *packages.Package) bool {
	return pkg.Module == nil || pkg.PkgPath == kernelPath || pkg.PkgPath == intrinsicPath
}

// declaration returns where a function, method, type or constant of a package is declared.
func (p *Program) declaration(obj types.Object) (*packages.Package, ast.Decl) {
	if obj == nil || obj.Pkg() == nil || p.packages[obj.Pkg().Path()] == nil {
		return nil, nil
	}
	pkg := p.packages[obj.Pkg().Path()]
	if !p.indexed[pkg] {
		p.indexed[pkg] = true
		for _, file := range pkg.Syntax {
			for _, decl := range file.Decls {
				for _, name := range declaredNames(decl) {
					p.declarations[name.Pos()] = decl
				}
			}
		}
	}
	return pkg, p.declarations[obj.Pos()]
}

func declaredNames(decl ast.Decl) (names []*ast.Ident) {
	switch d := decl.(type) {
	case *ast.FuncDecl:
		names = append(names, d.Name)
	case *ast.GenDecl:
		for _, spec := range d.Specs {
			switch s := spec.(type) {
			case *ast.TypeSpec:
				names = append(names, s.Name)
			case *ast.ValueSpec:
				names = append(names, s.Names...)
			}
		}
	}
	return names
}

// use records that the kernels depend on an object's declaration, and on all that it
// names. It refuses a declaration that has a type error. at is where the object is named.
func (p *Program) use(obj types.Object, at token.Pos) {
	pkg, decl := p.declaration(obj)
	if decl == nil || isLibrary(pkg) || p.usedDecl[decl] {
		return
	}
	p.usedDecl[decl] = true
	if strings.HasPrefix(obj.Name(), "_C") && filepath.Ext(p.Position(obj.Pos()).Filename) != ".go" {
		panic(refusal{fmt.Errorf("%v: a kernel cannot use the names of package C", p.Position(at))})
	}
	within := func(n ast.Node, pos token.Pos) bool { return n.Pos() <= pos && pos < n.End() }
	for _, e := range pkg.TypeErrors {
		if within(decl, e.Pos) {
			panic(refusal{fmt.Errorf("%v: %s", p.Position(e.Pos), e.Msg)})
		}
	}
	p.Used[pkg.Syntax[slices.IndexFunc(pkg.Syntax, func(f *ast.File) bool { return within(f, decl.Pos()) })]] = pkg
	p.useAll(pkg, decl)
}

func (p *Program) useAll(pkg *packages.Package, root ast.Node) {
	for n := range ast.Preorder(root) {
		if id, ok := n.(*ast.Ident); ok {
			p.use(pkg.TypesInfo.Uses[id], id.Pos())
		}
	}
}

// A refusal is the panic that abandons a kernel that is not in the language.
type refusal struct{ error }

// catch turns a refusal into an error.
func catch(err *error) {
	switch r := recover().(type) {
	case nil:
	case refusal:
		*err = r.error
	default:
		panic(r)
	}
}
