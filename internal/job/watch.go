package job

import (
	"fmt"
	"strings"
	"time"

	"github.com/mpipe-go/mpipe/internal/job/site"
)

const (
	// askAfter is how long a wait lasts before we ask whether its peer has finished.
	askAfter = 500 * time.Millisecond
	// finishedPeerGrace leaves time for what a finished rank sent to arrive, and
	// for a rank that failed to report first.
	finishedPeerGrace = 2500 * time.Millisecond
	// maxListed bounds a deadlock report.
	maxListed = 32
)

// A patienceTimer runs out once.
type patienceTimer struct {
	elapsed time.Duration
	over    bool
}

// runsOut adds a tick. A patience of zero never runs out.
func (t *patienceTimer) runsOut(tick, patience time.Duration) bool {
	if t.elapsed += tick; t.over || patience <= 0 || t.elapsed < patience {
		return false
	}
	t.over = true
	return true
}

// A Wait is what a watcher saw of one waiting goroutine.
type Wait struct {
	// Rank waits for Peer. Both are world ranks; Peer may be AnySource or Nobody.
	Rank, Peer int
	// Place is the call and its line, once [Wait.Resolve] has worked them out.
	Place string
	// Hopeless says that only a goroutine of the same rank could end the wait.
	Hopeless bool `json:"-"`
	stack    site.Stack
}

// Resolve sets Place, so that another process can print the wait.
func (w *Wait) Resolve() {
	if w.Place == "" {
		call, line := w.stack.Resolve()
		w.Place = fmt.Sprintf("%s (%s)", site.Short(call), line)
	}
}

// text describes the wait. gone says that its peer has finished.
func (w *Wait) text(verb string, gone bool) string {
	w.Resolve()
	text := fmt.Sprintf("rank %d %s in %s", w.Rank, verb, w.Place)
	switch {
	case w.Peer == Nobody:
		return text
	case w.Peer == AnySource:
		return text + " for any rank"
	case gone:
		return fmt.Sprintf("%s for rank %d, which has returned", text, w.Peer)
	}
	return fmt.Sprintf("%s for rank %d", text, w.Peer)
}

// A Survey is the state of some processes' waits.
type Survey struct {
	// Stuck has the waits that no context can end, and that nobody has given up.
	Stuck []*Wait
	// Waiting counts the goroutines in such waits, the abandoned too.
	Waiting int
	// Activity changes whenever a wait begins or ends.
	Activity uint64
}

// Watch adds p's waits to s, and ages them by tick. It reports a wait once if it
// outlasts patience. It fails the job if the rank's own goroutine waits for a
// rank that has finished, since that rank can then never return.
func (p *Process) Watch(s *Survey, tick, patience time.Duration, finished func(worldRank int) bool) {
	var failure *RankError
	p.mu.Lock()
	p.enrollBlocker()
	s.Activity += p.activity
	reports := 0
	for w := range p.allWaiters {
		polls := w.polls.Load()
		if !w.armed.Load() && !w.blocked && polls == w.seenPolls {
			continue
		}
		w.seenPolls = polls
		overdue := w.age.runsOut(tick, patience)
		if w.Ctx == nil {
			s.Waiting++
		}
		if w.Abandoned.Load() || w.Listening {
			continue
		}
		wait := p.inspect(w, finished)
		if w.Ctx == nil {
			s.Stuck = append(s.Stuck, wait)
		}
		// A passive waiter's delegate has the more useful report.
		if overdue && (w.Delegate == nil || !w.Delegate.enrolled) && reports < maxListed {
			reports++
			Report(fmt.Sprintf("after %v, %s", patience, wait.text("waits", p.awaitsFinishedRank(wait))))
		}
		if endless := p.waitForFinishedRank(w, tick, finished); endless != nil {
			failure = Deadlock([]*Wait{endless}, finished)
		}
	}
	p.watchPolls(tick, patience, finished)
	p.watchShutdown(tick, patience, finished)
	p.mu.Unlock()
	if failure != nil {
		p.Engine.Fail(failure)
	}
}

func (p *Process) describe(w *Waiter) *Wait {
	wait := &Wait{Rank: p.Rank, Peer: w.Peer, Place: w.place, stack: w.Stack}
	if w.Peer >= 0 {
		wait.Peer = w.Link.WorldRank(w.Peer)
	}
	return wait
}

func (p *Process) inspect(w *Waiter, finished func(int) bool) *Wait {
	wait := p.describe(w)
	switch {
	case w.age.elapsed < askAfter:
	case w.Peer == Nobody:
		wait.Hopeless = w.Passive
	case w.Peer != AnySource:
		wait.Hopeless = wait.Peer == p.Rank || finished(wait.Peer)
	default:
		wait.Hopeless = allFinished(w.Link, finished)
	}
	return wait
}

// awaitsFinishedRank reports whether a wait is for another rank, which has finished.
func (p *Process) awaitsFinishedRank(w *Wait) bool {
	return w.Hopeless && w.Peer >= 0 && w.Peer != p.Rank
}

// waitForFinishedRank returns the wait that keeps the rank's own goroutine for ever, if
// w is that goroutine's and there is one. Any other goroutine may be a listener
// that the rank means to leave behind.
func (p *Process) waitForFinishedRank(w *Waiter, tick time.Duration, finished func(int) bool) *Wait {
	worker := w
	if w.Delegate != nil && w.Delegate.enrolled {
		worker = w.Delegate
	}
	if w.Ctx != nil || worker.age.elapsed < askAfter {
		return nil
	}
	wait := p.inspect(worker, finished)
	if !p.awaitsFinishedRank(wait) {
		return nil
	}
	if w.goroutine.CompareAndSwap(unknownGoroutine, askedGoroutine) {
		w.Wake()
	}
	if w.sincePeerFinished += tick; w.sincePeerFinished < finishedPeerGrace || w.goroutine.Load() != rankGoroutine {
		return nil
	}
	return wait
}

// watchShutdown has a finished rank report the next if that keeps the job from
// ending. So a slow rank is named once, however many wait for it.
func (p *Process) watchShutdown(tick, patience time.Duration, finished func(int) bool) {
	if p.Phase() != Finished || patience <= 0 {
		return
	}
	// Under MPI the answer takes a moment, so the question comes early.
	next := (p.Rank + 1) % p.Size
	running := p.sinceFinish.elapsed >= patience/2 && !finished(next)
	if p.sinceFinish.runsOut(tick, patience) && running {
		Report(fmt.Sprintf("after %v, rank %d has returned and waits for rank %d to return", patience, p.Rank, next))
	}
}

// allFinished asks after one rank before it troubles them all.
func allFinished(g Group, finished func(int) bool) bool {
	all := true
	for i := 1; i < g.Size(); i++ {
		all = finished(g.WorldRank((g.Rank()+i)%g.Size())) && all
		if i == 1 && !all {
			break
		}
	}
	return all
}

// Deadlock describes waits that can never end. It blames a rank that returned
// while awaited, if there is one.
func Deadlock(waits []*Wait, finished func(worldRank int) bool) *RankError {
	culprit, headline := waits[0].Rank, "deadlock:"
	var lines strings.Builder
	for i, w := range waits {
		gone := w.Peer >= 0 && w.Peer != w.Rank && finished(w.Peer)
		if gone && headline == "deadlock:" {
			culprit, headline = w.Peer, "returned while others wait for it:"
		}
		if i < maxListed {
			lines.WriteString("\n\t" + w.text("waits", gone))
		}
	}
	if len(waits) > maxListed {
		fmt.Fprintf(&lines, "\n\tand %d more", len(waits)-maxListed)
	}
	return Failure(culprit, 1, Errorf(ErrDeadlock, "%s%s", headline, &lines))
}
