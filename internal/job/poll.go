package job

import (
	"fmt"
	"sync/atomic"
	"time"
)

// A program that calls Test or Iprobe in a loop waits too, but may stop at any
// moment. So such a loop is never an error, and only gets a report.

// polls is what the watcher knows of the program's own polling.
type polls struct {
	// wanted asks the next poll to describe itself, once for each tick.
	wanted atomic.Bool
	// inVain says that no operation has completed since the last poll was described.
	inVain atomic.Bool

	// The process's mutex guards the rest.
	latest *Wait
	age    patienceTimer
	// unseen is the time since a poll last described itself.
	unseen time.Duration
}

// pollGap is the longest pause between the polls of one loop.
const pollGap = 2 * time.Second

// Completed is called when any of the program's operations is complete. A rank
// that gets something done between its polls is not stuck.
func (p *Process) Completed() {
	if p.polls.inVain.Load() {
		p.polls.inVain.Store(false)
	}
}

// PolledInVain is called after each of the program's polls that finds nothing.
func (p *Process) PolledInVain(w *Waiter) {
	s := &p.polls
	if s.wanted.Load() && s.wanted.Swap(false) {
		w.capture()
		wait := p.describe(w)
		p.mu.Lock()
		if !s.inVain.Swap(true) {
			s.age.elapsed = 0
		}
		s.latest, s.unseen = wait, 0
		p.mu.Unlock()
	}
	p.Engine.Yield()
}

// watchPolls reports, once for each process, a loop that has outlasted patience.
// One that polls for a rank that has finished is reported sooner.
func (p *Process) watchPolls(tick, patience time.Duration, finished func(int) bool) {
	s := &p.polls
	s.wanted.Store(true)
	if s.unseen += tick; s.unseen > pollGap {
		s.inVain.Store(false)
	}
	if !s.inVain.Load() {
		return
	}
	gone := s.age.elapsed >= askAfter && s.latest.Peer >= 0 && finished(s.latest.Peer)
	if gone {
		patience = min(patience, finishedPeerGrace)
	}
	if s.age.runsOut(tick, patience) {
		Report(fmt.Sprintf("after %v, %s", patience, s.latest.text("polls", gone)))
	}
}
