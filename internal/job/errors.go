package job

import (
	"errors"
	"fmt"
)

// The classes of error, which comm exports and documents.
var (
	ErrArgument  = errors.New("bad argument")
	ErrMismatch  = errors.New("ranks disagree")
	ErrTruncated = errors.New("message longer than its buffer")
	ErrCanceled  = errors.New("the request was canceled")
	ErrClosed    = errors.New("the communicator is closed")
	ErrDeadlock  = errors.New("deadlock")
	ErrAborted   = errors.New("the job is ending")
)

type classed struct {
	error
	class error
}

func (e *classed) Unwrap() []error { return []error{e.class, e.error} }

// Errorf returns an error that is of a class without saying so in its text.
func Errorf(class error, format string, args ...any) error {
	return &classed{fmt.Errorf(format, args...), class}
}

// Argument puts the error of a container, a stage or a view in the class ErrArgument, unless it has a class.
func Argument(err error) error {
	if err == nil || ClassOf(err) != 0 {
		return err
	}
	return Errorf(ErrArgument, "%w", err)
}

// A RankError is the failure that ended a job.
type RankError struct {
	// Rank is the world rank that failed first.
	Rank int
	// Code is the job's exit status, from 1 to 255.
	Code int
	// Err is nil after an abort with no cause.
	Err error
}

// Failure returns the failure of a rank. No code maps to success.
func Failure(rank, code int, err error) *RankError {
	if code < 1 || code > 255 {
		code = 1
	}
	return &RankError{Rank: rank, Code: code, Err: err}
}

// Aborted is the error of calls in a job that failure is ending.
func Aborted(failure *RankError) error { return fmt.Errorf("%w: %w", ErrAborted, failure) }

func (e *RankError) Error() string {
	if e.Err == nil {
		return fmt.Sprintf("rank %d: aborted with status %d", e.Rank, e.Code)
	}
	return fmt.Sprintf("rank %d: %v", e.Rank, e.Err)
}

func (e *RankError) Unwrap() error { return e.Err }

// classes can be told to another process by their index.
var classes = []error{ErrArgument, ErrMismatch, ErrTruncated, ErrCanceled, ErrClosed, ErrDeadlock, ErrAborted}

// ClassOf returns the classes that err is of, as a set of bits.
func ClassOf(err error) (set byte) {
	for i, class := range classes {
		if errors.Is(err, class) {
			set |= 1 << i
		}
	}
	return set
}

// WithClass returns err as an error of the classes in set.
func WithClass(set byte, err error) error {
	for i, class := range classes {
		if set&(1<<i) != 0 {
			err = &classed{err, class}
		}
	}
	return err
}
