package job

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"runtime/pprof"
	"strings"
	"sync"
	"sync/atomic"
	_ "unsafe" // for linkname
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

// Go runs body as the process's rank of a job, on a new goroutine. It fails
// the job if body does not return nil, and then calls done.
func (p *Process) Go(job Label, body func() error, done func()) {
	go func() {
		defer done()
		pprof.SetGoroutineLabels(pprof.WithLabels(context.Background(), pprof.Labels(labelKey, string(job))))
		p.rankMain(body)
	}()
}

// rankMain has a frame of its own, by which a census knows a rank.
//
//go:noinline
func (p *Process) rankMain(body func() error) {
	err := errors.New("the rank's goroutine exited without returning")
	defer func() {
		if r := recover(); r != nil {
			err = Panicked(r)
		}
		if err != nil {
			p.Engine.Fail(Failure(p.Rank, 1, err))
		}
	}()
	err = body()
}

// Panicked describes a recovered panic, with the stack that raised it.
func Panicked(r any) error {
	stack := string(debug.Stack())
	if _, rest, ok := strings.Cut(stack, "\npanic("); ok {
		stack = "panic(" + rest
	}
	if text, ok := r.(string); ok && strings.Contains(text, "os.Exit(0)") {
		return fmt.Errorf("os.Exit(0) was called before the job's end: return from the rank's function instead\n%s", stack)
	}
	if err, ok := r.(error); ok {
		return fmt.Errorf("panic: %w\n%s", err, stack)
	}
	return fmt.Errorf("panic: %v\n%s", r, stack)
}

// TrapExit makes os.Exit(0) panic, or stops doing so. A rank that left that
// way would otherwise end an unfinished job with the status of success. The Go
// project keeps this hook for use from outside (go.dev/issue/67401).
//
//go:linkname TrapExit internal/testlog.SetPanicOnExit0
func TrapExit(on bool)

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
