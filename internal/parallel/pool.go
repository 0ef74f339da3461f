// Package parallel runs work on a persistent pool of host threads.
//
// Workers spin briefly between calls and then park, so a run of short calls
// pays well under a microsecond for each, and an idle program pays nothing.
// The pool serves one caller at a time. Any other caller, and any nested call,
// does its work without the pool instead of waiting for it.
package parallel

import (
	"errors"
	"sync"
	"sync/atomic"
)

// A Task is work that divides into any number of parts. A pointer that is
// already on the heap becomes a Task without allocating.
type Task interface {
	// Do does part number part of parts.
	Do(part, parts int)
}

// errGoexit is the panic for a task that ended a worker's goroutine.
var errGoexit = errors.New("mpipe: runtime.Goexit was called inside a parallel region")

// The states of a worker.
const (
	idle     uint32 = iota
	assigned        // it has been given a part, which the caller may still take back
	running
)

type worker struct {
	// These share a cache line, so that one transfer hands a part over.
	task        Task
	part, parts int
	failure     any
	state       waitWord
	_           [128]byte
}

var pool struct {
	busy    atomic.Bool
	workers []*worker // belongs to whoever set busy
}

// Run divides task into at least one and at most limit parts, and returns when
// all are done. The caller does part 0, and each other part goes to the same
// worker on every call, so its data stays in that worker's cache. Parts may run
// one after another, so they must not wait for each other. A panic in any part
// is raised again in the caller.
func Run(limit int, task Task) {
	if limit > 1 {
		limit = min(limit, Threads())
	}
	if limit <= 1 || !acquire() {
		task.Do(0, 1)
		return
	}
	team := assign(task, limit)
	defer finish(team, true)
	task.Do(0, limit)
	// A worker that has not started by now is asleep or has no core, so the
	// caller does its part sooner than it would.
	for _, w := range team {
		if w.state.compareAndSwap(assigned, idle) {
			task.Do(w.part, limit)
		}
	}
}

// Together is like Run, but makes exactly parts parts and runs them all at
// once, so they may wait for each other.
func Together(parts int, task Task) {
	switch {
	case parts <= 1:
		task.Do(0, 1)
	case parts <= Threads() && acquire():
		defer finish(assign(task, parts), false)
		task.Do(0, parts)
	default:
		onGoroutines(parts, task)
	}
}

// Share divides n items evenly into parts, and returns the range [lo, hi) of one part.
func Share(n, part, parts int) (lo, hi int) {
	each, extra := n/parts, n%parts
	return part*each + min(part, extra), (part+1)*each + min(part+1, extra)
}

// acquire takes the pool, unless another caller has it.
func acquire() bool { return !pool.busy.Load() && pool.busy.CompareAndSwap(false, true) }

// assign gives each part but the first to a worker, and returns those workers.
// The caller has acquired the pool.
func assign(task Task, parts int) []*worker {
	for len(pool.workers) < parts-1 {
		w := new(worker)
		pool.workers = append(pool.workers, w)
		go w.serve()
	}
	team := pool.workers[:parts-1]
	for i, w := range team {
		w.task, w.part, w.parts = task, i+1, parts
		w.state.set(assigned)
	}
	return team
}

// finish waits for the team and releases the pool. If any worker panicked, it
// then panics with the first one's value. If cancel is set, it takes back the
// parts that have not started, which happens when the caller's own part panics.
func finish(team []*worker, cancel bool) {
	var failure any
	for _, w := range team {
		if !cancel || !w.state.compareAndSwap(assigned, idle) {
			w.state.await(idle)
		}
		if w.failure != nil {
			if failure == nil {
				failure = w.failure
			}
			w.failure = nil
		}
		if w.task != nil {
			w.task = nil
		}
	}
	pool.busy.Store(false)
	if failure != nil {
		panic(failure)
	}
}

// serve is a worker's goroutine.
func (w *worker) serve() {
	// Only a panic or Goexit in a task ends the loop. The failure goes to the
	// caller, and a new goroutine takes this one's place.
	defer func() {
		if w.failure = recover(); w.failure == nil {
			w.failure = errGoexit
		}
		w.state.set(idle)
		go w.serve()
	}()
	for {
		w.state.await(assigned)
		if w.state.compareAndSwap(assigned, running) {
			w.task.Do(w.part, w.parts)
			w.task = nil
			w.state.set(idle)
		}
	}
}

// onGoroutines is Together for when the pool is taken or too small.
func onGoroutines(parts int, task Task) {
	var done sync.WaitGroup
	failures := make([]any, parts)
	done.Add(parts - 1)
	for part := 1; part < parts; part++ {
		go func() {
			defer func() {
				if r := recover(); r != nil {
					failures[part] = r
				}
				done.Done()
			}()
			failures[part] = errGoexit
			task.Do(part, parts)
			failures[part] = nil
		}()
	}
	defer func() {
		done.Wait()
		for _, failure := range failures {
			if failure != nil {
				panic(failure)
			}
		}
	}()
	task.Do(0, parts)
}
