package shared

import (
	"crypto/rand"
	"os"
	"runtime"
	"slices"

	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/mem/elem"
	"github.com/mpipe-go/mpipe/internal/mem/strided"
)

// A Process lets another on the same machine copy to and from this one's memory.
type Process struct {
	ID int
	// A process that finds Proof at address At has reached the right one.
	Proof [16]byte
	At    uintptr
}

var proof = []byte(rand.Text())

// Self describes the calling process.
func Self() Process { return Process{os.Getpid(), [16]byte(proof), uintptr(mem.Start(proof))} }

// Reachable reports whether the system lets the caller copy to and from p.
func (p Process) Reachable() bool {
	// Addresses become integers, so the memory must be on the heap, where it does not move.
	probe := mem.Scratch(elem.Byte, len(p.Proof))
	defer probe.Return()
	return p.Read(probe.Bytes(), p.At) == nil && [16]byte(probe.Bytes()) == p.Proof
}

// Read fills dst, which is on the heap, from an address of p's.
func (p Process) Read(dst []byte, at uintptr) error { return p.copy(dst, at, false) }

// Write is the reverse of Read.
func (p Process) Write(at uintptr, src []byte) error { return p.copy(src, at, true) }

func (p Process) copy(local []byte, at uintptr, writes bool) error {
	c := Copy{process: p.ID, writes: writes}
	for part := range slices.Chunk(local, maxCopy) {
		size := uintptr(len(part))
		if err := c.transfer([]span{{uintptr(mem.Start(part)), size}}, []span{{at, size}}); err != nil {
			return err
		}
		at += size
	}
	runtime.KeepAlive(local)
	return nil
}

// Memory describes a host region to another process. Its owner keeps it alive.
type Memory struct {
	At uintptr
	// The Size bytes lie in runs of Run bytes. Shape places those, in bytes.
	Size, Run int
	Shape     strided.Shape
}

// Describe returns the memory of a whole region that is on the heap.
func Describe(r *mem.Region) Memory {
	m := Memory{At: uintptr(r.Ptr), Size: r.Size(), Run: r.Size()}
	if r.Shape == nil {
		return m
	}
	m.Shape, m.Run = r.Shape.Collapsed(), r.Elem.Size
	if last := m.Shape.Rank - 1; m.Shape.Strides[last] == 1 {
		m.Run, m.Shape.Extents[last] = m.Run*m.Shape.Extents[last], 1
	}
	for axis := range m.Shape.Rank {
		m.Shape.Strides[axis] *= r.Elem.Size
	}
	return m
}

// A span is C's struct iovec.
type span struct{ at, size uintptr }

// spans returns the places of the bytes from lo to hi−1.
func (m *Memory) spans(lo, hi int) (all []span) {
	for lo < hi {
		size := min(hi-lo, m.Run-lo%m.Run)
		all, lo = append(all, span{m.At + uintptr(m.Shape.Offset(lo/m.Run)+lo%m.Run), uintptr(size)}), lo+size
	}
	return all
}

// A Copy moves bytes between the caller's memory and another process's, in one pass by the
// kernel. That pins each run of the other's, so those should be long.
type Copy struct {
	process int
	writes  bool
	// local and remote have the spans of each system call.
	local, remote [][]span
}

// A system call takes at most maxSpans on each side, and copies less than 2 GiB.
const maxSpans, maxCopy = 1024, 1 << 30

// NewCopy plans a copy from remote to local, or the other way if it writes.
func NewCopy(p Process, local, remote Memory, writes bool) *Copy {
	c := &Copy{process: p.ID, writes: writes}
	step := min((maxSpans-1)*min(local.Run, remote.Run), maxCopy)
	for lo := 0; lo < local.Size; lo += step {
		hi := min(lo+step, local.Size)
		c.local, c.remote = append(c.local, local.spans(lo, hi)), append(c.remote, remote.spans(lo, hi))
	}
	return c
}

// Do copies.
func (c *Copy) Do() error {
	for i, local := range c.local {
		if err := c.transfer(local, c.remote[i]); err != nil {
			return err
		}
	}
	return nil
}
