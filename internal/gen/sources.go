package gen

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/build"
	"go/build/constraint"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mpipe-go/mpipe/internal/gen/hostcode"
	"github.com/mpipe-go/mpipe/internal/gen/lower"
)

// writeSources returns the declarations by which a program notices that its generated
// code is out of date. A package can embed only its own files, so each other package
// that can be edited gets a file in out that does.
func writeSources(p *lower.Program, out files) (string, error) {
	var own, hashes []string
	modules := map[string]bool{}
	for file, pkg := range p.Used {
		path := p.Position(file.Package).Filename
		module := cmp.Or(pkg.Module.Replace, pkg.Module)
		if module.Version != "" {
			modules[fmt.Sprintf("%q: %q,\n", pkg.Module.Path, module.Version)] = true
			continue
		}
		if isConstrained(file, path) {
			return "", fmt.Errorf("%s: a kernel uses this file, so every platform must build it: move what the kernel needs to a file with no build constraint", path)
		}
		text, err := os.ReadFile(path)
		if err != nil {
			return "", err
		}
		hashes = append(hashes, fmt.Sprintf("{Package: %q, Name: %q, Hash: %#x},\n", pkg.PkgPath, filepath.Base(path), hostcode.Hash(text)))
		if pkg == p.Package {
			own = append(own, fmt.Sprintf("%q", filepath.Base(path)))
		} else {
			out[filepath.Join(pkg.Dir, sourcesFile)] = fmt.Appendf(nil, registration, pkg.Name, lower.Module, pkg.PkgPath)
		}
	}
	slices.Sort(own)
	slices.Sort(hashes)
	text := fmt.Sprintf("//go:embed %s\nvar kernelFiles embed.FS\n\nvar kernelSources = launch.Sources{\nPackage: %q, Own: kernelFiles, Version: %d,\nFiles: []launch.File{\n%s},\n",
		strings.Join(own, " "), p.Package.PkgPath, hostcode.Version, strings.Join(hashes, ""))
	if len(modules) > 0 {
		text += fmt.Sprintf("Modules: map[string]string{\n%s},\n", strings.Join(slices.Sorted(maps.Keys(modules)), ""))
	}
	return text + "}\n", nil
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
`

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
