package batch

// The host's thresholds for sharing out work. None changes a result. Those for
// cutting it to suit the caches are in internal/simd.
const (
	// threadBytes is the least memory traffic that repays a thread: about a
	// microsecond's worth, from L2.
	threadBytes = 96 << 10
	// Each thread past the second needs crowding times as much, since it also
	// delays the start of the others.
	crowding = 3
	// A thread's share of each row of columns should be minRunBytes, or it
	// costs narrowPenalty times as much, for the lines fetched twice.
	minRunBytes   = 2048
	narrowPenalty = 1.5
	// Rows that could be read as one stream cost gapPenalty times as much in parts.
	gapPenalty = 1.2
	// teamPenalty is the cost of splitting vectors, for adding up their parts.
	teamPenalty = 1.05
	// A split vector is cut ever finer until no thread's share is more than one
	// part in imbalance above the mean.
	imbalance = 16
	// slabVectors is the most vectors that are split at once, which bounds the
	// memory for their parts.
	slabVectors = 4096

	// stagedTile is the most coefficients that an elementwise op copies at once.
	stagedTile = 2048
	// Rows of at most maxFoldedRow elements that lie end to end are read as rows
	// of about foldedRow.
	maxFoldedRow = 64
	foldedRow    = 256
	// crossedWidth is the width of a tile of operands whose layouts differ.
	crossedWidth = 32
)
