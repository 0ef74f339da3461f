package job

import (
	"os/signal"
	"time"

	"github.com/mpipe-go/mpipe/internal/job/census"
)

// The functions that a census looks for in stacks.
var (
	waitFunc       = census.FuncOf((*Process).Wait)
	backgroundFunc = census.FuncOf(background)
	// notifyFunc starts the goroutine that receives signals, which is in a
	// system call for the rest of the process's life.
	notifyFunc = census.FuncOf(signal.Notify)
)

// background calls f, and makes a Detector ignore the goroutine meanwhile. It is
// for goroutines of mpipe's own that never end a wait. Any other goroutine or
// timer that can reach a Process keeps its job from being found deadlocked.
//
//go:noinline
func background(f func()) { f() }

// A Detector decides whether anything in this process can still act for a job
// that stands still. It errs only towards saying that something can.
//
// The goroutine that calls its methods is taken to be the job's watcher, which
// does not act for the job.
type Detector struct {
	Job   Label
	Grace time.Duration

	activity uint64
	// still is how long activity has had its value, and waiting is the last survey's Waiting.
	still   time.Duration
	waiting int
	// idle and certain are the last answers of the cheap and the costly check.
	idle, certain bool
	cheap, costly backoff
}

// Deadlocked is called once a tick, with the job's survey and the number of
// ranks whose function is still running. It reports whether the job has stood
// still for d.Grace, with every rank in one of the survey's waits or blocked,
// and with no goroutine that they started at work. That is likely to be a
// deadlock, and only [Detector.Confirm] can tell. The answer stays true from
// tick to tick for as long as that lasts.
func (d *Detector) Deadlocked(s *Survey, running int, tick time.Duration) bool {
	if len(s.Stuck) == 0 || s.Activity != d.activity {
		d.activity, d.still, d.idle, d.certain = s.Activity, 0, false, false
		d.cheap.restart()
		d.costly.restart()
		return false
	}
	if s.Waiting != d.waiting {
		d.waiting, d.idle, d.certain = s.Waiting, false, false
	}
	if d.still += tick; d.still >= d.Grace {
		d.cheap.try(min(d.still, time.Second), func() { d.idle = d.looksIdle(running) })
	}
	return d.idle
}

// Confirm reports whether it is certain that no goroutine or timer of the
// process can act for the job, given that [Detector.Deadlocked] has just
// reported true. The caller must then check that the job has not moved since
// its survey.
//
// Confirm dumps the heap, so after saying no it says so again for a while
// without looking. It never says yes if the heap is too large to dump.
func (d *Detector) Confirm() bool {
	if d.idle && !d.certain {
		d.costly.try(min(d.still/2, time.Minute), func() {
			// Without a dump nothing is certain, and the wait is reported as any long one is.
			d.certain, _ = census.Isolated(census.Subject{
				Objects: d.Job.addresses(), Wait: waitFunc, Waiters: d.waiting, Harmless: backgroundFunc,
			})
		})
	}
	return d.idle && d.certain
}

// looksIdle spares most healthy jobs a heap dump. It looks only at the ranks,
// and at the goroutines whose descent from them can still be traced.
func (d *Detector) looksIdle(running int) bool {
	isRank := d.Job.goroutines()
	var family []census.Goroutine
	children := map[census.ID][]census.Goroutine{}
	for _, g := range census.Goroutines() {
		if isRank[g.ID] {
			family = append(family, g)
		} else {
			children[g.Parent] = append(children[g.Parent], g)
		}
	}
	if len(family) != running {
		return false
	}
	waiting := 0
	for ; len(family) > 0; family = family[1:] {
		g := family[0]
		switch {
		case g.In(backgroundFunc) || g.StartedIn(notifyFunc):
		case g.In(waitFunc):
			waiting++
		case g.Busy() || isRank[g.ID] && !g.Blocked():
			return false
		}
		family = append(family, children[g.ID]...)
	}
	// The survey leaves out the waits that a context can end.
	return waiting <= d.waiting
}

// A backoff spaces out a check that stops the world.
type backoff struct {
	// The next check comes after both of these times.
	due, affordable time.Time
}

// restPerCheck keeps checks to about a tenth of the time, however large the process is.
const restPerCheck = 10

// try calls check if it is time to, and then lets at least pause go by.
func (b *backoff) try(pause time.Duration, check func()) {
	start := time.Now()
	if start.Before(b.due) || start.Before(b.affordable) {
		return
	}
	check()
	end := time.Now()
	b.due, b.affordable = end.Add(pause), end.Add(restPerCheck*end.Sub(start))
}

// restart forgets the pause, but not what the last check cost.
func (b *backoff) restart() { b.due = time.Time{} }
