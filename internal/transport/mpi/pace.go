package mpi

import (
	"runtime"
	"sync/atomic"
	"time"
)

// MPI moves data only while it is polled, and has nothing to sleep on. So a
// waiter spins at first, and later sleeps for moments between its polls.
const (
	// spinFor is a hundred times the longest sleep, which so adds at most 1% to a wait.
	spinFor, longSleep = 100 * time.Millisecond, time.Millisecond
	// While a request is under way, MPI may be moving it in pieces, of which a
	// poll does a few. We then sleep less, and a poll that takes busyPoll shows
	// that there is such work, and has us spin for busyFor.
	shortSleep, busyPoll, busyFor = 100 * time.Microsecond, 10 * time.Microsecond, 100 * time.Microsecond
	// clockPolls is how often a spinning waiter looks at the clock.
	clockPolls = 1 << 8
	// Linux leaves two processes that yield to each other on one core, even if
	// another is idle. So with cores enough, a waiter yields only after milliseconds.
	patientPolls = 1 << 16
)

// pacing is the state of Pause, which only the polling goroutine calls.
type pacing struct {
	// goroutinePolls, a power of two, is how often the poller lets goroutines run.
	goroutinePolls int
	idleSince      time.Duration
	// sleeps says that the wait has outlasted spinFor, and lastBusy is when a
	// poll last took long since then.
	sleeps   atomic.Bool
	lastBusy atomic.Int64
}

var processStart = time.Now()

func now() time.Duration { return time.Since(processStart) }

func (e *engine) setPace(crowded bool) {
	// A wait that yields at once may poll seldom, so it is watched from the start.
	// With threads to spare, goroutines run by themselves, and each yield would
	// wake one of those threads to compete with the other ranks for a core.
	switch e.crowded = crowded; {
	case crowded:
		e.LongWait, e.goroutinePolls = 2, 1<<2
	case runtime.GOMAXPROCS(0) == 1:
		e.LongWait, e.goroutinePolls = 1<<10, 1<<7
	default:
		e.LongWait, e.goroutinePolls = 1<<10, 1<<13
	}
}

func (e *engine) Pause(idle int) time.Duration {
	switch {
	case idle == 1 && e.sleeps.Load():
		e.sleeps.Store(false)
	case idle == clockPolls:
		e.idleSince = now()
	case idle%clockPolls == 0 && now()-e.idleSince > spinFor:
		e.sleeps.Store(true)
	}
	if e.sleeps.Load() {
		if e.underWay.Load() == 0 {
			return longSleep
		}
		// Go's timers would round this up to a millisecond.
		if now()-time.Duration(e.lastBusy.Load()) > busyFor {
			runtime.Gosched()
			sleep(shortSleep)
		}
	}
	if e.crowded && idle >= e.LongWait || idle >= patientPolls {
		yield()
	}
	if idle&(e.goroutinePolls-1) == 0 {
		runtime.Gosched()
	}
	return 0
}

// timePoll is called when a poll that began at start is over.
func (e *engine) timePoll(start time.Duration) {
	if end := now(); end-start >= busyPoll {
		e.lastBusy.Store(int64(end))
	}
}

func (e *engine) Yield() {
	if runtime.Gosched(); e.crowded {
		yield()
	}
}

func (e *engine) Idle() {}

// A pace has a goroutine that keeps calling MPI pass through Go's scheduler
// every millisecond or so. After ten without, the runtime's monitor takes its
// processor away during a call, and then wakes every 20 µs for a while, on a
// core that is often the rank's only one. That costs a tenth of the rank's time.
type pace int

// step counts a call that moves a number of bytes.
func (p *pace) step(bytes int) {
	const callsPerYield, bytesPerCall = 4096, 2048
	if *p += pace(1 + bytes/bytesPerCall); *p >= callsPerYield {
		*p = 0
		runtime.Gosched()
	}
}
