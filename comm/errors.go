package comm

import (
	"fmt"

	"github.com/mpipe-go/mpipe/internal/job"
)

// The classes of error, for errors.Is.
var (
	// ErrArgument is a bad rank, tag, buffer or other argument.
	ErrArgument = job.ErrArgument
	// ErrMismatch is ranks that disagree on a collective, or on the element
	// type of a message.
	ErrMismatch = job.ErrMismatch
	// ErrTruncated is a message longer than its buffer. The message is dropped,
	// and the contents of the buffer are unspecified.
	ErrTruncated = job.ErrTruncated
	// ErrCanceled is a receive that [Request.Cancel] took back.
	ErrCanceled = job.ErrCanceled
	// ErrClosed is a call after Free, or after the rank's function returned.
	ErrClosed = job.ErrClosed
	// ErrDeadlock is the failure of a job whose waits can never end.
	ErrDeadlock = job.ErrDeadlock
	// ErrAborted is a call in a job that some rank's failure is ending.
	ErrAborted = job.ErrAborted
)

// An Error is the failure of one call.
type Error struct {
	// Call is the function that the program called, such as "comm: Send".
	Call string
	// Line is the file and line that called it. It is empty if Ranks is set.
	Line string
	// Ranks is set if a collective failed alike on all its ranks. It has the
	// one with a bad argument, or two that disagree.
	Ranks []int
	Err   error
}

func (e *Error) Error() string {
	if e.Line == "" {
		return fmt.Sprintf("%s: %v", e.Call, e.Err)
	}
	return fmt.Sprintf("%s (%s): %v", e.Call, e.Line, e.Err)
}

func (e *Error) Unwrap() error { return e.Err }

// A RankError is the failure that ended a job. [Run] returns one, and errors.As
// finds it in the [ErrAborted] error of any call that the failure cut short.
type RankError struct {
	// Rank is the world rank that failed first.
	Rank int
	// Code is the job's exit status, from 1 to 255.
	Code int
	// Err is the cause. It is nil after an abort with no cause.
	Err error
}

func (e *RankError) Error() string { return (*job.RankError)(e).Error() }

// Unwrap returns the cause.
func (e *RankError) Unwrap() error { return e.Err }

func init() { job.Public = func(e *job.RankError) error { return (*RankError)(e) } }

func badArgument(format string, args ...any) error {
	return job.Errorf(ErrArgument, format, args...)
}

func mismatch(format string, args ...any) error {
	return job.Errorf(ErrMismatch, format, args...)
}
