package launch

import (
	"embed"
	"fmt"
	"path"
	"runtime/debug"
	"slices"
	"sync"

	"github.com/mpipe-go/mpipe/internal/gen/hostcode"
)

// Sources says what a package's kernels were generated from. The program embeds those
// files as they were when it was built, and a kernel runs only if the two agree.
type Sources struct {
	// Package is the import path, and Own has its files.
	Package string
	Own     embed.FS
	// Version is the generator's.
	Version int
	Files   []File
	// Whole has the packages that must have no other files.
	Whole []string
	// Modules has the version of each other module that the kernels use.
	Modules map[string]string
}

// A File is a source file, with the hash that it had.
type File struct {
	Package, Name string
	Hash          uint64
}

var registered sync.Map // import path to embed.FS

// Register gives the files of a package whose declarations other packages' kernels use.
func Register(importPath string, files embed.FS) { registered.Store(importPath, files) }

func (s *Sources) filesOf(importPath string) embed.FS {
	if importPath == s.Package {
		return s.Own
	}
	other, _ := registered.Load(importPath)
	files, _ := other.(embed.FS)
	return files
}

func (s *Sources) check() error {
	stale := func(what string) error {
		return fmt.Errorf("its generated code is out of date, since %s has changed: run go generate %s", what, s.Package)
	}
	if s.Version != hostcode.Version {
		return stale("mpipe-gen")
	}
	for _, f := range s.Files {
		if text, err := s.filesOf(f.Package).ReadFile(f.Name); err != nil || hostcode.Hash(text) != f.Hash {
			return stale(path.Join(f.Package, f.Name))
		}
	}
	for _, pkg := range s.Whole {
		for _, name := range hostcode.SourceFiles(s.filesOf(pkg)) {
			if !slices.ContainsFunc(s.Files, func(f File) bool { return f.Package == pkg && f.Name == name }) {
				return stale(path.Join(pkg, name))
			}
		}
	}
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, m := range build.Deps {
			version, used := s.Modules[m.Path]
			if used && (m.Replace == nil && m.Version != version || m.Replace != nil && m.Replace.Version != version) {
				return stale("the version of " + m.Path)
			}
		}
	}
	return nil
}
