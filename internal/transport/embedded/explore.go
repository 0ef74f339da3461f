package embedded

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/mpipe-go/mpipe/internal/transport"
)

// holdFor bounds how long a choice waits for ranks that poll or compute.
const holdFor = 20 * time.Millisecond

// An explorer draws what MPI leaves open: whether a standard send buffers, and
// which sender a receive from any source gets. It holds such a receive back
// until no rank can go on, so that the candidates do not depend on timing.
type explorer struct {
	world *world

	// choosing serializes choices. It is taken before a mailbox's mutex.
	choosing sync.Mutex

	// mu guards the rest, and is taken after a mailbox's mutex.
	mu      sync.Mutex
	sends   []*rand.Rand
	matches []*rand.Rand
	held    []*link
	heldFor time.Duration
}

func newExplorer(j *world) *explorer {
	e := &explorer{world: j}
	for rank := range uint64(j.config.Ranks) {
		e.sends = append(e.sends, rand.New(rand.NewPCG(j.config.Seed, 2*rank)))
		e.matches = append(e.matches, rand.New(rand.NewPCG(j.config.Seed, 2*rank+1)))
	}
	return e
}

// buffers decides for one send. Many bugs need all the sends to go one way,
// which coins would seldom give, so half of the seeds toss none.
func (e *explorer) buffers(rank int) bool {
	if policy := e.world.config.Seed % 4; policy < 2 {
		return policy == 1
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.sends[rank].IntN(2) == 0
}

// candidates returns each source's first letter that m accepts, unless an
// earlier receive might yet take that letter.
func candidates(l *link, m *transport.Message) []*letter {
	var found []*letter
	seen := map[int]bool{}
	for t := l.unexpected.head; t != nil; t = t.next {
		if !m.Matches(t.source, t.tag) || seen[t.source] {
			continue
		}
		seen[t.source] = true
		if first := l.posted.Receiver(t.source, t.tag); first == nil || first == m {
			found = append(found, t)
		}
	}
	slices.SortFunc(found, func(a, b *letter) int { return cmp.Compare(a.source, b.source) })
	return found
}

func take(l *link, m *transport.Message, t *letter) {
	l.posted.Remove(m)
	l.unexpected.find(m.Mode == transport.Receive, func(u *letter) bool { return u == t })
	l.pair(m, t)
}

// settle makes the matches that involve no choice, and notes whether one is
// left. The caller holds the mailbox's mutex.
func (e *explorer) settle(l *link) {
	open := false
	for m := l.posted.Head; m != nil; {
		switch found := candidates(l, m); {
		case len(found) == 0:
			m = m.Next
		case m.Peer == transport.AnySource:
			m, open = m.Next, true
		default:
			take(l, m, found[0])
			m, open = l.posted.Head, false
		}
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.held = slices.DeleteFunc(e.held, func(h *link) bool { return h == l })
	if open {
		e.held = append(e.held, l)
	}
}

// release matches m now if it can be. The caller holds the mailbox's mutex.
func (e *explorer) release(l *link, m *transport.Message) {
	for slices.Contains(slices.Collect(l.posted.All), m) && e.draw(l) {
	}
}

// draw makes l's first open choice. The caller holds the mailbox's mutex.
func (e *explorer) draw(l *link) bool {
	defer e.settle(l)
	for m := range l.posted.All {
		if found := candidates(l, m); len(found) > 0 {
			e.mu.Lock()
			t := found[e.matches[l.box.Rank].IntN(len(found))]
			e.mu.Unlock()
			take(l, m, t)
			return true
		}
	}
	return false
}

// choose makes one choice, for the lowest rank that has one.
func (e *explorer) choose() bool {
	e.mu.Lock()
	e.heldFor = 0
	if len(e.held) == 0 {
		e.mu.Unlock()
		return false
	}
	l := slices.MinFunc(e.held, func(a, b *link) int { return cmp.Compare(a.box.Rank, b.box.Rank) })
	e.mu.Unlock()
	l.box.mu.Lock()
	e.draw(l)
	l.box.unlock(l.box)
	return true
}

func (e *explorer) idle() {
	e.choosing.Lock()
	defer e.choosing.Unlock()
	busy := func(box *mailbox) bool { return !box.Asleep() && !box.returned.Load() }
	for !slices.ContainsFunc(e.world.ranks, busy) && e.choose() {
	}
}

// tick reports whether a choice is open, and makes one that has waited too long.
func (e *explorer) tick(elapsed time.Duration) bool {
	e.mu.Lock()
	open := len(e.held) > 0
	if open {
		e.heldFor += elapsed
	}
	overdue := e.heldFor >= holdFor
	e.mu.Unlock()
	// A sleeper that is making a choice looks stuck, but is not.
	if !e.choosing.TryLock() {
		return true
	}
	defer e.choosing.Unlock()
	if overdue {
		e.choose()
	}
	return open
}
