package batch

// These thresholds decide how the host divides work among threads. None changes a
// result. The thresholds that fit work to the caches are in internal/simd.
const (
	// threadBytes is the least memory traffic that makes another thread worthwhile. It
	// takes about a microsecond from the L2 cache.
	threadBytes = 96 << 10
	// Each thread after the second needs threadCostFactor times as much traffic, since
	// it also delays the start of the others.
	threadCostFactor = 3
	// When vectors are columns, each thread should get at least minRunBytes of every
	// row. A narrower share costs narrowPenalty times as much, because cache lines are
	// fetched twice.
	minRunBytes   = 2048
	narrowPenalty = 1.5
	// Rows that one thread could read as a single stream cost gapPenalty times as much
	// when they are divided.
	gapPenalty = 1.2
	// teamPenalty is the relative cost of splitting vectors, whose parts must then be
	// added.
	teamPenalty = 1.05
	// A vector is cut into smaller chunks until no thread's share exceeds the mean by
	// more than 1/imbalance of it.
	imbalance = 16
	// maxSplitVectors is the most vectors that are split at once, which bounds the
	// memory for their parts.
	maxSplitVectors = 4096

	// stagedTile is the most coefficients that an elementwise op copies at once.
	stagedTile = 2048
	// Rows of at most maxFoldedRow elements that lie end to end are read as rows
	// of about foldedRow.
	maxFoldedRow = 64
	foldedRow    = 256
	// crossedWidth is the width of a tile of operands whose layouts differ.
	crossedWidth = 32
)

// These decide how a field is cut into planes and vectors, on every backend. They fix
// the order of its sum.
const (
	// A plane of fewer than smallPlane elements is not worth the cost of starting on it.
	smallPlane = 1024
	// Each vector leaves a result in memory, so those below shortVector are avoided.
	shortVector = 64
)
