// Package collective is one rank's part in a collective call, from the buffers
// that the user passed to the call of the transport. A [Part] goes through these
// steps:
//
//  1. [Part.Begin] looks the kind up in transport's table, and [Bind] takes the
//     buffers that the rank uses (part.go, bind.go).
//  2. [Part.Prepare] checks the arguments, divides the buffers into blocks and
//     stages them (prepare.go, layout.go, stage.go).
//  3. [Part.Agree] has the ranks compare their calls (agree.go, record.go). Short
//     data travels inline, inside that exchange (inline.go). If need be, the ranks
//     also learn counts (counts.go), compare what their reduction functions compute
//     (verify.go), or work out one error for all (explain.go).
//  4. [Part.Execute] moves the data that did not travel inline (execute.go), which
//     among neighbours takes messages (neighbors.go). A planned call may skip step 3 (plan.go).
//  5. [Part.Finish] commits the receive buffer, and [Part.Release] ends the call.
//
// Steps 3 and 4 involve the other ranks. A communicator takes them for one call
// at a time, possibly on another goroutine than the caller's. An [Order] detects
// callers that leave the order of those calls to chance.
package collective

import (
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/mpipe-go/mpipe/internal/bind"
	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/mem/elem"
	"github.com/mpipe-go/mpipe/internal/transport"
)

// A Form is one of the collective functions, such as Gatherv or Igather. Short
// forms such as GatherValue share the Form of the call that they abbreviate.
type Form struct {
	name                 string
	hash                 uint64
	kind                 transport.Kind
	varying, nonblocking bool
	// amongNeighbors says that the data goes only along the edges of a topology.
	amongNeighbors bool
}

// NewForm returns the form of a blocking call whose blocks have one length.
func NewForm(name string, kind transport.Kind) *Form {
	return &Form{name: name, hash: xxh3.HashString(name) | 1, kind: kind}
}

// NewForms returns the forms of a call and of its nonblocking twin. varying says
// that their blocks may differ in length.
func NewForms(name string, kind transport.Kind, varying bool) (blocking, nonblocking *Form) {
	blocking, nonblocking = NewForm(name, kind), NewForm("I"+strings.ToLower(name[:1])+name[1:], kind)
	blocking.varying, nonblocking.varying, nonblocking.nonblocking = varying, varying, true
	return blocking, nonblocking
}

// A Member is what a rank keeps for the collectives of one communicator.
type Member struct {
	link transport.Link
	// swapper is link, converted once, since each conversion is a lookup.
	swapper    transport.Swapper
	rank, size int
	// checked says that the ranks agree before they move data.
	checked bool
	// sharesMemory and packsPieces are the link's.
	sharesMemory, packsPieces bool
	Order                     Order
	// Neighbors is nil unless the communicator has a topology.
	Neighbors *Neighbors
}

// Init makes m the member at one end of link. parent is the rank's Member of the
// communicator from which this one was made, or a zero Member.
func (m *Member) Init(link transport.Link, parent *Member) {
	m.link, m.swapper = link, link
	info := link.Info()
	m.rank, m.size, m.checked = link.Rank(), link.Size(), info.Checked
	m.sharesMemory, m.packsPieces = info.SharesMemory, info.PacksPieces
	m.Order.init(&parent.Order)
}

// Terms are what the caller adds to the buffers of a call, before [Part.Prepare].
type Terms struct {
	// Elem is the element type. A call with buffers takes it from them.
	Elem *elem.Type
	// Detail is anything else that the ranks must agree on, in words.
	Detail string
	// Bad is what is wrong with this rank's arguments. The agreement tells the
	// other ranks, so that all fail alike.
	Bad error
	// Private says that the caller may give up and leave. The transport then works
	// on copies, and steps 3 and 4 do not touch the caller's buffers.
	Private bool
	// Plan is set in the call that makes one, and in each of its starts.
	Plan *Plan
}

// A Part is one rank's part in a collective call. It can be reused after
// [Part.Release], and then allocates nothing.
type Part struct {
	// Collective is what the transport is given.
	transport.Collective
	SendBuffer, RecvBuffer buffer
	Terms                  Terms

	form   *Form
	member *Member
	waiter *job.Waiter
	entry  entry
	// neighbors is set in a neighbourhood collective.
	neighbors *Neighbors

	// count is the length of every block, or unknown.
	count int
	// keepsOwn marks the root of a Scatter in place, which receives nothing.
	keepsOwn bool
	counts   countExchange
	// late receives for a private call that learns its counts, since the caller
	// may be gone by the time that its container could be sized.
	late mem.Region

	// agreement compares the calls and carries inline data. confirmation reports
	// what the ranks have found out since.
	agreement, confirmation record
	// inline says that the agreement has brought all the data.
	inline bool
	// unstaged says that staging has been left to Agree, since device work is queued on the buffers.
	unstaged bool
	// enqueued says that the rank is alone, and that its data moves in the order of a device's queue.
	enqueued bool
	// sameBuffer says that the user passed one buffer for both sides.
	sameBuffer bool
	// digest is a hash of what this rank's reduction function has computed.
	digest uint64
	// internal is a collective that the agreement needs for itself.
	internal transport.Collective
}

// A buffer is the send or the receive buffer of a Part.
type buffer struct {
	bind.Buffer
	// Used says that this rank has this side at all.
	Used   bool
	layout layout
	// copy is the staged copy, once the container has been let go.
	copy mem.Region
}

// unknown is a count that has yet to be learned from the other ranks.
const unknown = -1

// Begin starts a call of form f. It returns an error if root is no rank; the rank
// must still take part, with that error as [Terms.Bad].
func (p *Part) Begin(m *Member, f *Form, root int) error {
	p.member, p.form = m, f
	p.SendBuffer.DefersWait, p.RecvBuffer.DefersWait = true, true
	p.Kind, p.Varying, p.Nonblocking, p.Root = f.kind, f.varying, f.nonblocking, root
	if uint(root) >= uint(m.size) {
		return badArgument("there is no rank %d to be the root: the communicator has ranks 0 to %d", root, m.size-1)
	}
	if f.amongNeighbors {
		if p.neighbors = m.Neighbors; p.neighbors == nil {
			return badArgument("the communicator has no neighbours: make one that does with Cart or Graph")
		}
	}
	p.SendBuffer.Used, p.RecvBuffer.Used = f.kind.Sends(m.rank, root), f.kind.Receives(m.rank, root)
	return nil
}

// Form returns the form of the call.
func (p *Part) Form() *Form { return p.form }

// Bytes returns the size of the rank's buffers.
func (p *Part) Bytes() (n int) {
	for _, b := range []*buffer{&p.SendBuffer, &p.RecvBuffer} {
		if b.User.Len > 0 && !b.Deferred() {
			n += b.User.Size()
		}
	}
	return n
}

// Disown gives the caller of a private call its buffers back. The call goes on
// with its copies, and may be doing so on another goroutine.
func (p *Part) Disown() {
	p.SendBuffer.disown()
	p.RecvBuffer.disown()
}

func (b *buffer) disown() {
	if wire := b.Wire(); wire != &b.User {
		b.copy = *wire
		b.Disown()
	}
	b.Release()
}

// Release ends the call, and leaves p ready for another.
func (p *Part) Release() {
	p.SendBuffer.Used, p.RecvBuffer.Used = false, false
	if p.SendBuffer.isBound() {
		p.SendBuffer.release()
	}
	if p.RecvBuffer.isBound() {
		p.RecvBuffer.release()
	}
	if p.late.Loan != nil {
		p.late.Return()
		p.late = mem.Region{}
	}
	p.Collective = transport.Collective{}
	p.Terms = Terms{}
	p.member, p.neighbors, p.entry = nil, nil, entry{}
	p.keepsOwn, p.inline, p.counts.learns, p.digest = false, false, false, 0
	p.unstaged, p.enqueued = false, false
}

func (b *buffer) isBound() bool { return b.User.Elem != nil || b.copy.Loan != nil }

func (b *buffer) release() {
	b.Release()
	if b.copy.Loan != nil {
		b.copy.Return()
		b.copy = mem.Region{}
	}
}

// sendBlocks and recvBlocks return how many blocks a sender and a receiver have.
func (p *Part) sendBlocks() int {
	switch {
	case !p.Kind.Scatters():
		return 1
	case p.neighbors != nil:
		return len(p.neighbors.Out)
	}
	return p.member.size
}

func (p *Part) recvBlocks() int {
	switch {
	case !p.Kind.Gathers():
		return 1
	case p.neighbors != nil:
		return len(p.neighbors.In)
	}
	return p.member.size
}

// sources returns the ranks whose data reaches this one, which are lo to hi−1. Among
// neighbours it returns the range of their indices.
func (p *Part) sources() (lo, hi int) {
	if p.neighbors != nil {
		return 0, len(p.neighbors.In)
	}
	return p.Kind.Sources(p.member.rank, p.Root, p.member.size)
}

func badArgument(format string, args ...any) error {
	return job.Errorf(job.ErrArgument, format, args...)
}

func mismatch(format string, args ...any) error {
	return job.Errorf(job.ErrMismatch, format, args...)
}
