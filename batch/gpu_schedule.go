package batch

import (
	"math"
	"math/bits"
)

// maxThreads is MAX_THREADS of kernels/schedule.h. Every launch has groups of
// one size, since some OpenCL drivers compile a kernel anew for each.
const maxThreads = 256

// The constants of a schedule, measured on an H100. They do not follow the
// device, so that a result's bits do not either.
var (
	// sectorBytes is the least that memory delivers, and lineBytes what
	// neighbouring threads best ask for together.
	sectorBytes, lineBytes = 32, 256
	// laneTerms is how much of a short vector a lane takes.
	laneTerms = 8
	// vectorLanes is the most lanes of a vector in mode TeamVector.
	vectorLanes = 32
	// mixedLanes keeps both operands' loads close together when one is stored
	// by rows and the other by columns.
	mixedLanes = 8
	// fewGroups leave some of a large GPU idle, and manyGroups keep it busy to
	// the end.
	fewGroups, manyGroups = 256, 8192
	// Up to wholeTerms for each lane take less time than a second pass, and a
	// piece gives each lane at least pieceTerms.
	wholeTerms, pieceTerms = 64, 32
)

// A tile is Tile of kernels/schedule.h: a group works on so many vectors, with
// so many lanes each.
type tile struct{ vectors, lanes, across int32 }

// A cut is Cut of kernels/schedule.h.
type cut struct{ length, piece int64 }

// A schedule shares a batch out among groups of threads.
type schedule struct {
	threads, batch int
	tile           tile
	cut            cut
}

// A grain says which neighbours lie closer in memory.
type grain uint8

const (
	alongVectors grain = 1 << iota
	acrossVectors
)

// grain is 0 for an operand that repeats along an axis, which any order suits.
func (s stride) grain() grain {
	switch {
	case s.batch == 0 || s.elem == 0:
		return 0
	case s.batch < s.elem:
		return acrossVectors
	}
	return alongVectors
}

// newSchedule keeps each vector in one piece. size is that of an element.
func newSchedule(mode Option, g grain, batch, length, size, threads int) schedule {
	s := schedule{threads: threads, batch: batch, cut: cut{int64(length), int64(length)}}
	useful := min(ceilPow2(ceilDiv(length, laneTerms)), threads)
	lanes := useful
	switch {
	case mode == Serial:
		lanes = 1
	case mode == Team:
		lanes = threads
	case mode == TeamVector:
		lanes = min(useful, vectorLanes)
	case batch == 1:
	case g == alongVectors|acrossVectors:
		lanes = min(useful, max(mixedLanes, threads/ceilPow2(batch)))
	case g == acrossVectors:
		s.tile = tileAcross(batch, useful, size, threads)
		return s
	}
	s.tile = tile{vectors: int32(threads / lanes), lanes: int32(lanes)}
	return s
}

// tileAcross gives neighbouring threads neighbouring vectors: a line's worth, or
// fewer if that brings idle multiprocessors in.
func tileAcross(batch, useful, size, threads int) tile {
	vectors := max(lineBytes/size, threads/useful)
	if batch < 2*vectors {
		vectors = batch
	}
	vectors = min(vectors, threads)
	for threads/vectors < useful && useful < threads && vectors%2 == 0 && vectors*size > sectorBytes && batch < fewGroups*vectors {
		vectors /= 2
	}
	return tile{vectors: int32(vectors), lanes: int32(min(useful, threads/vectors)), across: 1}
}

// groups returns how many groups cover the batch once.
func (s *schedule) groups() int { return ceilDiv(s.batch, int(s.tile.vectors)) }

// pieces returns how many pieces each vector is cut into.
func (s *schedule) pieces() int { return max(1, ceilDiv(int(s.cut.length), max(1, int(s.cut.piece)))) }

// split cuts each vector into at most n pieces, of a multiple of terms for each lane.
func (s *schedule) split(n, terms int) {
	unit := terms * int(s.tile.lanes)
	s.cut.piece = int64(unit * ceilDiv(int(s.cut.length), unit*min(n, math.MaxUint16)))
}

// splitForSum cuts vectors that are too few and too long to fill a GPU whole.
// That leaves under 2*manyGroups groups, which bounds the partial sums.
func (s *schedule) splitForSum() {
	if int(s.cut.length) > wholeTerms*int(s.tile.lanes) && s.groups() < manyGroups {
		s.split(ceilDiv(manyGroups, s.groups()), pieceTerms)
	}
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

func ceilPow2(n int) int { return 1 << bits.Len(uint(max(n, 1)-1)) }
