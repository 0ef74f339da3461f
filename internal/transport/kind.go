package transport

// A Kind is a collective operation. Its value is the set of facts that say how data
// flows between the ranks, so no two kinds may have the same facts.
type Kind uint16

// The kinds.
const (
	Barrier       Kind = 0
	Bcast              = rootSends | othersReceive
	Scatter            = rootSends | allReceive | scatters
	Gather             = allSend | rootReceives | gathers
	Allgather          = allSend | allReceive | gathers
	Alltoall           = allSend | allReceive | scatters | gathers
	Reduce             = allSend | rootReceives | reduces
	Allreduce          = allSend | allReceive | reduces
	ReduceScatter      = allSend | allReceive | reduces | scatters
	Scan               = allSend | allReceive | reduces | scans
	Exscan             = allSend | allReceive | reduces | scans | exclusive
)

// The facts.
const (
	rootSends Kind = 1 << iota
	othersSend
	rootReceives
	othersReceive
	// scatters says that a sender has a block for each rank, and gathers that a
	// receiver has a block from each rank. Otherwise that side has one block.
	scatters
	gathers
	// reduces says that a receiver gets the reduction of the blocks sent to it.
	reduces
	// scans says that no data reaches a rank from a higher one, and exclusive that
	// its own does not either.
	scans
	exclusive

	allSend    = rootSends | othersSend
	allReceive = rootReceives | othersReceive
)

// Sends reports whether a rank has a send buffer.
func (k Kind) Sends(rank, root int) bool {
	if rank == root {
		return k&rootSends != 0
	}
	return k&othersSend != 0
}

// Receives reports whether a rank has a receive buffer.
func (k Kind) Receives(rank, root int) bool {
	if rank == root {
		return k&rootReceives != 0
	}
	return k&othersReceive != 0
}

// FromRoot reports whether the root alone sends.
func (k Kind) FromRoot() bool { return k&allSend == rootSends }

// ToRoot reports whether the root alone receives.
func (k Kind) ToRoot() bool { return k&allReceive == rootReceives }

// AllToAll reports whether every rank both sends and receives.
func (k Kind) AllToAll() bool { return k&(allSend|allReceive) == allSend|allReceive }

// Scatters reports whether a sender has a block for each rank.
func (k Kind) Scatters() bool { return k&scatters != 0 }

// Gathers reports whether a receiver has a block from each rank.
func (k Kind) Gathers() bool { return k&gathers != 0 }

// Reduces reports whether the operation is a reduction.
func (k Kind) Reduces() bool { return k&reduces != 0 }

// Scans reports whether each rank gets the reduction over a prefix of the ranks.
func (k Kind) Scans() bool { return k&scans != 0 }

// Sources returns the peers whose data reaches a rank, which are lo to hi−1.
func (k Kind) Sources(rank, root, size int) (lo, hi int) {
	switch {
	case !k.Receives(rank, root):
		return 0, 0
	case k.FromRoot():
		return root, root + 1
	case k&exclusive != 0:
		return 0, rank
	case k.Scans():
		return 0, rank + 1
	}
	return 0, size
}

// Reaches reports whether the data of rank from reaches rank to.
func (k Kind) Reaches(from, to, root, size int) bool {
	lo, hi := k.Sources(to, root, size)
	return lo <= from && from < hi
}

// SentIndex returns which of a sender's blocks is for rank to.
func (k Kind) SentIndex(to int) int {
	if k.Scatters() {
		return to
	}
	return 0
}

// ReceivedIndex returns which of a receiver's blocks is from rank from.
func (k Kind) ReceivedIndex(from int) int {
	if k.Gathers() {
		return from
	}
	return 0
}
