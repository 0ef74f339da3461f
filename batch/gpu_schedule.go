package batch

import (
	"math"
	"math/bits"
)

// maxThreads is MAX_THREADS of kernels/schedule.h. Every launch has groups of
// one size, since some OpenCL drivers compile a kernel anew for each.
const maxThreads = 256

// These constants were measured on an H100. They are the same for every device, so
// that the order of a sum is too.
const (
	// GPU memory is read in sectors, of which a cache line has four.
	sectorBytes, lineBytes = 32, 128
	// A burst, as kernels/burst.h defines it, has at most this many terms and bytes.
	burstTerms, burstBytes = 8, 64
	// vectorLanes is the most lanes of a vector in mode TeamVector.
	vectorLanes = 32
	// mixedLanes keeps both operands' loads close together when one is stored
	// by rows and the other by columns.
	mixedLanes = 8
	// With fewGroups, part of a large GPU is idle. With manyGroups it stays busy
	// almost to the end. Still more groups help as long as the second pass has fewer
	// than manyPieces sums to add.
	fewGroups, manyGroups, manyPieces = 256, 4096, 32768
	// A vector is not split if each lane has at most wholeTerms, since a second pass
	// would cost more. A piece gives each lane at least pieceTerms.
	wholeTerms, pieceTerms = 64, 16
	// Streaming loads fetch a little past each end of a run, so they are used only for
	// runs of at least streamBytes.
	streamBytes = 4096
)

// A tile mirrors Tile in kernels/schedule.h. It gives the number of vectors that
// one group works on, and the number of threads, or lanes, for each vector.
type tile struct{ vectors, lanes, across, stream int32 }

// A schedule divides a batch among groups of threads.
type schedule struct {
	// size is the bytes in one element.
	threads, batch, length, size int
	adjacency                    adjacency
	tile                         tile
	// piece is the length of the pieces that vectors are cut into.
	piece, pieces int
	// planes is the number of batches that a launch does side by side.
	planes int
}

// An adjacency says which are closer in memory: neighbouring elements of one
// vector, or neighbouring vectors.
type adjacency uint8

const (
	alongVectors adjacency = 1 << iota
	acrossVectors
	mixedAdjacency = alongVectors | acrossVectors
)

// adjacency returns 0 for an operand with a stride of 0, since any order suits it.
func (s stride) adjacency() adjacency {
	switch {
	case s.batch == 0 || s.elem == 0:
		return 0
	case s.batch < s.elem:
		return acrossVectors
	}
	return alongVectors
}

// newSchedule returns a schedule that does not split vectors.
func newSchedule(mode Option, g adjacency, batch, length, size, threads int) schedule {
	s := schedule{threads: threads, batch: batch, length: length, size: size, adjacency: g, piece: length, pieces: 1, planes: 1}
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
	case g == mixedAdjacency:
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

// tileAcross gives neighbouring vectors to neighbouring threads. A group takes two
// cache lines of vectors, or four if it shares the lines at its edges with other
// groups. It takes fewer if multiprocessors would otherwise be idle.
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

// groups returns how many groups cover every plane once.
func (s *schedule) groups() int { return ceilDiv(s.batch, int(s.tile.vectors)) * s.planes }

// split cuts each vector into at most n pieces. In each piece, a lane has a
// multiple of terms elements.
func (s *schedule) split(n, terms int) {
	unit := terms * int(s.tile.lanes)
	s.piece = unit * ceilDiv(s.length, unit*min(n, math.MaxUint16))
	s.pieces = ceilDiv(s.length, s.piece)
}

// tuneSum adjusts the automatic schedule for a sum that reads the given number of
// operands.
func (s *schedule) tuneSum(operands int) {
	lanes, along := int(s.tile.lanes), s.tile.across == 0
	// With two operands of 8 bytes, half a burst is still 64 bytes for each lane.
	// Twice the lanes then request more of a cache line at once.
	if along && s.adjacency != mixedAdjacency && operands == 2 && s.size == 8 &&
		lanes > 1 && lanes*s.size < lineBytes && 2*lanes <= s.threads && s.length > (burstTerms-1)*lanes {
		lanes *= 2
		s.tileAlong(lanes)
	}
	// Long vectors are split if they are too few to fill a GPU. The limit on groups
	// also bounds the memory for their partial sums.
	if s.length <= wholeTerms*lanes || s.groups() >= manyGroups {
		return
	}
	groups := max(manyGroups, manyPieces/int(s.tile.vectors))
	if !along && s.batch*s.size%lineBytes != 0 && s.batch > int(s.tile.vectors) {
		// Groups that share the cache lines at their edges run at different times, so each
		// fetches those lines again. The tiles are therefore made as wide as possible, and
		// equal.
		vectors := ceilDiv(s.batch, ceilDiv(s.batch, s.threads))
		s.tile.vectors, s.tile.lanes, groups = int32(vectors), int32(s.threads/vectors), manyGroups/2
	}
	s.split(ceilDiv(groups, s.groups()), pieceTerms)
}

// hasLongRuns reports whether an operand lies in long runs with no gaps.
func (s *schedule) hasLongRuns(at stride) bool {
	inner, outer, run := at.elem, at.batch, s.length
	if s.length == 1 || s.batch > 1 && at.batch < at.elem {
		inner, outer, run = outer, inner, s.batch
	}
	return inner == 1 && (outer == run || run*s.size >= streamBytes)
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

func ceilPow2(n int) int { return 1 << bits.Len(uint(max(n, 1)-1)) }
