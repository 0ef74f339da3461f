package simd

import "github.com/klauspost/cpuid/v2"

// inOrderPays is set on processors whose L2 cache is much faster for two streams
// than for more. It changes only speed.
var inOrderPays = cpuid.CPU.IsVendor(cpuid.AMD)

// These fix the order in which terms are added, and so the bits of results.
const (
	// unroll is how many accumulators a kernel keeps, as in tools/asm.
	unroll = 4
	// rowChain and columnChain are the most terms that one accumulator adds before its
	// sum goes to the tree. The error of 128 roundings of a float32 is below 4e-6.
	rowChain    = 128
	columnChain = 64
	// shortRowVectors is the longest row, in vectors, that is summed together
	// with its neighbours.
	shortRowVectors = 4
	// maxFoldBytes is the widest that rows of a few columns become when several
	// are read as one.
	maxFoldBytes = 8192
	// minFoldedRows is the fewest such rows for which reading several as one is
	// faster.
	minFoldedRows = 8
	// If such a row is wider than wideFoldBytes, a block may have as few as
	// minFoldedChain of them.
	wideFoldBytes  = 2048
	minFoldedChain = 16
)

// These change only speed.
const (
	// LineBytes is the size of a cache line.
	LineBytes = 64
	// CallBytes bounds what one call into assembly reads of each operand, since
	// the runtime cannot preempt it. Columns are bounded by their tile instead.
	CallBytes = 256 << 10
	// maxRowTile is the most rows in a call, which keeps their sums in L1.
	maxRowTile = 2048
	// A sweep across columns covers cachedTileBytes, which keeps its sums in L1,
	// unless an operand has more than cachedBytes. Then longer runs, of
	// streamTileBytes, suit the prefetchers better.
	cachedTileBytes = 8 << 10
	streamTileBytes = 64 << 10
	cachedBytes     = 2 << 20
	// A sweep reads wideDepth rows at once, each a stream for the prefetchers to
	// follow, or narrowDepth if they are shorter than wideBytes.
	wideDepth   = 2
	narrowDepth = 8
	wideBytes   = 1024
	// Rows that lie end to end and fit a tile are read one at a time, as one
	// stream, if inOrderPays and they have at least inOrderBytes.
	inOrderBytes = 1024
	// crossedTile is the vectors in a tile of operands whose layouts differ.
	crossedTile = 128
)
