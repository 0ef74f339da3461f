// Package compound runs a call that is made of several collectives as if it were
// one, so that a rank whose context ends still does its part of them all.
//
// A compound collective has an opening, at which the ranks meet, and a body.
// Without a context that can end, both are plain calls on the caller's goroutine.
// With one, they take a single place in the communicator's queue of collectives
// and run in the background, while the caller waits for as long as its context
// allows. Later collectives stay behind them. The messages are the same either
// way, so each rank may have a context of its own, or none.
//
// Package comm does the work, and imports this one. So the type parameter C,
// which is always *comm.Comm, stands for a type that cannot be named here.
package compound

import (
	"context"
	"slices"

	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/mem/elem"
)

// Comm is satisfied by *comm.Comm.
type Comm interface{ Context() context.Context }

// An Opening is the first step of a compound collective. Ranks that are in
// different calls get comm.ErrMismatch there, and no rank runs the body.
type Opening struct {
	// Name tells the call from other compound collectives.
	Name string
	// Elem is an element type that must be the same on all ranks. If it is nil,
	// the ranks merge their Summaries instead.
	Elem    *elem.Type
	Summary Summary
}

// A Summary is what a rank tells the others at the opening. It lets a call whose
// body communicates only after a failure cost a single exchange otherwise.
type Summary struct {
	// Hash stands for a value. Differ is set by merging, if two hashes differ.
	Hash   [2]uint64
	Differ bool
	// Failed is set in a merged Summary if it is in any rank's.
	Failed bool
}

// Merge returns the summary of the ranks of both a and b.
func Merge(a, b Summary) Summary {
	return Summary{a.Hash, a.Differ || b.Differ || a.Hash != b.Hash, a.Failed || b.Failed}
}

// A Body is the steps that follow the opening. It is a value with a method, since
// a closure would be allocated even when the body runs on the caller's goroutine.
//
// Run may outlive the caller. It must therefore share no memory with the caller
// that either may change (see [Input]), and it communicates only on c, which is
// valid until Run returns. If it makes a communicator, that must be its last
// step: the caller can no longer give up from then on.
type Body[C Comm, R any] interface {
	Run(c C, all Summary) (R, error)
}

// Run calls a compound collective, and returns what its body does. If c's
// context ends first, Run returns that error, and the result is dropped.
func Run[C Comm, R any, B Body[C, R]](c C, opening Opening, body B) (R, error) {
	if Impl.CanGiveUp(c) {
		return runQueued(c, opening, body)
	}
	all, err := Impl.Open(c, opening)
	if err != nil {
		return *new(R), err
	}
	return body.Run(c, all)
}

func runQueued[C Comm, R any, B Body[C, R]](c C, opening Opening, body B) (R, error) {
	var result R
	err := Impl.Queue(c, opening, func(inner Comm, all Summary) (err error) {
		result, err = body.Run(inner.(C), all)
		return err
	})
	if err != nil {
		return *new(R), err // the body may yet write to result
	}
	return result, nil
}

// Input returns s for a body to read: a copy, if the caller may give up.
func Input[T any](c Comm, s []T) []T {
	if Impl.CanGiveUp(c) {
		return slices.Clone(s)
	}
	return s
}

// Err returns the error with which c would refuse any call, or nil. It is
// comm.ErrClosed if c has been freed or its rank has returned, and
// comm.ErrAborted if a failure is ending the job. It communicates nothing.
func Err(c Comm) error { return Impl.Err(c) }

// IgnoreContext makes later waits for a *comm.Request last until it is complete.
func IgnoreContext(request any) { Impl.IgnoreContext(request) }

// Impl is set by package comm as it is initialized.
var Impl interface {
	// CanGiveUp reports whether c has a context that can end.
	CanGiveUp(c Comm) bool
	// Open runs an opening as a blocking collective.
	Open(c Comm, opening Opening) (all Summary, err error)
	// Queue runs an opening and then body as one collective, and waits for it
	// under c's context.
	Queue(c Comm, opening Opening, body func(inner Comm, all Summary) error) error
	Err(c Comm) error
	IgnoreContext(request any)
	// Listen keeps the wait for a *comm.Request out of reports and traces.
	Listen(request any)
	// Link returns the transport.Link of c.
	Link(c Comm) any
	NewCall(c Comm) Call
	// AtShutdown is that of c, and returns a function that removes the hook.
	AtShutdown(c Comm, hook func() error) (remove func())
	// Go runs a task on a goroutine of its own, and returns its *comm.Request.
	Go(c Comm, t Task) any
}

// A Call is work on a communicator that is none of package comm's calls, and that can be
// done many times. Unless Begin fails, End must follow. It returns err with the user's line.
type Call interface {
	Begin() (*job.Waiter, error)
	End(bytes int, err error) error
}

// A Task is work that a request stands for.
type Task interface {
	// Run does the work. It is called once, even if the communicator refuses the request.
	Run()
	// Finish follows on the goroutine that completes the request, and returns the number of elements.
	Finish() (int, error)
	// Bytes is the size of the buffer, for a trace.
	Bytes() int
}
