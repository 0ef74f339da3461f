package bridge_test

import (
	"fmt"
	"go/ast"
	"go/doc"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

var ownUse = regexp.MustCompile(`(?i)\bfor\s+mpipe's\s+own\s+(packages|use)`)

// leaks returns the internal names that go doc shows for the public packages
// in a tree, and those packages.
func leaks(t *testing.T, tree fs.FS) (found, packages []string) {
	t.Helper()
	fset, files := token.NewFileSet(), map[string][]*ast.File{}
	err := fs.WalkDir(tree, ".", func(name string, d fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case d.IsDir() && (d.Name() == "internal" || d.Name() == "testdata" || name != "." && d.Name()[0] == '.'):
			return fs.SkipDir
		case path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		text, err := fs.ReadFile(tree, name)
		if err != nil {
			return err
		}
		f, err := parser.ParseFile(fset, name, text, parser.ParseComments)
		if err == nil && f.Name.Name != "main" {
			files[path.Dir(name)] = append(files[path.Dir(name)], f)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	for dir := range files {
		c := checker{fset: fset, internal: internalImports(fset, files[dir])}
		p, err := doc.NewFromFiles(fset, files[dir], dir)
		if err != nil {
			t.Fatal(err)
		}
		c.members(p.Funcs, slices.Concat(p.Consts, p.Vars))
		for _, typ := range p.Types {
			c.check(typ.Name, typ.Doc, typ.Decl)
			c.members(slices.Concat(typ.Funcs, typ.Methods), slices.Concat(typ.Consts, typ.Vars))
		}
		found, packages = append(found, c.found...), append(packages, dir)
	}
	return found, packages
}

// A qualifier is the name of an imported package within one file.
type qualifier struct{ file, name string }

func internalImports(fset *token.FileSet, files []*ast.File) map[qualifier]bool {
	set := map[qualifier]bool{}
	for _, f := range files {
		for _, spec := range f.Imports {
			imported := strings.Trim(spec.Path.Value, `"`)
			name := path.Base(imported)
			if spec.Name != nil {
				name = spec.Name.Name
			}
			set[qualifier{fset.File(f.Pos()).Name(), name}] = slices.Contains(strings.Split(imported, "/"), "internal")
		}
	}
	return set
}

type checker struct {
	fset     *token.FileSet
	internal map[qualifier]bool
	found    []string
}

func (c *checker) members(funcs []*doc.Func, values []*doc.Value) {
	for _, f := range funcs {
		c.check(f.Name, f.Doc, f.Decl.Type)
	}
	for _, v := range values {
		c.check(v.Names[0], v.Doc, v.Decl)
	}
}

// check examines a declaration from which package doc has removed what is unexported.
func (c *checker) check(name, comment string, decl ast.Node) {
	file := c.fset.File(decl.Pos()).Name()
	if ownUse.MatchString(comment) {
		c.found = append(c.found, fmt.Sprintf("%s: %s is not meant for users", file, name))
	}
	ast.Inspect(decl, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.ValueSpec:
			// A constant or a sentinel error may take its value from an internal one.
			constant := decl.(*ast.GenDecl).Tok == token.CONST
			return n.Type != nil || !constant && !strings.HasPrefix(n.Names[0].Name, "Err")
		case *ast.SelectorExpr:
			if x, ok := n.X.(*ast.Ident); ok && c.internal[qualifier{file, x.Name}] {
				c.found = append(c.found, fmt.Sprintf("%s: %s names %s.%s", file, name, x.Name, n.Sel.Name))
			}
		}
		return true
	})
}

func TestPublicAPINamesNothingInternal(t *testing.T) {
	found, packages := leaks(t, os.DirFS("../.."))
	for _, leak := range found {
		t.Error(leak)
	}
	if !slices.Contains(packages, "comm") || !slices.Contains(packages, "dist/algo") {
		t.Errorf("only these packages were checked: %v", packages)
	}
}

func TestEveryKindOfLeakIsFound(t *testing.T) {
	for source, want := range map[string]int{
		"type A = x.T":                                       1,
		"type A x.T":                                         1,
		"type A func(*x.T)":                                  1,
		"type A struct{ F []x.T }":                           1,
		"type A struct{ x.T }":                               1,
		"type A interface{ M() x.T }":                        1,
		"func F[T x.C]() {}":                                 1,
		"const N x.T = 1":                                    1,
		"var V = x.New()":                                    1,
		"var ErrA x.T":                                       1,
		"type A int; func (A) M(x.T) {}":                     1,
		"// F is for mpipe's own use.\nfunc F() {}":          1,
		"type A struct{ a }; type a int; func (a) M(x.T) {}": 1,
		"type A struct{ f x.T }; func F() { x.F() }; func g(x.T) {}": 0,
		"var ErrA = x.ErrA": 0,
	} {
		tree := fstest.MapFS{"p/p.go": {Data: []byte("package p\nimport x \"m/internal/y\"\n" + source)}}
		if found, _ := leaks(t, tree); len(found) != want {
			t.Errorf("%s: found %q", source, found)
		}
	}
}
