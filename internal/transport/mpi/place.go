package mpi

import (
	"math"

	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/transport"
)

func (l *link) Place(r *mem.Region, use transport.Use) transport.Placement {
	c := use.Collective
	if r.Device == nil {
		if c == nil && r.Len == r.Shape.Len() && (isShort(r) && !use.Matched || suitsDatatype(r)) {
			return transport.AsIs
		}
		return transport.OnHost
	}
	var takes bool
	switch {
	case c != nil && l.e.checked && r.GPU() != nil:
		// Which way the data goes is known only once the ranks have met.
		takes = !c.Kind.Reduces() || c.Op.DeviceFor(r) != nil
	case c != nil:
		takes = l.takes(c, r)
	case !l.messages.plain && r.Size() >= transport.DeviceBytes:
		takes = true // by CUDA IPC, or in a pipeline
	default:
		takes = !use.Matched && !use.Own && l.e.reaches(r.Device)
	}
	if !takes {
		return transport.OnHost
	}
	if r.Shape != nil {
		return transport.OnDevice
	}
	return transport.AsIs
}

// takes reports whether MPI's own collective can have a contiguous region. GPU-aware libraries crash on, or do not
// promise, device memory in reductions and nonblocking collectives. What a rank sends itself, Open MPI may copy
// as if it were host memory, so a send side on the host rules it out too.
func (l *link) takes(c *transport.Collective, r *mem.Region) bool {
	return r.Device == nil || !c.Kind.Reduces() && !l.polls(c) && c.Send.Ptr == nil && l.e.reaches(r.Device)
}

const (
	// Up to eagerBytes, a packed message needs no answer from its receiver.
	eagerBytes = 4000
	// From rendezvousBytes, packing makes up for the wait for that answer.
	rendezvousBytes = 12 << 10
	// MPI takes about 2 ns for each run of a datatype, which a run of longRun
	// bytes makes up for.
	longRun = 32
	// cacheBytes is about a core's second-level cache.
	cacheBytes, cacheLine, pageBytes = 1 << 20, 64, 4096
)

// suitsDatatype reports whether a strided message is quicker as a datatype,
// which lets the two ranks pack and unpack at once, than packed by our loop.
// The loop wins on short runs for as long as they stay in cache.
func suitsDatatype(r *mem.Region) bool {
	bytes, s := r.Size(), r.Shape
	if bytes <= eagerBytes || r.Len > math.MaxInt32 {
		return false
	}
	axis, run := s.Rank-1, r.Elem.Size
	for ; axis > 0 && (s.Extents[axis] == 1 || s.Strides[axis]*r.Elem.Size == run); axis-- {
		run *= s.Extents[axis]
	}
	// A stride that a high power of two divides uses few of the cache's sets.
	stride := s.Strides[axis] * r.Elem.Size
	taken := max(min(stride, cacheLine), min(stride&-stride, pageBytes))
	return run >= longRun || bytes < rendezvousBytes || bytes/run*taken >= cacheBytes
}
