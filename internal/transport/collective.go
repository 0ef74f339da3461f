package transport

import (
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/mem/strided"
	"github.com/mpipe-go/mpipe/internal/reduce"
)

// A Side is one rank's send or receive memory. It is contiguous, but see [Info.PacksPieces]. Its Elem is always set.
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

// BlockLen returns the length of the i-th block.
func (s *Side) BlockLen(i int) int {
	_, n := s.Span(i)
	return n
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
	// InPlace says that the callers on all ranks passed one memory for their own block on both
	// sides, though a rank may since have staged them apart. Unchecked, it speaks for this rank.
	InPlace bool
	// Met says that every rank has called Offer with its part, has not changed the
	// part since, and has then completed a Butterfly. A transport that reads the
	// other ranks' buffers needs no further barrier before it does so.
	Met bool
	// Remarks has all that those calls of Offer returned.
	Remarks Remarks
}

// Remarks are what a rank tells the others of its offer.
type Remarks uint8

// The remarks.
const (
	// Declines says that the rank has not shown its part, so the data must go another way.
	Declines Remarks = 1 << iota
	// HasMore says that the rank has shown only a piece of it.
	HasMore
	// HostOnly says that all the rank's buffers are on the host, and HasDevice that one is not.
	HostOnly
	HasDevice
	// Direct says that some of the rank's data moves straight between the ranks' own memories.
	Direct
)

// Whereabouts returns HostOnly or HasDevice.
func (c *Collective) Whereabouts() Remarks {
	if c.Recv.Device != nil || c.Send.Device != nil && c.Send.Lazy() == nil {
		return HasDevice
	}
	return HostOnly
}

// Copier returns how a rank among some copies data to a receive buffer. It guesses that all have as much
// as this one.
func (c *Collective) Copier(ranks int) func(dst, src []byte) {
	if ranks*(c.Send.Size()+c.Recv.Size()) >= strided.Uncached {
		return strided.Stream
	}
	return strided.Move
}

// Sent returns the block that c's rank has for rank to.
func (c *Collective) Sent(to int) mem.Region { return c.Send.Block(c.Kind.SentIndex(to)) }

// Received returns the block that c's rank keeps for rank from.
func (c *Collective) Received(from int) mem.Region { return c.Recv.Block(c.Kind.ReceivedIndex(from)) }
