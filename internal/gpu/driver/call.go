package driver

import (
	"fmt"
	"unsafe"
)

// The limits of a kernel's parameters. maxBytes is what OpenCL guarantees.
const (
	maxParams = 128
	maxBytes  = 1024
)

// A Call is the grid and the arguments of one launch. It must be on the heap,
// where it does not move, because Pointers points into it.
type Call struct {
	Groups, Threads [3]int
	// Count is the number of parameters. Each has its place, its size, and
	// whether it is a handle of device memory.
	Count    int
	Pointers [maxParams]uintptr
	Sizes    [maxParams]int
	IsMemory [maxParams]bool

	used  int
	words [maxBytes / 8]uint64
	full  bool
}

// Reset forgets the arguments.
func (c *Call) Reset() { c.Count, c.used, c.full = 0, 0, false }

// Add appends a parameter of size bytes, whose value is in words.
func (c *Call) Add(size int, isMemory bool, words ...uint64) {
	n := (size + 7) / 8
	if c.used+n > len(c.words) {
		c.full = true
		return
	}
	k, into := c.Count, c.words[c.used:c.used+n]
	for i, w := range words[:len(into)] {
		into[i] = w
	}
	c.Pointers[k], c.Sizes[k], c.IsMemory[k] = uintptr(unsafe.Pointer(unsafe.SliceData(into))), size, isMemory
	c.Count++
	c.used += n
}

// Word returns the first eight bytes of parameter k.
func (c *Call) Word(k int) uint64 {
	return c.words[(c.Pointers[k]-uintptr(unsafe.Pointer(&c.words)))/8]
}

// Check compares the number of parameters with the kernel's.
func (c *Call) Check(want int) error {
	switch {
	case c.full:
		return fmt.Errorf("the arguments take more than %d bytes: pass large data in a view", maxBytes)
	case c.Count != want:
		return fmt.Errorf("it has %d parameters but was given %d (a view counts as two)", want, c.Count)
	}
	return nil
}

// WrongSize is the error of an argument that does not fit parameter k.
func WrongSize(k, want, got int) error {
	return fmt.Errorf("parameter %d takes %d bytes but was given %d", k, want, got)
}
