package comm

import (
	"context"
	"sync"
	"sync/atomic"

	coll "github.com/mpipe-go/mpipe/internal/collective"
	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/transport"
)

// Ranks and tags with special meanings.
const (
	// AnySource receives from whichever rank has sent.
	AnySource = transport.AnySource
	// AnyTag receives a message whatever its tag.
	AnyTag = transport.AnyTag
	// ProcNull is the null rank: sending to it does nothing, and receiving from
	// it gives an empty message at once.
	ProcNull = transport.Nobody
)

// A Tag tells apart the messages between two ranks. A constant of this type,
//
//	const halo comm.Tag[float64] = 7
//
// ties both ends to one element type; a plain number works too. Tags run from
// 0 to 2²³−1, or to the MPI library's limit if that is lower.
type Tag[T any] int

// A Comm is a communicator: a set of ranks with its own space of messages.
// Several goroutines may use it at once, but collectives need one order on all
// its ranks, so concurrent ones each need a [Comm.Dup].
type Comm struct {
	*core
	ctx context.Context
	// cancelable is ctx if it can ever end, and otherwise nil.
	cancelable context.Context
}

// core is what a communicator's copies under different contexts share.
type core struct {
	link transport.Link
	// group is link, converted once, since each conversion is a lookup.
	group                 job.Group
	process               *job.Process
	world                 *world
	rank, size, maxTag    int
	checked, cancelsSends bool

	state atomic.Int32
	activeCalls
	collectiveQueue
	deferredTransfers
	member coll.Member

	mu sync.Mutex
	// requests is the head of the list of those that are pending.
	requests *call

	// private carries sparse exchanges under tag 0, and neighbourhood collectives under
	// the others, once there has been one of either.
	private *Comm
}

// derive returns a communicator over link with c's world and context.
func (c *Comm) derive(link transport.Link) *Comm {
	info := link.Info()
	k := &core{
		link: link, group: link, process: info.Process, world: c.world, rank: link.Rank(), size: link.Size(),
		maxTag: info.MaxTag, checked: info.Checked, cancelsSends: info.CancelsSends,
	}
	k.runner, k.starter = k.runInBackground, k.startDeferred
	k.member.Init(link, &c.member)
	c.world.register(k, true)
	return &Comm{core: k, ctx: c.ctx, cancelable: c.cancelable}
}

// Rank returns the caller's place in the communicator, from 0 to Size−1.
func (c *Comm) Rank() int { return c.rank }

// Size returns the number of ranks.
func (c *Comm) Size() int { return c.size }

// NodeRank returns the caller's place among the job's ranks on its machine.
func (c *Comm) NodeRank() int { return c.link.Info().NodeRank }

// WithContext returns the same communicator, with waits that end when ctx does.
// Communicators made from it inherit ctx.
//
// A blocking call that ends so returns the context's error, and its buffers are
// free at once. A receive has then taken nothing. A send may still arrive. A
// collective still counts as called, and completes unseen when the other ranks
// join it, even if this rank has returned by then. To make that safe, collectives,
// and long messages under MPI, work on copies.
//
// A [Request.Wait] that ends so leaves its request pending.
func (c *Comm) WithContext(ctx context.Context) *Comm {
	with := &Comm{core: c.core, ctx: ctx}
	if ctx.Done() != nil {
		with.cancelable = ctx
	}
	return with
}

// Context returns the communicator's context.
func (c *Comm) Context() context.Context { return c.ctx }
