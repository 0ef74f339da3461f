// Package transport is the untyped interface between comm and what moves its
// bytes, with what both transports share.
package transport

import (
	"io"
	"os"
	"sync/atomic"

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

// DeviceBytes is the least device memory that processes pass by CUDA IPC, or in a pipeline. Less is quicker in one
// copy through the host, since processes that share a GPU take long to change turns. The buffers for those ways
// are multiples of it, so tests lower it, alike on all ranks, to reach their limits with little data.
var DeviceBytes = 1 << 20

// A Link is one rank's end of a communicator. Any goroutine may use it as a
// Messenger. The calls of its other parts are made one at a time, and in one
// order on all ranks. What only some transports can do, such as being an
// [Adopter], is found by assertion.
type Link interface {
	job.Group
	Swapper
	Messenger
	Collector
	Signaler
	Splitter
	Info() Info
	// Place says where r, which is not plain, must be for a use.
	Place(r *mem.Region, use Use) Placement
}

// Info is what never changes about a link.
type Info struct {
	Process *job.Process
	// NodeRank is the process's place among those of its machine.
	NodeRank int
	MaxTag   int
	// Checked says that collectives begin with an agreement.
	Checked bool
	// CancelsSends says that Cancel can take back a send.
	CancelsSends bool
	// OneProcess says that the ranks are embedded.
	OneProcess bool
	// SharesMemory says that collectives go through memory that the ranks share, and so begin with a barrier.
	SharesMemory bool
	// PacksPieces says that a collective's send side may be any region that [mem.Region.PacksInPieces].
	PacksPieces bool
}

// A Messenger passes messages between two ranks. They move when some goroutine
// calls the process's Engine.Progress, as a wait does.
type Messenger interface {
	// Start begins to send, receive or probe. It may report that a send is over
	// already, and then need not signal Done.
	Start(m *Message) (over bool)
	// Cancel ends m with ErrCanceled if it can. Otherwise it reports whether m
	// will end without any rank's making a further call.
	Cancel(m *Message) (ending bool)
	// Abandon takes over a message that nobody will wait for, and its region's loan.
	Abandon(m *Message)
}

// A Swapper carries the rounds of a [Butterfly].
type Swapper interface {
	// Steps returns the rank's [Schedule].
	Steps() []Step
	// Swap sends out to step.To, and returns what step.From sent. That is valid until
	// the next Swap.
	Swap(w *job.Waiter, step *Step, out []byte) ([]byte, error)
}

// A Collector moves the data of collectives.
type Collector interface {
	// Offer shows c to the ranks that the next Butterfly meets. See [Collective.Met]. If this rank
	// sends anything in c, some call of Collective must follow.
	Offer(c *Collective) Remarks
	Collective(w *job.Waiter, c *Collective) error
}

// A Signaler lets ranks of one machine wait for each other's writes to shared memory.
type Signaler interface {
	// Await returns when a word, which rank from writes and which only grows, is at least some value.
	Await(w *job.Waiter, from int, word *atomic.Uint64, least uint64) error
	// Wake follows each write to a word that a rank may await.
	Wake(rank int)
}

// A Notifier is a link whose ranks are processes.
type Notifier interface {
	// When has the rank's progress call f once, as soon as a word of shared memory is at least some value.
	When(word *atomic.Uint64, least uint64, f func())
}

// A Splitter makes links and frees them.
type Splitter interface {
	// Split returns a link for each colour, or nil for a negative one.
	Split(w *job.Waiter, color, key int) (Link, error)
	// SplitShared returns a link among the ranks that share memory.
	SplitShared(w *job.Waiter) (Link, error)
	Dup(w *job.Waiter) (Link, error)
	// Free is called after an agreement, with no message of this rank's under way.
	// It drops the messages that nobody received, and returns them as lost.
	Free(w *job.Waiter) (lost Lost, err error)
}

// An Adopter shares communicators with C code.
type Adopter interface {
	// Handle returns the link's MPI_Comm, and Adopt makes a link of one.
	Handle() uintptr
	Adopt(w *job.Waiter, handle uintptr) (Link, error)
}

// A Planner is a link that can run collectives with no Butterfly before them.
type Planner interface {
	// SkipMeetings says that all later ones come so. Every rank of the link calls it.
	SkipMeetings()
}

// A FileOpener has its own way to read and write files.
type FileOpener interface {
	// OpenFile takes over a file that os.OpenFile has opened with a flag. It is not collective.
	OpenFile(f *os.File, flag int) (File, error)
}

// A File is one rank's handle. Any goroutine may use it. An *os.File is one.
type File interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
	Sync() error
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

// The placements.
const (
	AsIs Placement = iota
	// OnHost and OnDevice mean a contiguous copy.
	OnHost
	OnDevice
)
