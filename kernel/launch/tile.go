package launch

import (
	"math/bits"
	"unsafe"

	"github.com/mpipe-go/mpipe/internal/gpu/fault"
	"github.com/mpipe-go/mpipe/kernel"
)

// A Tile is a box of indices, with all that generated code needs to run it on one thread.
type Tile struct {
	// Args is the struct of the kernel's arguments.
	Args   unsafe.Pointer
	Lo, Hi [4]int
	// Operands are structs of a reduction's results. The first has the running result, and
	// a [Caller] puts its own in the second.
	Operands [2]unsafe.Pointer
	// Frame is the argument of a vector routine.
	Frame unsafe.Pointer
	// These are for [Kernel.Pack]. Reversed is 1 if a grid's x is along the first axis, and
	// Spans has the bytes of its allocation at which each array starts and ends.
	Reversed int
	Spans    [][2]int
	// Index and Team are for a [Caller].
	Index [4]int
	Team  kernel.Team

	kernel *Kernel
	err    error
	// trips is how many times inner loops run for each index, as far as the guard can tell.
	trips int
	rows  rowState
	// The buffers are those that Operands and Frame point into.
	operand, frame []uint64
}

func (t *Tile) length(axis int) int { return t.Hi[axis] - t.Lo[axis] }
func (t *Tile) cells() int          { return t.length(0) * t.length(1) * t.length(2) * t.length(3) }

func (k *Kernel) site(i int) fault.Site {
	return fault.Site{Kernel: k.Name, Where: k.Sites[i].Where, Message: k.Sites[i].Message}
}

// Fail records a failure, unless there has been one.
func (t *Tile) Fail(site, index, length int) {
	if t.err == nil {
		t.err = t.kernel.site(site).Err(index, length)
	}
}

// FailInt32 is Fail for an int32 that has been extended with zeros. If it were inlined, the
// compiler would keep both forms of the index in the loop's registers.
//
//go:noinline
func (t *Tile) FailInt32(site, index, length int) { t.Fail(site, int(int32(index)), length) }

// Work notes how many times an inner loop runs for each index.
func (t *Tile) Work(trips int) { t.trips = min(t.trips+min(max(trips, 0), maxTrips), maxTrips) }

const maxTrips = 1 << 40

// CheckRange fails unless base + Σ step·i is from 0 to length−1 for every choice of the i.
// terms has a step, the first i and the end of the i for each term.
func (t *Tile) CheckRange(site, base, length int, terms ...int) {
	for i := 0; i < len(terms); i += 3 {
		if terms[i+2] <= terms[i+1] {
			return
		}
		base += terms[i] * terms[i+1]
	}
	// Each of these is an index that the kernel would use.
	least, greatest := base, base
	for i := 0; i < len(terms) && uint64(least) < uint64(length) && uint64(greatest) < uint64(length); i += 3 {
		step, steps := terms[i], uint64(terms[i+2]-terms[i+1]-1)
		if overflow, span := bits.Mul64(uint64(max(step, -step)), steps); overflow != 0 || span > maxCells {
			// The last index could wrap round into range, so take the first that is out of it.
			steps = uint64(length)/uint64(max(step, -step)) + 1
		}
		if step < 0 {
			least += step * int(steps)
		} else {
			greatest += step * int(steps)
		}
	}
	if uint64(least) >= uint64(length) {
		t.Fail(site, least, length)
	} else if uint64(greatest) >= uint64(length) {
		t.Fail(site, greatest, length)
	}
}
