package embedded

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/mpipe-go/mpipe/internal/job"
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

func newExplorer(w *world) *explorer {
	e := &explorer{world: w}
	for rank := range uint64(w.config.Ranks) {
		e.sends = append(e.sends, rand.New(rand.NewPCG(w.config.Seed, 2*rank)))
		e.matches = append(e.matches, rand.New(rand.NewPCG(w.config.Seed, 2*rank+1)))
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

// candidates returns each source's first message that m accepts, unless an
// earlier receive might yet take that message.
func candidates(l *link, m *transport.Message) []*arrival {
	var found []*arrival
	seen := map[int]bool{}
	for a := range l.matcher.Unexpected.All {
		if !m.Entry.Accepts(a.Envelope) || seen[a.Source] {
			continue
		}
		seen[a.Source] = true
		if first := l.matcher.Receives.Accepting(a.Envelope); first == nil || first == m {
			found = append(found, a)
		}
	}
	slices.SortFunc(found, func(a, b *arrival) int { return cmp.Compare(a.Source, b.Source) })
	return found
}

// posted returns l's receives in order, and then its probes.
func posted(l *link) []*transport.Message {
	return slices.AppendSeq(slices.Collect(l.matcher.Receives.All), l.matcher.Probes.All)
}

func take(l *link, m *transport.Message, a *arrival) {
	if l.matcher.Unpost(m); m.Mode == transport.Probe {
		m.Describe(&a.Header)
		l.box.Signal(&m.Done)
		return
	}
	l.matcher.Remove(a)
	l.pair(m, a)
}

// settle makes the matches that involve no choice, and notes whether one is
// left. The caller holds the mailbox's mutex.
func (e *explorer) settle(l *link) {
	open := false
	for rest := posted(l); len(rest) > 0; {
		switch m, found := rest[0], candidates(l, rest[0]); {
		case len(found) == 0:
			rest = rest[1:]
		case m.Peer == transport.AnySource:
			rest, open = rest[1:], true
		default:
			take(l, m, found[0])
			rest, open = posted(l), false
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
	for m.Entry.Queued() && e.draw(l) {
	}
}

// draw makes l's first open choice. The caller holds the mailbox's mutex.
func (e *explorer) draw(l *link) bool {
	defer e.settle(l)
	for _, m := range posted(l) {
		if found := candidates(l, m); len(found) > 0 {
			e.mu.Lock()
			a := found[e.matches[l.box.Rank].IntN(len(found))]
			e.mu.Unlock()
			take(l, m, a)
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
	busy := func(box *mailbox) bool { return !box.Asleep() && box.Phase() != job.Finished }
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
