package assert

import (
	"fmt"
	"os"
	"runtime"
	"strings"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/internal/libmpi/launcher"
)

// An AbortOption changes how [Abort] ends the job.
type AbortOption func(*abortOptions)

type abortOptions struct {
	code  int
	stack bool
}

// WithStack prints the caller's stack after the message.
func WithStack() AbortOption { return func(a *abortOptions) { a.stack = true } }

// WithCode sets the exit status, which is otherwise 1. A code that the system
// would report as success becomes a failing one.
func WithCode(code int) AbortOption { return func(a *abortOptions) { a.code = code } }

// Abort prints "[rank N] ERROR: " and message, and ends the whole job. It waits
// for no other rank, and never returns. Before start-up, with a nil c, and after
// shutdown, it exits the process.
func Abort(c *comm.Comm, message string, opts ...AbortOption) {
	a := abortOptions{code: 1}
	for _, opt := range opts {
		opt(&a)
	}
	report(c, message, a.stack)
	c.Abort(a.code, nil)
}

// report prints a failure in one write, so that the reports of several ranks do
// not mix. The stack that it prints begins at the caller of its caller.
func report(c *comm.Comm, message string, stack bool) {
	text := fmt.Appendf(nil, "[rank %d] ERROR: %s\n", worldRank(c), message)
	if stack {
		var callers [64]uintptr
		frames := runtime.CallersFrames(callers[:runtime.Callers(3, callers[:])])
		for more := true; more; {
			var f runtime.Frame
			if f, more = frames.Next(); strings.HasPrefix(f.Function, "github.com/mpipe-go/mpipe/internal/job.") {
				break // the rest started the rank
			}
			text = fmt.Appendf(text, "  %s\n    %s:%d\n", f.Function, f.File, f.Line)
		}
	}
	_, _ = os.Stderr.Write(text)
}

// worldRank returns the rank in the world. Before start-up the launcher knows it.
func worldRank(c *comm.Comm) int {
	if c != nil {
		return c.World().Rank()
	}
	return launcher.Rank()
}
