package transport

// A Kind is a collective operation. Its row in the table below says how data
// flows between the ranks.
type Kind uint8

// The kinds.
const (
	Barrier Kind = iota
	Bcast
	Scatter
	Gather
	Allgather
	Alltoall
	Reduce
	Allreduce
	ReduceScatter
	Scan
	Exscan
)

var kinds = [...]struct {
	senders, receivers rankSet
	// scatters says that a sender has a block for each rank, and gathers that a
	// receiver has a block from each rank. Otherwise that side has one block.
	scatters, gathers bool
	// reduces says that a receiver gets the reduction of the blocks sent to it.
	reduces bool
	sources sources
}{
	Barrier:       {senders: noRank, receivers: noRank},
	Bcast:         {senders: theRoot, receivers: otherRanks},
	Scatter:       {senders: theRoot, receivers: allRanks, scatters: true},
	Gather:        {senders: allRanks, receivers: theRoot, gathers: true},
	Allgather:     {senders: allRanks, receivers: allRanks, gathers: true},
	Alltoall:      {senders: allRanks, receivers: allRanks, scatters: true, gathers: true},
	Reduce:        {senders: allRanks, receivers: theRoot, reduces: true},
	Allreduce:     {senders: allRanks, receivers: allRanks, reduces: true},
	ReduceScatter: {senders: allRanks, receivers: allRanks, reduces: true, scatters: true},
	Scan:          {senders: allRanks, receivers: allRanks, reduces: true, sources: lowerRanksAndItself},
	Exscan:        {senders: allRanks, receivers: allRanks, reduces: true, sources: lowerRanks},
}

// A rankSet is a set of ranks, described by their relation to the root.
type rankSet uint8

const (
	noRank     rankSet = 0
	theRoot    rankSet = 1
	otherRanks rankSet = 2
	allRanks           = theRoot | otherRanks
)

func (s rankSet) has(rank, root int) bool {
	if rank == root {
		return s&theRoot != 0
	}
	return s&otherRanks != 0
}

// sources says which senders' data reaches a receiver.
type sources uint8

const (
	allSenders sources = iota
	lowerRanksAndItself
	lowerRanks
)

// Sends reports whether a rank has a send buffer.
func (k Kind) Sends(rank, root int) bool { return kinds[k].senders.has(rank, root) }

// Receives reports whether a rank has a receive buffer.
func (k Kind) Receives(rank, root int) bool { return kinds[k].receivers.has(rank, root) }

// FromRoot reports whether the root alone sends.
func (k Kind) FromRoot() bool { return kinds[k].senders == theRoot }

// ToRoot reports whether the root alone receives.
func (k Kind) ToRoot() bool { return kinds[k].receivers == theRoot }

// Scatters reports whether a sender has a block for each rank.
func (k Kind) Scatters() bool { return kinds[k].scatters }

// Gathers reports whether a receiver has a block from each rank.
func (k Kind) Gathers() bool { return kinds[k].gathers }

// Reduces reports whether the operation is a reduction.
func (k Kind) Reduces() bool { return kinds[k].reduces }

// Scans reports whether each rank gets the reduction over a prefix of the ranks.
func (k Kind) Scans() bool { return kinds[k].sources != allSenders }

// Sources returns the peers whose data reaches a rank, which are lo to hi−1.
func (k Kind) Sources(rank, root, size int) (lo, hi int) {
	switch {
	case !k.Receives(rank, root):
		return 0, 0
	case k.FromRoot():
		return root, root + 1
	case kinds[k].sources == lowerRanksAndItself:
		return 0, rank + 1
	case kinds[k].sources == lowerRanks:
		return 0, rank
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
