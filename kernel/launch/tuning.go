package launch

// The host's thresholds. Work is counted in a kernel's operations.
const (
	// tileWork is the least that is worth a thread's while.
	tileWork = 15_000
	// vectorGain is about how many times quicker a vector routine does the same work.
	vectorGain = 6
	// maxTiles limits the partial results of a reduction or a scan. Their number depends on
	// the box alone, so that the bits of the result do not depend on the threads.
	maxTiles = 256
	// minVectorRow is the shortest row that is worth a call into assembly.
	minVectorRow = 4
	// Go cannot preempt assembly, so a call of it does at most about callWork. A kernel in
	// which one vector takes more than maxVectorWork runs as Go.
	callWork      = 1 << 20
	maxVectorWork = 1 << 25
	// These are the fewest vectors in a row that is worth aligning, that is worth it if it is
	// padded, and that is worth streaming.
	minAlignedRow  = 16
	minPaddedRow   = 4
	minStreamedRow = 8
	// With vectors narrower than a cache line, a line at each end of a row is partly streamed and
	// partly cached. That is very slow, so the row must then have minNarrowStreamedRow.
	minNarrowStreamedRow = 256
	// streamBytes is how much an array must be written for its stores to bypass the cache.
	streamBytes = 16 << 20
	// A block has so many indices in each plane that a few planes fit the second cache, and a
	// tile has at least minBlocks if its rows allow.
	blockCells   = 16 << 10
	minBlocks    = 4
	minBlockRows = 8
	// Of a tile beyond maxCachedCells, too little stays in any cache for the order to matter.
	maxCachedCells = 4 << 20
)

// A device's thresholds.
const (
	groupThreads = 256
	// rowThreads is the most threads along x, in a group of two dimensions.
	rowThreads = 64
	// cpuThreads is the size of a group on a processor, whose driver compiles for each size.
	cpuThreads = 32
	// residentGroups is the groups for each multiprocessor in a reduction or a scan.
	residentGroups = 8
)
