package proptest

import (
	"cmp"
	"errors"
	"runtime"
	"slices"
	"sync"
	"time"
	"weak"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/internal/compound"
	"github.com/mpipe-go/mpipe/internal/job"
)

// quickGrace is how long ranks stand still before it counts as a deadlock. It
// is short, since shrinking meets hundreds of them.
const quickGrace = 4 * time.Millisecond

// An embeddedJob is one run of a case on embedded ranks.
type embeddedJob struct {
	ranks    int
	explore  bool
	schedule uint64
	// patient waits as long as a program does before it reports a deadlock.
	patient bool
}

func (j embeddedJob) configure(c *job.Config) {
	c.Ranks, c.Explore, c.Seed, c.Patience = j.ranks, j.explore, j.schedule, 0
	if !j.patient {
		c.Grace = quickGrace
	}
}

// run returns the failure that ended the job, and those that came with it.
func (j embeddedJob) run(body func(*comm.Comm) error) []failure {
	var mu sync.Mutex
	var all []failure
	err := comm.Run(func(c *comm.Comm) error {
		defer watchdog(c).Stop()
		defer runtime.KeepAlive(c)
		err := body(c)
		if err != nil && !ending(c) {
			mu.Lock()
			defer mu.Unlock()
			all = append(all, failure{Rank: c.Rank(), Text: err.Error()})
		}
		return err
	}, append(slices.Clip(options), job.Option[comm.Option](j.configure))...)
	if err == nil {
		return nil
	}
	first := failure{Text: err.Error()}
	if e, ok := errors.AsType[*comm.RankError](err); ok {
		first.Rank, first.Deadlock = e.Rank, errors.Is(e, comm.ErrDeadlock)
		if e.Err != nil {
			first.Text = e.Err.Error()
		}
	}
	mu.Lock()
	defer mu.Unlock()
	failures := append([]failure{first}, slices.DeleteFunc(slices.Clone(all), func(f failure) bool { return f.Rank == first.Rank })...)
	slices.SortFunc(failures, func(a, b failure) int { return cmp.Compare(a.Rank, b.Rank) })
	return failures
}

// watchdog aborts c's job after the timeout. It holds c weakly, since a job
// that a pending timer can reach is never found deadlocked.
func watchdog(c *comm.Comm) *time.Timer {
	target := weak.Make(c)
	return time.AfterFunc(*timeout, func() {
		if c := target.Value(); c != nil {
			c.Abort(1, stuck(*timeout))
		}
	})
}

// ending reports whether a failure is already ending c's job.
func ending(c *comm.Comm) bool { return compound.Err(c) != nil }
