// Package transport is the untyped interface between comm and what moves its
// bytes, with what both transports share.
package transport

import (
	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/mem"
)

// Ranks and tags with special meanings.
const (
	AnySource = job.AnySource
	AnyTag    = -1
	// Nobody is the null rank.
	Nobody = job.Nobody
)

// MaxTag is the highest tag on embedded ranks, and the limit of Open MPI on UCX.
const MaxTag = 1<<23 - 1

// EagerBytes is the most that a standard send buffers, where the choice is ours.
// It is about what MPI libraries allow, so a program that would hang under them
// hangs on embedded ranks too.
const EagerBytes = 4096

// A Link is one rank's end of a communicator. Any goroutine may pass
// messages; Swap, Collective and the calls that make or free links are made
// one at a time, and in one order on all ranks.
type Link interface {
	Process() *job.Process
	Rank() int
	Size() int
	// WorldRank translates a rank of this link.
	WorldRank(rank int) int
	MaxTag() int
	// Checked reports whether collectives begin with an agreement.
	Checked() bool

	// Place says where r, which is not plain, must be for a use.
	Place(r *mem.Region, use Use) Placement

	// Start begins to send, receive or probe. It may report that a send is over
	// already, and then need not set Done.
	Start(m *Message) (over bool)
	// Test makes progress and reports whether m is over.
	Test(m *Message) bool
	// Linger is Test for a caller with nothing else to do. It may go on trying
	// for a few microseconds.
	Linger(m *Message) bool
	// Cancel ends m with ErrCanceled if it has not been matched. It reports
	// false for a send that the transport cannot take back.
	Cancel(m *Message) bool
	// Revokes reports whether Cancel can take back a send.
	Revokes() bool
	// Abandon takes over a message that nobody will wait for, and its region's loan.
	Abandon(m *Message)

	// Swap sends out to one rank and returns what another sent, valid until the
	// next Swap. Either rank may be Nobody. See [Butterfly], its only caller.
	Swap(w *job.Waiter, step Step, to, from int, out []byte) ([]byte, error)
	// Offer shows c to the ranks that the next Butterfly meets. See [Collective.Met].
	Offer(c *Collective)
	Collective(w *job.Waiter, c *Collective) error

	// Split returns a link for each colour, or nil for a negative one.
	Split(w *job.Waiter, color, key int) (Link, error)
	// SplitShared returns a link among the ranks that share memory.
	SplitShared(w *job.Waiter) (Link, error)
	Dup(w *job.Waiter) (Link, error)
	Free() error

	// Handle returns the link's MPI_Comm, and Adopt makes a link of one.
	Handle() (uintptr, error)
	Adopt(w *job.Waiter, handle uintptr) (Link, error)
	// NodeRank returns the process's place among those of its machine.
	NodeRank() int
}

// A Use is what a buffer is wanted for. The zero Use is a plain send or receive.
type Use struct {
	Collective *Collective
	// Matched marks the receive of a message that has been matched already.
	Matched bool
	// Own marks a message that is, or may be, from a rank to itself.
	Own bool
}

// A Placement says where a transport wants a buffer's elements.
type Placement uint8

// The placements. The last two mean a contiguous copy.
const (
	AsIs Placement = iota
	OnHost
	OnDevice
)
