package job

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"
)

// An Engine is what a Process needs of its transport.
type Engine interface {
	// Progress moves messages along without blocking, and reports whether it
	// found anything to do. Any goroutine may call it.
	Progress() bool
	// Pause is called by the polling goroutine when idle polls in a row have
	// found nothing. It returns how long to sleep, which may be zero or [UntilWoken].
	Pause(idle int) time.Duration
	// Yield is called when a program's own poll has found nothing.
	Yield()
	// Idle is called when the polling goroutine is about to sleep.
	Idle()
	// AllReturned reports whether the function of every rank has returned, and
	// what the ranks still do for each other can safely be cut short.
	AllReturned() bool
	// Fail ends the job. The first failure is the one reported.
	Fail(*RankError)
}

// UntilWoken is a sleep that only [Process.Wake] or the waiter's own event ends.
const UntilWoken time.Duration = -1

// A Phase is how far a rank has come.
type Phase int32

// The phases, in order.
const (
	// Running lasts until the rank's function and its shutdown hooks return.
	Running Phase = iota
	// Settling completes the collectives that the rank gave up on.
	Settling
	// Finished means that the rank will send and receive nothing more.
	Finished
)

const cacheLine = 64

// A Process is one rank of the world, whichever communicators it is in.
type Process struct {
	Rank, Size int
	Engine     Engine
	// LongWait is the number of polls after which a watcher can see a waiter.
	LongWait int

	stopped atomic.Pointer[error]
	phase   atomic.Int32
	// sleeper is the poller while it sleeps. Other ranks read it for each
	// message, so it stays apart from what each wait writes.
	sleeper atomic.Pointer[Waiter]
	_       [cacheLine]byte

	// poller is the one waiter that calls Engine.Progress. The others sleep.
	poller atomic.Pointer[Waiter]
	// candidates is the length of waiters[0].
	candidates atomic.Int32
	// wokeOne says that a goroutine was woken, which the poller should let run.
	wokeOne atomic.Bool
	// blocker is a blocked waiter that is not yet among the others.
	blocker atomic.Pointer[Waiter]
	polls   polls
	hints   hints

	mu sync.Mutex
	// waiters has those that can take over the polling, and then the rest.
	waiters  [2][]*Waiter
	activity uint64
	// sinceFinish is how long the rank has waited for the job to end.
	sinceFinish patienceTimer
}

// Stop makes every wait and every later call fail with err.
func (p *Process) Stop(err error) {
	p.stopped.CompareAndSwap(nil, &err)
	p.WakeAll()
}

// WakeAll has every waiter look again at what it waits for.
func (p *Process) WakeAll() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for w := range p.allWaiters {
		w.Wake()
	}
}

// Phase returns how far the rank has come.
func (p *Process) Phase() Phase { return Phase(p.phase.Load()) }

// Finish moves the rank to its last phase.
func (p *Process) Finish() { p.phase.Store(int32(Finished)) }

// Settle waits until settled reports true, or until no rank is left that could
// care. Whoever changes either calls [Process.WakeAll].
func (p *Process) Settle(settled func() bool) error {
	w := &Waiter{Peer: Nobody, Passive: true, place: "shutdown, for the others to join a collective that it gave up on"}
	p.phase.Store(int32(Settling))
	return p.Wait(w, func() bool { return settled() || p.Engine.AllReturned() })
}

// Err returns what the process was stopped with, or nil.
func (p *Process) Err() error {
	if err := p.stopped.Load(); err != nil {
		return *err
	}
	return nil
}

// Report prints a line for the user.
func Report(message any) {
	fmt.Fprintf(os.Stderr, "%s: %v\n", filepath.Base(os.Args[0]), message)
}

// ReportFailure prints e, unless it is an abort that has had its say.
func ReportFailure(e *RankError) {
	if e.Err != nil {
		Report(e)
	}
}
