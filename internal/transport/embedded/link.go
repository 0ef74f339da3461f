package embedded

import (
	"cmp"
	"errors"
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
	box  *mailbox
	rank int
	pegs []peg

	// What follows is written often, so it stays off the line that others read.
	_ [cacheLine]byte
	// posted and unexpected are guarded by the mailbox's mutex.
	posted     transport.Queue
	unexpected letters
	// epoch counts this rank's butterflies.
	epoch uint64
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
		g.links = append(g.links, &link{group: g, box: box, rank: rank, pegs: make([]peg, 2*transport.Steps(len(members)))})
	}
	return g
}

func (l *link) Process() *job.Process  { return &l.box.Process }
func (l *link) Rank() int              { return l.rank }
func (l *link) Size() int              { return len(l.links) }
func (l *link) WorldRank(rank int) int { return l.links[rank].box.Rank }
func (l *link) NodeRank() int          { return l.box.Rank }
func (l *link) MaxTag() int            { return transport.MaxTag }
func (l *link) Free() error            { return nil }

// Checked is always true: the agreement is how embedded ranks meet, and what
// makes it safe for them to read each other's memory.
func (l *link) Checked() bool { return true }

func (l *link) Place(r *mem.Region, use transport.Use) transport.Placement {
	switch c := use.Collective; {
	case c == nil:
		return transport.AsIs
	case r.Device != nil && c.Kind.Reduces(), r.Device == nil && r.Shape != nil:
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
		l.deal()
	}
	if err := transport.Butterfly(l, w, nil); err != nil || l.child == nil {
		return nil, err
	}
	child := l.child
	l.child = nil
	return child, nil
}

// deal gives each rank its link in the group of its colour.
func (g *group) deal() {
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

var errNoMPI = job.Errorf(errors.ErrUnsupported, "embedded ranks have no MPI_Comm: start the program with mpiexec")

func (l *link) Handle() (uintptr, error) { return 0, errNoMPI }

func (l *link) Adopt(*job.Waiter, uintptr) (transport.Link, error) { return nil, errNoMPI }
