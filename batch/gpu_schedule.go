package batch

import (
	"math"
	"math/bits"
)

// maxThreads is MAX_THREADS of kernels/schedule.h. Every launch has groups of
// one size, since some OpenCL drivers compile a kernel anew for each.
const maxThreads = 256

// The constants of a schedule were measured on an H100. They do not follow the
// device, so that the order of a sum does not either.
const (
	// Memory delivers sectors, four to a cache line.
	sectorBytes, lineBytes = 32, 128
	// A burst of kernels/burst.h is within both of these.
	burstTerms, burstBytes = 8, 64
	// vectorLanes is the most lanes of a vector in mode TeamVector.
	vectorLanes = 32
	// mixedLanes keeps both operands' loads close together when one is stored
	// by rows and the other by columns.
	mixedLanes = 8
	// fewGroups leave some of a large GPU idle, and manyGroups keep it busy
	// almost to the end. More still pay while there are under manyPieces to add up.
	fewGroups, manyGroups, manyPieces = 256, 4096, 32768
	// Up to wholeTerms for each lane take less time than a second pass, and a
	// piece gives each lane at least pieceTerms.
	wholeTerms, pieceTerms = 64, 16
	// A stream fetches a little past each end of a run, which streamBytes makes up for.
	streamBytes = 4096
)

// A tile is Tile of kernels/schedule.h: a group works on so many vectors, with
// so many lanes each.
type tile struct{ vectors, lanes, across, stream int32 }

// A schedule shares a batch out among groups of threads.
type schedule struct {
	// size is that of an element.
	threads, batch, length, size int
	grain                        grain
	tile                         tile
	// piece is the length of the pieces that vectors are cut into.
	piece, pieces int
}

// A grain says which neighbours lie closer in memory.
type grain uint8

const (
	alongVectors grain = 1 << iota
	acrossVectors
	bothGrains = alongVectors | acrossVectors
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

// newSchedule keeps each vector in one piece.
func newSchedule(mode Option, g grain, batch, length, size, threads int) schedule {
	s := schedule{threads: threads, batch: batch, length: length, size: size, grain: g, piece: length, pieces: 1}
	// More lanes than this would have less than a burst each.
	useful := min(ceilPow2(ceilDiv(length, min(burstTerms, burstBytes/size))), threads)
	switch {
	case mode == Serial:
		s.tileAlong(1)
	case mode == Team:
		s.tileAlong(threads)
	case mode == TeamVector:
		s.tileAlong(min(useful, vectorLanes))
	case batch > 1 && g == acrossVectors:
		s.tileAcross(useful)
	case g == bothGrains:
		s.tileAlong(min(useful, max(mixedLanes, threads/ceilPow2(batch))))
	default:
		s.tileAlong(useful)
	}
	return s
}

// tileAlong gives neighbouring threads neighbouring elements of a vector.
func (s *schedule) tileAlong(lanes int) {
	s.tile = tile{vectors: int32(s.threads / lanes), lanes: int32(lanes)}
}

// tileAcross gives neighbouring threads neighbouring vectors: two cache lines'
// worth, four if the lines at the edges are shared, or fewer if that brings idle
// multiprocessors in.
func (s *schedule) tileAcross(useful int) {
	vectors := 2 * lineBytes / s.size
	if s.batch*s.size%lineBytes != 0 {
		vectors *= 2
	}
	if vectors = max(vectors, s.threads/useful); s.batch < min(2*vectors, s.threads/4) {
		vectors = s.batch
	}
	vectors = min(vectors, s.threads, s.batch)
	short := useful < s.threads
	for short && s.threads/vectors < useful && vectors%2 == 0 && vectors*s.size > sectorBytes && s.batch < fewGroups*vectors {
		vectors /= 2
	}
	s.tile = tile{vectors: int32(vectors), lanes: int32(min(useful, s.threads/vectors)), across: 1}
}

// groups returns how many groups cover the batch once.
func (s *schedule) groups() int { return ceilDiv(s.batch, int(s.tile.vectors)) }

// split cuts each vector into at most n pieces, of a multiple of terms for each lane.
func (s *schedule) split(n, terms int) {
	unit := terms * int(s.tile.lanes)
	s.piece = unit * ceilDiv(s.length, unit*min(n, math.MaxUint16))
	s.pieces = ceilDiv(s.length, s.piece)
}

// tuneSum completes the automatic schedule of a sum over so many operands.
func (s *schedule) tuneSum(operands int) {
	lanes, along := int(s.tile.lanes), s.tile.across == 0
	// Half a burst keeps a lane busy enough if it is 64 bytes, and twice the
	// lanes ask for more of a line at once.
	if along && s.grain != bothGrains && operands == 2 && s.size == 8 &&
		lanes > 1 && lanes*s.size < lineBytes && 2*lanes <= s.threads && s.length > (burstTerms-1)*lanes {
		lanes *= 2
		s.tileAlong(lanes)
	}
	// Vectors too few and too long to fill a GPU are cut up. The number of groups
	// that this leaves bounds the memory for their sums.
	if s.length <= wholeTerms*lanes || s.groups() >= manyGroups {
		return
	}
	groups := max(manyGroups, manyPieces/int(s.tile.vectors))
	if !along && s.batch*s.size%lineBytes != 0 && s.batch > int(s.tile.vectors) {
		// Groups that share the lines at their edges drift apart, and each fetches
		// them. So the tiles are as wide as they can be, and all alike.
		vectors := ceilDiv(s.batch, ceilDiv(s.batch, s.threads))
		s.tile.vectors, s.tile.lanes, groups = int32(vectors), int32(s.threads/vectors), manyGroups/2
	}
	s.split(ceilDiv(groups, s.groups()), pieceTerms)
}

// fills reports whether an operand lies in long runs with no gaps.
func (s *schedule) fills(at stride) bool {
	inner, outer, run := at.elem, at.batch, s.length
	if s.length == 1 || s.batch > 1 && at.batch < at.elem {
		inner, outer, run = outer, inner, s.batch
	}
	return inner == 1 && (outer == run || run*s.size >= streamBytes)
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

func ceilPow2(n int) int { return 1 << bits.Len(uint(max(n, 1)-1)) }
