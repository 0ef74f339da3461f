package mpi

import (
	"math"

	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/transport"
)

// Between machines, a start of a plan goes to MPI's nonblocking call with no meeting before it. So a rank
// that waits there cannot tell whether the data is on its way, or whether some rank will never come. It
// votes as if it were idle. Before such votes count as a deadlock, the monitors compare how many calls
// the ranks of each plan have begun.

// A plannedLink is what the monitor knows of a link on which ranks start without meeting. The engine's
// mutex guards it.
type plannedLink struct {
	// key is positive, and tells the link from all others of the job.
	key int64
	// begun counts MPI's calls on the link. pending says that the last is under way.
	begun   int64
	pending bool
}

// SkipMeetings implements [transport.Planner].
func (l *link) SkipMeetings() {
	if l.hierarchy != nil && l.hierarchy.across != nil {
		l.hierarchy.across.SkipMeetings()
	}
	// Links that were split off together have one id, but different ranks.
	l.planned = &plannedLink{key: int64(hash(l.id, uint64(l.WorldRank(0)))>>2) + 1}
	l.e.mu.Lock()
	defer l.e.mu.Unlock()
	l.e.planned[l.planned] = struct{}{}
}

// awaitStart is await for a call on such a link.
func (l *link) awaitStart(w *job.Waiter, code uintptr) error {
	e, p := l.e, l.planned
	e.mu.Lock()
	p.begun, p.pending = p.begun+1, true
	e.mu.Unlock()
	l.request.awaitsRanks = true
	err := e.await(w, &l.request, code)
	l.request.awaitsRanks = false
	e.mu.Lock()
	p.pending = false
	e.startsEnded++
	e.mu.Unlock()
	return err
}

// compareStarts fails on all the link's ranks unless they have made as many calls. Otherwise MPI might keep
// a message of the extra ones, and give it to a later communicator.
func (l *link) compareStarts(w *job.Waiter) error {
	total := &sum{l.planned.begun}
	if err := transport.Butterfly(l, w, total); err != nil {
		return err
	}
	same, err := l.onAllRanks(w, total[0] == l.planned.begun*int64(l.size))
	if err == nil && !same {
		err = job.Errorf(job.ErrMismatch, "some ranks have started the plan more often than others")
	}
	return err
}

// A startsCheck is one rank's part in a round of startsAreMoving, and then the least of each number.
type startsCheck struct {
	// next is the key of the next link that has a call pending.
	next int64
	// pending and begun are the numbers of the pending call and of the latest, on this round's link.
	pending, begun int64
	// unchanged is zero if a call has ended since the rank's vote.
	unchanged int64
}

// startsAreMoving reports whether all the ranks of some plan have begun a call that is pending. It is
// collective among the monitors, and takes a round for each link that has such a call.
func (m *monitor) startsAreMoving() bool {
	const none = math.MaxInt64
	e, check := m.e, &m.starts
	for key := int64(0); key != none; key = check.next {
		*check = startsCheck{none, none, none, 0}
		e.mu.Lock()
		if e.startsEnded == m.startsEnded {
			check.unchanged = 1
		}
		for p := range e.planned {
			if p.key == key {
				check.begun = p.begun
			}
			if p.pending && p.key == key {
				check.pending = p.begun
			} else if p.pending && p.key > key {
				check.next = min(check.next, p.key)
			}
		}
		e.mu.Unlock()
		m.reduce(at(check), 4, "MPI_MIN")
		if m.complete(); check.unchanged == 0 || check.pending != none && check.begun >= check.pending {
			return true
		}
	}
	return false
}
