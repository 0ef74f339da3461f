package transport

import (
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/reduce"
)

// A Kind is a collective operation.
type Kind uint8

// The kinds. Those from Reduce on are reductions.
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

// FromRoot reports whether the root alone sends.
func (k Kind) FromRoot() bool { return k == Bcast || k == Scatter }

// ToRoot reports whether the root alone receives.
func (k Kind) ToRoot() bool { return k == Gather || k == Reduce }

// Deals reports whether a sender has a block for each rank.
func (k Kind) Deals() bool { return k == Scatter || k == Alltoall || k == ReduceScatter }

// Collects reports whether a receiver has a block from each rank.
func (k Kind) Collects() bool { return k == Gather || k == Allgather || k == Alltoall }

// Reduces reports whether the operation is a reduction.
func (k Kind) Reduces() bool { return k >= Reduce }

// A Side is one rank's contiguous send or receive memory. Its Elem is always set.
type Side struct {
	mem.Region
	// Count is the length of every block, unless Counts and Displs are set.
	Count          int
	Counts, Displs []int
}

// Block returns the i-th block. A side with only one has it at index 0.
func (s *Side) Block(i int) mem.Region { return s.Sub(s.Span(i)) }

// Span returns where the i-th block starts, and its length.
func (s *Side) Span(i int) (lo, n int) {
	if s.Counts != nil {
		return s.Displs[i], s.Counts[i]
	}
	return i * s.Count, s.Count
}

// BlockBytes returns the memory of a plain side's i-th block.
func (s *Side) BlockBytes(i int) []byte {
	lo, n := s.Span(i)
	if n == 0 {
		return nil
	}
	return s.Bytes()[lo*s.Elem.Size:][:n*s.Elem.Size]
}

// A Collective is one rank's part in a collective operation. Send and Recv do
// not overlap, except that a rank's own block may be the same memory in both,
// outside Alltoall and ReduceScatter. The root of a Bcast has only Send.
type Collective struct {
	Kind       Kind
	Root       int
	Send, Recv Side
	Op         *reduce.Op
	// Varying marks the forms whose blocks differ in length.
	Varying bool
	// Nonblocking says that the user's call was, which C ranks can tell.
	Nonblocking bool
	// Huge says that on some rank a buffer has 2³¹ bytes or more. Only an
	// agreement can know it.
	Huge bool
	// Met says that all the ranks have offered their parts, as they are now, and
	// then ended a Butterfly.
	Met bool
}

// SentIndex returns which of a sender's blocks is for rank to.
func (k Kind) SentIndex(to int) int {
	if k.Deals() {
		return to
	}
	return 0
}

// ReceivedIndex returns which of a receiver's blocks is from rank from.
func (k Kind) ReceivedIndex(from int) int {
	if k.Collects() {
		return from
	}
	return 0
}

// Sent returns the block that c's rank has for rank to.
func (c *Collective) Sent(to int) mem.Region { return c.Send.Block(c.Kind.SentIndex(to)) }

// Received returns the block that c's rank keeps for rank from.
func (c *Collective) Received(from int) mem.Region { return c.Recv.Block(c.Kind.ReceivedIndex(from)) }
