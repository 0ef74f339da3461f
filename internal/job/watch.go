package job

import (
	"fmt"
	"strings"
	"time"

	"github.com/mpipe-go/mpipe/internal/job/site"
)

const (
	// askAfter is how long a wait lasts before its peer is asked after.
	askAfter = 500 * time.Millisecond
	// forsakenAfter leaves time for what a returned rank sent to arrive, and
	// for a rank that failed to report first.
	forsakenAfter = 2500 * time.Millisecond
	// maxListed bounds a deadlock report.
	maxListed = 32
)

// A Wait is what a watcher saw of one waiting goroutine.
type Wait struct {
	// Rank waits for Peer. Both are world ranks; Peer may be AnySource or Nobody.
	Rank, Peer int
	// Hopeless says that only a goroutine of the same rank could end the wait.
	Hopeless bool
	stack    site.Stack
}

func (w *Wait) String() string {
	call, line := w.stack.Resolve()
	text := fmt.Sprintf("rank %d waits in %s (%s)", w.Rank, site.Short(call), line)
	switch w.Peer {
	case Nobody:
		return text
	case AnySource:
		return text + " for any rank"
	}
	return fmt.Sprintf("%s for rank %d", text, w.Peer)
}

// A Survey is the state of some processes' waits.
type Survey struct {
	// Stuck has the waits that no context can end, and that nobody has given up.
	Stuck []*Wait
	// Waiting counts the goroutines in such waits, the abandoned too.
	Waiting int
	// Activity changes whenever a waiter comes, is woken or leaves.
	Activity uint64
}

// Watch adds p's waits to s, and ages them by tick. It reports a wait once if
// it outlasts patience, and fails the job if one is for a rank that has returned.
func (p *Process) Watch(s *Survey, tick, patience time.Duration, returned func(worldRank int) bool) {
	var failure *RankError
	p.mu.Lock()
	p.enrolNoted()
	s.Activity += p.wakes
	for _, w := range p.waiters {
		laps := w.laps.Load()
		if !w.asleep && !w.blocked && laps == w.seenLaps {
			continue
		}
		w.seenLaps = laps
		w.age += tick
		if w.Ctx == nil {
			s.Waiting++
		}
		if w.Abandoned.Load() {
			continue
		}
		wait := p.inspect(w, returned)
		if w.Ctx == nil {
			s.Stuck = append(s.Stuck, wait)
		}
		if w.age >= patience && patience > 0 && !w.reported && (w.Peer != Nobody || !w.Passive) {
			w.reported = true
			Report(fmt.Sprintf("after %v, %v", patience, wait))
		}
		if wait.Hopeless && wait.Peer >= 0 && wait.Peer != p.Rank && !hasDeadline(w) {
			if w.forsaken += tick; w.forsaken >= forsakenAfter {
				failure = Deadlock([]*Wait{wait}, returned)
			}
		}
	}
	p.mu.Unlock()
	if failure != nil {
		p.Engine.Fail(failure)
	}
}

func hasDeadline(w *Waiter) bool {
	if w.Ctx == nil {
		return false
	}
	_, ok := w.Ctx.Deadline()
	return ok
}

func (p *Process) inspect(w *Waiter, returned func(int) bool) *Wait {
	wait := &Wait{Rank: p.Rank, Peer: w.Peer, stack: w.Stack}
	if w.Peer >= 0 {
		wait.Peer = w.Link.WorldRank(w.Peer)
	}
	switch {
	case w.age < askAfter:
	case w.Peer == Nobody:
		wait.Hopeless = w.Passive
	case w.Peer != AnySource:
		wait.Hopeless = wait.Peer == p.Rank || returned(wait.Peer)
	default:
		wait.Hopeless = allReturned(w.Link, returned)
	}
	return wait
}

// allReturned asks after one rank before it troubles them all.
func allReturned(l Group, returned func(int) bool) bool {
	all := true
	for i := 1; i < l.Size(); i++ {
		all = returned(l.WorldRank((l.Rank()+i)%l.Size())) && all
		if i == 1 && !all {
			break
		}
	}
	return all
}

// Deadlock describes waits that can never end. It blames a rank that returned
// while awaited, if there is one.
func Deadlock(waits []*Wait, returned func(worldRank int) bool) *RankError {
	culprit, headline := waits[0].Rank, "deadlock:"
	var lines strings.Builder
	for i, w := range waits {
		gone := w.Peer >= 0 && w.Peer != w.Rank && returned(w.Peer)
		if gone && headline == "deadlock:" {
			culprit, headline = w.Peer, "returned while others wait for it:"
		}
		if i < maxListed {
			fmt.Fprintf(&lines, "\n\t%v", w)
			if gone {
				lines.WriteString(", which has returned")
			}
		}
	}
	if len(waits) > maxListed {
		fmt.Fprintf(&lines, "\n\tand %d more", len(waits)-maxListed)
	}
	return Failure(culprit, 1, Errorf(ErrDeadlock, "%s%s", headline, &lines))
}
