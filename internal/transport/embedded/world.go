// Package embedded runs the ranks of a job as goroutines of one process.
package embedded

import (
	"fmt"
	"maps"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/transport"
)

const (
	// spinPolls is a few hundred microseconds of polling: longer than it takes
	// to wake a sleeper, so that two ranks that have slept get back in step.
	spinPolls = 1 << 15
	// firstLooks is a microsecond or so of looking at a slot, with no bookkeeping.
	firstLooks = 1 << 9
	// yieldPolls lets the rank's other goroutines run every few microseconds.
	yieldPolls = 1 << 10
	// stragglers is how long a failed job waits for ranks that are computing.
	stragglers = time.Second
	maxTick    = 100 * time.Millisecond
)

// A world is the ranks of one job.
type world struct {
	config job.Config
	ranks  []*mailbox
	// These two are zero unless there is a core for each rank.
	spinPolls, firstLooks int
	explorer              *explorer

	running  atomic.Int64
	finished chan struct{}
	// cutShort says that some rank stopped settling before it had settled.
	cutShort atomic.Bool
	failure  atomic.Pointer[job.RankError]
	failed   chan struct{}
}

// Run calls body for each rank, and returns when all have returned or one has failed.
func Run(config job.Config, body func(transport.Link) error) *job.RankError {
	w := &world{config: config, finished: make(chan struct{}), failed: make(chan struct{})}
	if config.Explore {
		w.explorer = newExplorer(w)
	} else if config.Ranks <= min(runtime.GOMAXPROCS(0), runtime.NumCPU()) {
		w.spinPolls, w.firstLooks = spinPolls, firstLooks
	}
	for rank := range config.Ranks {
		w.ranks = append(w.ranks, newMailbox(w, rank))
	}
	label := job.NewLabel()
	w.running.Store(int64(config.Ranks))
	for _, l := range newGroup(w.ranks).links {
		l.box.Go(label, func() error { return body(l) }, func() {
			l.box.Finish()
			if w.running.Add(-1) == 0 {
				close(w.finished)
			}
			w.Idle()
		})
	}
	if w.watch(label); w.failure.Load() == nil && !w.cutShort.Load() {
		w.account()
	}
	return w.failure.Load()
}

func (w *world) watch(label job.Label) {
	tick := min(w.config.Grace/2, maxTick)
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	detector := job.Detector{Job: label, Grace: w.config.Grace}
	for {
		select {
		case <-w.finished:
			return
		case <-w.failed:
			select {
			case <-w.finished:
			case <-time.After(stragglers):
			}
			return
		case <-ticker.C:
		}
		if w.explorer != nil && w.explorer.tick(tick) {
			continue
		}
		w.endSettling()
		s := w.survey(tick)
		if !detector.Deadlocked(s, int(w.running.Load()), tick) || !detector.Confirm() {
			continue
		}
		// The second survey shows that nothing moved during the census.
		if again := w.survey(0); again.Activity == s.Activity && again.Waiting == s.Waiting {
			w.Fail(job.Deadlock(s.Stuck, w.hasFinished))
		}
	}
}

// endSettling releases the ranks that settle, once no other is left running.
func (w *world) endSettling() {
	has := func(phase job.Phase) bool {
		return slices.ContainsFunc(w.ranks, func(b *mailbox) bool { return b.Phase() == phase })
	}
	if !has(job.Running) && has(job.Settling) {
		w.cutShort.Store(true)
		for _, box := range w.ranks {
			box.WakeAll()
		}
	}
}

// account fails a job that has ended with a message lost.
func (w *world) account() {
	for _, box := range w.ranks {
		box.mu.Lock()
		links := slices.Collect(maps.Keys(box.links))
		box.mu.Unlock()
		var lost transport.Lost
		for _, l := range links {
			lost.Add(l.discard())
		}
		if err := lost.Err(); err != nil {
			w.Fail(job.Failure(box.Rank, 1, fmt.Errorf("comm: %w", err)))
		}
	}
}

func (w *world) survey(tick time.Duration) *job.Survey {
	s := new(job.Survey)
	for _, box := range w.ranks {
		box.Watch(s, tick, w.config.Patience, w.hasFinished)
	}
	return s
}

func (w *world) hasFinished(rank int) bool { return w.ranks[rank].Phase() == job.Finished }

// An engine is one rank's job.Engine. All but Progress is the same for every rank.
type engine struct {
	*world
	box *mailbox
}

func (e engine) Progress() bool { return e.box.progress() }

func (w *world) Pause(idle int) time.Duration {
	if idle >= w.spinPolls {
		return job.UntilWoken
	}
	if idle%yieldPolls == 0 {
		runtime.Gosched()
	}
	return 0
}

func (w *world) Yield() { runtime.Gosched() }

func (w *world) Idle() {
	if w.explorer != nil {
		w.explorer.idle()
	}
}

func (w *world) AllReturned() bool { return w.cutShort.Load() }

func (w *world) Fail(failure *job.RankError) {
	if !w.failure.CompareAndSwap(nil, failure) {
		return
	}
	err := job.Aborted(failure)
	for _, box := range w.ranks {
		box.Stop(err)
	}
	close(w.failed)
}
