// Package shared makes memory that the ranks of one machine can all reach. It has no name in
// any file system, so nothing is left behind however a job ends. The package also copies
// between the private memory of two processes.
package shared

import (
	"crypto/rand"
	"sync"
	"sync/atomic"

	"github.com/mpipe-go/mpipe/internal/mem"
)

// maxBytes bounds the segments that a process has made and not yet closed.
const maxBytes = 64 << 20

var used atomic.Int64

// A Name lets another rank open a segment. The zero Name is none.
type Name struct {
	// ID is random, so a rank on another machine finds nothing.
	ID            [16]byte
	Process, File int
	Size          int
}

// A Segment is zeroed memory, which starts on a cache line.
type Segment struct {
	Name Name
	// Bytes is valid until Close, and only while the Segment is reachable.
	Bytes []byte
	// unlist ends the time in which the segment can be opened, and release gives back its memory.
	unlist  func()
	release func(keepAddresses bool)
	// Exposed says that a user may have a slice of the memory. Its addresses are then never used
	// again, so that a stale slice faults.
	Exposed atomic.Bool
}

// inProcess has the segments of embedded ranks that can be opened, by Name.
var inProcess sync.Map

// New returns a segment for the ranks of one process, or else for other processes. It returns
// nil if there can be none. Call Unlist once the other ranks have opened it.
func New(size int, oneProcess bool) *Segment { return newSegment(size, oneProcess, int64(size)) }

// NewUnbounded is New for memory that the user has asked for, which does not count towards the bound.
func NewUnbounded(size int, oneProcess bool) *Segment { return newSegment(size, oneProcess, 0) }

func newSegment(size int, oneProcess bool, counted int64) *Segment {
	s := &Segment{Name: Name{Size: size}}
	_, _ = rand.Read(s.Name.ID[:]) // it never fails
	if oneProcess {
		s.Bytes = mem.Aligned(size)
		inProcess.Store(s.Name, s.Bytes)
		s.unlist = func() { inProcess.Delete(s.Name) }
		return s
	}
	if used.Add(counted) > maxBytes || !s.create(func() { used.Add(-counted) }) {
		used.Add(-counted)
		return nil
	}
	return s
}

// Open returns the segment of that name, or nil if it is out of this rank's reach.
func Open(name Name) *Segment {
	s := &Segment{Name: name}
	if bytes, ok := inProcess.Load(name); ok {
		s.Bytes = bytes.([]byte)
	} else if name.Process == 0 || !s.open() {
		return nil
	}
	return s
}

// Unlist keeps further ranks from opening a segment that New made. A nil one has nothing to do.
func (s *Segment) Unlist() {
	if s != nil {
		s.unlist()
	}
}

// Close ends this rank's use of the memory. The garbage collector closes what is forgotten.
func (s *Segment) Close() {
	if s.release != nil {
		s.release(s.Exposed.Load())
	}
}
