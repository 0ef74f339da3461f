package gen

import (
	"cmp"
	"errors"
	"fmt"
	"go/ast"
	"go/build"
	"go/build/constraint"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"

	"github.com/mpipe-go/mpipe/internal/gen/hostcode"
	"github.com/mpipe-go/mpipe/internal/gen/lower"
)

// sources writes the declarations by which a program notices that its generated code is
// out of date. A package can embed only its own files, so each other package that can be
// edited gets a file in out that does.
func (w *wrappers) sources(p *lower.Program, out files) error {
	hashes, own, modules := map[string]bool{}, map[string]bool{}, map[string]bool{}
	add := func(pkg *packages.Package, path string) error {
		if version := cmp.Or(pkg.Module.Replace, pkg.Module).Version; version != "" {
			modules[fmt.Sprintf("%q: %q,\n", pkg.Module.Path, version)] = true
			return nil
		}
		text, err := os.ReadFile(path)
		hashes[fmt.Sprintf("{Package: %q, Name: %q, Hash: %#x},\n", pkg.PkgPath, filepath.Base(path), hostcode.Hash(text))] = true
		if pkg == p.Package {
			own[fmt.Sprintf(" %q", filepath.Base(path))] = true
		} else {
			out[filepath.Join(pkg.Dir, hostcode.SourcesFile)] = fmt.Appendf(nil, registration, pkg.Name, lower.Module, pkg.PkgPath, builtinChecks(pkg))
		}
		return err
	}
	var err error
	for file, pkg := range p.Used {
		path := p.Position(file.Package).Filename
		if isConstrained(file, path) {
			return fmt.Errorf("%s: a kernel uses this file, so every platform must build it: move what the kernel needs to a file with no build constraint", path)
		}
		err = errors.Join(err, add(pkg, path))
	}
	whole := map[string]bool{}
	for pkg := range p.UsedWhole {
		whole[fmt.Sprintf("%q,\n", pkg.PkgPath)] = true
		for _, name := range hostcode.SourceFiles(os.DirFS(pkg.Dir)) {
			err = errors.Join(err, add(pkg, filepath.Join(pkg.Dir, name)))
		}
	}
	if p.UsedWhole[p.Package] {
		own = map[string]bool{" *.go": true}
	}

	sorted := func(set map[string]bool) string { return strings.Join(slices.Sorted(maps.Keys(set)), "") }
	launch := w.own("kernel/launch")
	w.printf("//go:embed%s\nvar kernelFiles %s.FS\n\n", sorted(own), w.use("embed"))
	w.printf("var kernelSources = %s.Sources{\nPackage: %q, Own: kernelFiles, Version: %d,\nFiles: []%[1]s.File{\n%[4]s},\n", launch, p.Package.PkgPath, hostcode.Version, sorted(hashes))
	if len(whole) > 0 {
		w.printf("Whole: []string{\n%s},\n", sorted(whole))
	}
	if len(modules) > 0 {
		w.printf("Modules: map[string]string{\n%s},\n", sorted(modules))
	}
	w.printf("}\n%s", builtinChecks(p.Package))
	return err
}

// builtinChecks returns constants that stop compiling if a package gains its own min or max.
func builtinChecks(pkg *packages.Package) (text string) {
	for _, name := range []string{"min", "max"} {
		if pkg.Types.Scope().Lookup(name) == nil {
			text += fmt.Sprintf("\nconst _ = %s(0, 0) // If this does not compile, run go generate.\n", name)
		}
	}
	return text
}

const registration = `package %s

import (
	"embed"

	"%s/kernel/launch"
)

// Kernels of other packages use this one. They check that these files have not changed.
//
//go:embed *.go
var filesForKernels embed.FS

func init() { launch.Register(%q, filesForKernels) }
%s`

// isConstrained reports whether some builds leave a file out. Those could have other
// declarations of the same names, which the translation would not match.
func isConstrained(file *ast.File, path string) bool {
	for _, group := range file.Comments {
		if group.Pos() < file.Package && slices.ContainsFunc(group.List, func(c *ast.Comment) bool { return constraint.IsGoBuild(c.Text) }) {
			return true
		}
	}
	nowhere := build.Context{GOOS: "none", GOARCH: "none", CgoEnabled: true}
	everywhere, _ := nowhere.MatchFile(filepath.Dir(path), filepath.Base(path)) // the file has been read already
	return !everywhere
}
