// Package hostcode has what mpipe-gen and package launch agree on for the host.
package hostcode

import (
	"bytes"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/zeebo/xxh3"
)

// Version changes whenever code that an earlier mpipe-gen wrote must be written again.
// That includes any change in what a function of package kernel does, since those are inlined.
const Version = 1

// These are generated in a package that has kernels, and in each other that they use.
const (
	WrapperFile = "kernels_gen.go"
	SourcesFile = "kernelsources_gen.go"
)

// SourceFiles returns a package's Go files, but for tests and those two.
func SourceFiles(dir fs.FS) []string {
	names, _ := fs.Glob(dir, "*.go") // the pattern is valid
	return slices.DeleteFunc(names, func(name string) bool {
		return strings.HasSuffix(name, "_test.go") || name[0] == '.' || name[0] == '_' || name == WrapperFile || name == SourcesFile
	})
}

// Hash identifies a source file, whichever line ends it was checked out with.
func Hash(text []byte) uint64 { return xxh3.Hash(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))) }

// VectorBytes is the room that a frame has for a vector, and its alignment.
const VectorBytes = 64

// A Header starts the frame, which is a vector routine's only argument. After it come
// a vector for each number of a reduction's result, the values that Go computes for
// each row, and the routine's own variables.
type Header struct {
	// The routine runs the indices from Lo to Hi−1. If there are none, it waits for its
	// streaming stores instead.
	Lo, Hi int
	// Rows is how many rows it runs. After each it moves the frame's words on to the next.
	// Zero stands for one row, after which they stay as they are.
	Rows int
	// Alignment is one less than a vector's bytes if a row's whole vectors should be stored
	// aligned, and otherwise zero. Stream is not zero if they should also bypass the cache.
	Alignment, Stream int
	// Site is one more than the site that failed, or zero.
	Site int
	_    [2]int
	// Lanes has each lane's number.
	Lanes [VectorBytes]byte
	// After a failure, Failed is the mask of the lanes that did. Until then the routine
	// may use Index as scratch.
	Index, Length [VectorBytes / 8]int
	Failed        [VectorBytes]byte
}

// AsWritten makes the host call each kernel's own function instead of its translation,
// for a debugger or the race detector to see.
var AsWritten atomic.Bool

func init() { AsWritten.Store(race || os.Getenv("MPIPE_KERNELS") == "source") }
