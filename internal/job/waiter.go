package job

import (
	"context"
	"reflect"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"github.com/mpipe-go/mpipe/internal/job/site"
)

// Peers with special meanings.
const (
	AnySource = -1
	Nobody    = -2
)

// A Group is the ranks of a communicator, as one of them sees it.
type Group interface {
	Rank() int
	Size() int
	// WorldRank translates a rank of the group.
	WorldRank(rank int) int
}

// A Waiter is one goroutine's means of waiting, and what a watcher knows of it.
type Waiter struct {
	// Ctx is nil unless it can end the wait.
	Ctx context.Context
	// Link and Peer say whose action is awaited: a rank, AnySource or Nobody.
	Link Group
	Peer int
	// Stack is where the call was made. Unless Captured is set, a wait that
	// turns out long fills it in.
	Stack    site.Stack
	Captured bool
	// Passive says that another goroutine does the work. Delegate is that
	// goroutine's waiter, if it is known.
	Passive  bool
	Delegate *Waiter
	// Listening marks a wait of mpipe's own for work that may never come. No report lists it.
	Listening bool
	// Abandoned says that the caller has given up and gone on.
	Abandoned atomic.Bool

	// place describes a wait that is no call of the program.
	place string
	// armed says that the goroutine sleeps, or is about to. Whoever clears it
	// sends on wake. Other ranks read it in every collective, so it shares its cache
	// line with nothing that a call writes.
	_     [64]byte
	armed atomic.Bool
	wake  chan struct{}
	_     [64]byte
	timer *time.Timer
	// signaled says that an event with a hint has happened.
	signaled atomic.Bool
	// polls counts the waiter's polls, so that a watcher can tell one that finds
	// nothing from one that has not had a processor.
	polls atomic.Int64
	// goroutine says whether the rank's own goroutine is the one that waits.
	// Finding out takes a walk of the stack, so it is done only on request.
	goroutine atomic.Int32

	// The process's mutex guards the rest.
	enrolled, blocked bool
	index             int
	seenPolls         int64
	age               patienceTimer
	// sincePeerFinished is how long the wait has been for a rank that has finished.
	sincePeerFinished time.Duration
}

// The values of Waiter.goroutine.
const (
	unknownGoroutine = iota
	askedGoroutine
	rankGoroutine
	otherGoroutine
)

// Wake has the waiter look again at what it waits for, and reports whether it
// was asleep. The caller has made its change through sync/atomic or a mutex.
func (w *Waiter) Wake() bool {
	if !w.armed.Load() || !w.armed.CompareAndSwap(true, false) {
		return false
	}
	w.wake <- struct{}{}
	return true
}

// arm comes before a last look: whoever changes the outcome after that look
// finds the waiter armed, and wakes it.
func (w *Waiter) arm() {
	if w.wake == nil {
		w.wake = make(chan struct{}, 1)
	}
	w.armed.Store(true)
}

// disarm undoes arm, and takes the wake-up if one has been sent.
func (w *Waiter) disarm() {
	if !w.armed.CompareAndSwap(true, false) {
		<-w.wake
	}
}

// sleep leaves the waiter disarmed.
func (w *Waiter) sleep(limit time.Duration) {
	if w.Ctx == nil && limit == UntilWoken {
		<-w.wake
		return
	}
	var canceled <-chan struct{}
	if w.Ctx != nil {
		canceled = w.Ctx.Done()
	}
	var expired <-chan time.Time
	if limit != UntilWoken {
		if w.timer == nil {
			w.timer = time.NewTimer(limit)
		}
		w.timer.Reset(limit)
		defer w.timer.Stop()
		expired = w.timer.C
	}
	select {
	case <-w.wake:
		return
	case <-canceled:
	case <-expired:
	}
	w.disarm()
}

func (w *Waiter) capture() {
	if !w.Captured {
		w.Stack.Capture()
	}
}

// identifyGoroutine is called on the waiter's goroutine.
func (w *Waiter) identifyGoroutine() {
	callers := make([]uintptr, 64)
	for runtime.Callers(0, callers) == len(callers) {
		callers = make([]uintptr, 2*len(callers))
	}
	rankMain := reflect.ValueOf((*Process).rankMain).Pointer()
	identity := otherGoroutine
	if slices.ContainsFunc(callers, func(pc uintptr) bool { return pc != 0 && runtime.FuncForPC(pc-1).Entry() == rankMain }) {
		identity = rankGoroutine
	}
	w.goroutine.Store(int32(identity))
}
