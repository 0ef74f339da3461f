// Package embedded runs the ranks of a job as goroutines of one process.
package embedded

import (
	"runtime"
	"sync/atomic"
	"time"

	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/transport"
)

const (
	// spinLaps is a few hundred microseconds of polling: longer than it takes
	// to wake a sleeper, so that two ranks that have slept get back in step.
	spinLaps = 1 << 16
	// lingerLaps is a microsecond or so of polling, with no bookkeeping.
	lingerLaps = 1 << 9
	// yieldLaps lets the rank's other goroutines run every few microseconds.
	yieldLaps = 1 << 11
	// stragglers is how long a failed job waits for ranks that are computing.
	stragglers = time.Second
	maxTick    = 100 * time.Millisecond
)

type world struct {
	config           job.Config
	ranks            []*mailbox
	spins, lingering int
	explorer         *explorer

	running  atomic.Int64
	finished chan struct{}
	failure  atomic.Pointer[job.RankError]
	failed   chan struct{}
}

// Run calls body for each rank, and returns when all have returned or one has failed.
func Run(config job.Config, body func(transport.Link) error) *job.RankError {
	j := &world{config: config, finished: make(chan struct{}), failed: make(chan struct{})}
	if config.Explore {
		j.explorer = newExplorer(j)
	} else if config.Ranks <= min(runtime.GOMAXPROCS(0), runtime.NumCPU()) {
		j.spins, j.lingering = spinLaps, lingerLaps
	}
	for rank := range config.Ranks {
		j.ranks = append(j.ranks, newMailbox(j, rank))
	}
	label := job.NewLabel()
	j.running.Store(int64(config.Ranks))
	for _, l := range newGroup(j.ranks).links {
		l.box.Go(label, func() error { return body(l) }, func() {
			l.box.returned.Store(true)
			if j.running.Add(-1) == 0 {
				close(j.finished)
			}
			j.Idle()
		})
	}
	j.watch(label)
	return j.failure.Load()
}

func (j *world) watch(label job.Label) {
	tick := min(j.config.Grace/2, maxTick)
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	detector := job.Detector{Job: label, Grace: j.config.Grace}
	for {
		select {
		case <-j.finished:
			return
		case <-j.failed:
			select {
			case <-j.finished:
			case <-time.After(stragglers):
			}
			return
		case <-ticker.C:
		}
		if j.explorer != nil && j.explorer.tick(tick) {
			continue
		}
		s := j.survey(tick)
		// The second survey shows that nothing moved during the census.
		if detector.Deadlocked(s, int(j.running.Load()), tick) && j.survey(0).Activity == s.Activity {
			j.Fail(job.Deadlock(s.Stuck, j.returned))
		}
	}
}

func (j *world) survey(tick time.Duration) *job.Survey {
	s := new(job.Survey)
	for _, box := range j.ranks {
		box.Watch(s, tick, j.config.Patience, j.returned)
	}
	return s
}

func (j *world) returned(rank int) bool { return j.ranks[rank].returned.Load() }

// Pause implements job.Engine.
func (j *world) Pause(lap int) bool {
	if lap >= j.spins {
		return false
	}
	if lap%yieldLaps == 0 {
		runtime.Gosched()
	}
	return true
}

// Yield implements job.Engine.
func (j *world) Yield() { runtime.Gosched() }

// Idle implements job.Engine.
func (j *world) Idle() {
	if j.explorer != nil {
		j.explorer.idle()
	}
}

// Fail implements job.Engine.
func (j *world) Fail(failure *job.RankError) {
	if !j.failure.CompareAndSwap(nil, failure) {
		return
	}
	err := job.Aborted(failure)
	for _, box := range j.ranks {
		box.Stop(err)
	}
	close(j.failed)
}
