// Package embedded runs the ranks of a job as goroutines of one process.
package embedded

import (
	"runtime"
	"sync/atomic"
	"time"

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

type job struct {
	config           transport.Config
	ranks            []*mailbox
	spins, lingering int
	explorer         *explorer

	running  atomic.Int64
	finished chan struct{}
	failure  atomic.Pointer[transport.RankError]
	failed   chan struct{}
}

// Run calls body for each rank, and returns when all have returned or one has failed.
func Run(config transport.Config, body func(transport.Link) error) *transport.RankError {
	j := &job{config: config, finished: make(chan struct{}), failed: make(chan struct{})}
	if config.Explore {
		j.explorer = newExplorer(j)
	} else if config.Ranks <= min(runtime.GOMAXPROCS(0), runtime.NumCPU()) {
		j.spins, j.lingering = spinLaps, lingerLaps
	}
	for rank := range config.Ranks {
		j.ranks = append(j.ranks, newMailbox(j, rank))
	}
	label := transport.NewLabel()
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

func (j *job) watch(label transport.Label) {
	tick := min(j.config.Grace/2, maxTick)
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	detector := transport.Detector{Job: label, Grace: j.config.Grace}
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
			j.Fail(transport.Deadlock(s.Stuck, j.returned))
		}
	}
}

func (j *job) survey(tick time.Duration) *transport.Survey {
	s := new(transport.Survey)
	for _, box := range j.ranks {
		box.Watch(s, tick, j.config.Patience, j.returned)
	}
	return s
}

func (j *job) returned(rank int) bool { return j.ranks[rank].returned.Load() }

// Pause implements transport.Engine.
func (j *job) Pause(lap int) bool {
	if lap >= j.spins {
		return false
	}
	if lap%yieldLaps == 0 {
		runtime.Gosched()
	}
	return true
}

// Yield implements transport.Engine.
func (j *job) Yield() { runtime.Gosched() }

// Idle implements transport.Engine.
func (j *job) Idle() {
	if j.explorer != nil {
		j.explorer.idle()
	}
}

// Fail implements transport.Engine.
func (j *job) Fail(failure *transport.RankError) {
	if !j.failure.CompareAndSwap(nil, failure) {
		return
	}
	err := transport.Aborted(failure)
	for _, box := range j.ranks {
		box.Stop(err)
	}
	close(j.failed)
}
