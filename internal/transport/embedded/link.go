package embedded

import (
	"cmp"
	"slices"
	"sync/atomic"

	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/transport"
)

// A group is a communicator: its ranks' links, in order.
type group struct{ links []*link }

// A link is one rank's end of a group.
type link struct {
	*group
	box   *mailbox
	rank  int
	steps []transport.Step
	slots []growingSlot
	// reader is the waiter that last waited for another rank's slot.
	reader atomic.Pointer[job.Waiter]

	// What follows is written often, so it stays off the line that others read.
	_ [cacheLine]byte
	// matcher is guarded by the mailbox's mutex.
	matcher transport.Matcher[body]
	epoch   transport.Epoch
	// fence is written only for the memory fence that an atomic write is.
	fence atomic.Uint32
	_     [cacheLine]byte

	// Other ranks read these between the two barriers of a collective.
	collective *transport.Collective
	color, key int
	child      *link
	failure    atomic.Pointer[error]
	_          [cacheLine]byte
}

func newGroup(members []*mailbox) *group {
	g := new(group)
	for rank, box := range members {
		l := &link{group: g, box: box, rank: rank, slots: make([]growingSlot, transport.SlotsEach(len(members)))}
		l.steps = transport.Schedule(rank, len(members))
		g.links = append(g.links, l)
		box.mu.Lock()
		box.links[l] = struct{}{}
		box.mu.Unlock()
	}
	return g
}

func (l *link) Rank() int              { return l.rank }
func (l *link) Size() int              { return len(l.links) }
func (l *link) WorldRank(rank int) int { return l.links[rank].box.Rank }

// Info always says that the link is checked: the agreement is how embedded ranks
// meet, and what makes it safe for them to read each other's memory.
func (l *link) Info() transport.Info {
	return transport.Info{Process: &l.box.Process, NodeRank: l.box.Rank, MaxTag: transport.MaxTag, Checked: true, CancelsSends: true, OneProcess: true, SharesMemory: true}
}

// Free has no need to wait: a message has arrived by the time that its send returns.
func (l *link) Free(*job.Waiter) (transport.Lost, error) { return l.discard(), nil }

func (l *link) Place(r *mem.Region, use transport.Use) transport.Placement {
	switch c := use.Collective; {
	case c == nil:
		return transport.AsIs
	case r.Device != nil && c.Kind.Reduces() && c.Op.DeviceFor(r) == nil, r.Device == nil && r.Shape != nil:
		return transport.OnHost
	case r.Shape != nil:
		return transport.OnDevice
	}
	return transport.AsIs
}

func (l *link) Split(w *job.Waiter, color, key int) (transport.Link, error) {
	l.color, l.key, l.child = color, key, nil
	if err := transport.Butterfly(l, w, nil); err != nil {
		return nil, err
	}
	if l.rank == 0 {
		l.makeChildren()
	}
	if err := transport.Butterfly(l, w, nil); err != nil || l.child == nil {
		return nil, err
	}
	child := l.child
	l.child = nil
	return child, nil
}

// makeChildren gives each rank its link in the group of its colour.
func (g *group) makeChildren() {
	colors := map[int][]*link{}
	for _, l := range g.links {
		if l.color >= 0 {
			colors[l.color] = append(colors[l.color], l)
		}
	}
	for _, parents := range colors {
		slices.SortStableFunc(parents, func(a, b *link) int { return cmp.Compare(a.key, b.key) })
		members := make([]*mailbox, len(parents))
		for i, parent := range parents {
			members[i] = parent.box
		}
		for i, child := range newGroup(members).links {
			parents[i].child = child
		}
	}
}

func (l *link) Dup(w *job.Waiter) (transport.Link, error)         { return l.Split(w, 0, 0) }
func (l *link) SplitShared(w *job.Waiter) (transport.Link, error) { return l.Dup(w) }
