package job

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"runtime/pprof"
	"strings"
)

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
