package job

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
)

// An Engine is what a Process needs of its transport.
type Engine interface {
	// Pause is called after the lap-th poll of a wait has found nothing.
	// Returning false puts the waiter to sleep until the process is woken.
	Pause(lap int) bool
	// Yield is called when a user's poll has found nothing.
	Yield()
	// Idle is called when a waiter is about to sleep.
	Idle()
	// Fail ends the job. The first failure is the one reported.
	Fail(*RankError)
}

// A Process is one rank of the world, whichever communicators it is in.
type Process struct {
	Rank   int
	Engine Engine
	// LongWait is the number of polls after which a waiter can be watched.
	LongWait int

	stopped atomic.Pointer[error]
	// listening counts the waiters that Wake must wake, and asleep those of
	// them that have found nothing left to do.
	listening, asleep atomic.Int32

	// noted is a blocked waiter that is not yet among the others.
	noted atomic.Pointer[Waiter]

	mu      sync.Mutex
	waiters []*Waiter
	wakes   uint64
}

// Stop makes every wait and every later call fail with err.
func (p *Process) Stop(err error) {
	p.stopped.CompareAndSwap(nil, &err)
	p.Wake()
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
