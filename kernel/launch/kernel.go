// Package launch runs the code that mpipe-gen writes. Only that code should import it:
// it changes together with the generator.
package launch

import (
	"reflect"
	"sync"
	"unsafe"

	"github.com/mpipe-go/mpipe/device"
)

// Generated code lays out its arguments for 64-bit processors.
const _ = unsafe.Sizeof(0) - 8

// A Kernel is the translation of one function, for one choice of its type parameters.
type Kernel struct {
	// Name is the function's.
	Name string
	// Kinds has the kind of each type argument.
	Kinds []reflect.Kind
	// Pattern is "for", "reduce", "scan" or "teams".
	Pattern string
	// Rank is the number of indices. A team's kernel has four: the league rank, the team
	// rank, the team's size and the league's size.
	Rank   int
	Arrays []Array
	Sites  []Site
	// Cost is roughly the operations for one index, if inner loops are short.
	Cost int

	// Guard makes the checks that have been hoisted out of the loops.
	Guard func(*Tile)
	// Loops has the host's code for each layout, with RowMajor first.
	Loops []Loop

	// Identity is the struct of a reduction's or a scan's results before any index has run.
	Identity string
	Results  []Field
	// Combine combines a tile's second operand into its first.
	Combine func(*Tile)
	// Fold combines a scan's terms from Lo[0] up to Lo[1] into the first operand. Unless
	// Lo[2] is zero, it replaces each by the result so far.
	Fold func(*Tile)

	// Source is the kernel in C, and PTX may have that compiled. CanFail says that it has
	// checks of its own, besides the Guard's.
	Source, PTX string
	CanFail     bool
	// Pack fills in the struct of arguments for a device, which is the tile's Frame.
	Pack       func(*Tile)
	PackedSize int

	launches sync.Pool
	// These are set when the kernel is first used, and first used on a device.
	checked, compiled sync.Once
	stale             error
	firstSite         int
	entries           struct{ run, finish, totals, prefixes device.Kernel }
}

// An Array is a parameter that is one of package kernel's arrays, at an offset in the arguments.
type Array struct {
	Name                      string
	Offset, Rank, ElementSize int
}

// A Site is a line that can fail. With no Message, it has an index.
type Site struct{ Where, Message string }

// A Field is a part of a struct.
type Field struct {
	Offset, Size int
	// IsBool matters only to a [Vector], which keeps a bool as a mask.
	IsBool bool
}

// A Layout is what a loop assumes of the strides.
type Layout uint8

// The layouts.
const (
	AnyStrides  Layout = iota
	RowMajor           // each array's last axis is contiguous
	ColumnMajor        // each array's first axis is contiguous
)

// A Loop runs a tile on the host.
type Loop struct {
	Layout Layout
	// Reversed says that the first index changes fastest, and not the last.
	Reversed bool
	Scalar   func(*Tile)
	Vector   *Vector
}

// A Vector is a loop on vector instructions.
type Vector struct {
	// Rows fills in the frame and calls [Tile.Rows].
	Rows func(*Tile)
	// Routines has the assembly for each instruction set of this architecture.
	Routines        map[string]func(frame unsafe.Pointer)
	Lane, FrameSize int
	// Streamed is the number of an array that the routine only writes, or −1.
	Streamed int
	// Totals has the numbers of a reduction's results. The frame has a vector for each.
	Totals []Field
}

// Mask returns all ones for true.
func Mask(b bool) uint64 {
	if b {
		return ^uint64(0)
	}
	return 0
}
