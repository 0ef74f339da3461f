package job

import (
	"runtime"
	"slices"
	"time"
)

// Of all the goroutines that wait in a process, one polls the transport. The
// others sleep until their own event wakes them, or until the poller leaves and
// one of them takes over. So a message costs the same however many wait.

// Wait returns when ready reports true, the process is stopped or w.Ctx ends.
// Whoever makes ready true wakes w afterwards, as an [Event] does. ready must be
// quick, and must not block. It is not asked again once it has reported true.
func (p *Process) Wait(w *Waiter, ready func() bool) error {
	if ready() {
		return nil
	}
	polling, enrolled := false, false
	defer func() { p.leave(w, polling, enrolled) }()
	for polls, idle := 1, 0; ; polls++ {
		polling = polling || !w.Passive && p.poller.CompareAndSwap(nil, w)
		if idle++; !polling || p.Engine.Progress() {
			idle = 0
		}
		if ready() {
			return nil
		}
		if err := p.interruption(w); err != nil {
			return err
		}

		sleep := UntilWoken
		if polling {
			sleep = p.pause(idle)
		}
		if sleep == 0 && polls < p.LongWait {
			continue
		}
		if !enrolled {
			p.enroll(w, false)
			enrolled = true
		}
		w.polls.Add(1)
		if w.goroutine.Load() == askedGoroutine {
			w.identifyGoroutine()
		}
		if sleep != 0 && p.sleep(w, polling, sleep, ready) {
			return nil
		}
	}
}

func (p *Process) interruption(w *Waiter) error {
	if err := p.Err(); err != nil || w.Ctx == nil {
		return err
	}
	return w.Ctx.Err()
}

// pause lets a goroutine that the poller has woken run at once, which may need
// the poller's processor.
func (p *Process) pause(idle int) time.Duration {
	if p.wokeOne.Load() {
		p.wokeOne.Store(false)
		runtime.Gosched()
	}
	if idle == 0 {
		return 0
	}
	return p.Engine.Pause(idle)
}

// sleep takes a last look at everything that could end the wait, and then sleeps.
// It reports whether ready was true at that look.
func (p *Process) sleep(w *Waiter, polling bool, limit time.Duration, ready func() bool) bool {
	w.arm()
	asleep := false
	defer func() { // Progress may run a container's code, which may panic
		if !asleep {
			w.disarm()
		}
	}()
	if polling {
		p.sleeper.Store(w)
		defer p.sleeper.Store(nil)
		if p.Engine.Progress() {
			return false
		}
	} else if !w.Passive && p.poller.Load() == nil {
		return false
	}
	if done := ready(); done || p.Err() != nil {
		return done
	}
	if polling {
		p.Engine.Idle()
	}
	asleep = true
	w.sleep(limit)
	return false
}

// Wake has the poller, if it sleeps, call Engine.Progress again.
func (p *Process) Wake() {
	if w := p.sleeper.Load(); w != nil {
		w.Wake()
	}
}

// Asleep reports whether the process waits, and has nothing to do.
func (p *Process) Asleep() bool {
	w := p.sleeper.Load()
	return w != nil && w.armed.Load()
}

// leave ends a wait, and wakes another waiter if none is left polling.
func (p *Process) leave(w *Waiter, polling, enrolled bool) {
	if polling {
		p.poller.Store(nil)
	}
	if !enrolled && p.candidates.Load() == 0 {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if enrolled {
		p.remove(w)
	}
	if next := p.waiters[0]; len(next) > 0 && p.poller.Load() == nil {
		next[len(next)-1].Wake()
	}
}

// Block makes w known to watchers until Unblock, while its goroutine is out of
// reach in a library. Most such calls are over before any watcher looks, so one
// of them at a time is only noted, and is enrolled by whoever finds it there.
func (p *Process) Block(w *Waiter) {
	w.capture()
	if !p.blocker.CompareAndSwap(nil, w) {
		p.enroll(w, true)
	}
}

// Unblock undoes Block.
func (p *Process) Unblock(w *Waiter) {
	if !p.blocker.CompareAndSwap(w, nil) {
		p.leave(w, false, true)
	}
}

// Blocked reports whether any goroutine is between Block and Unblock.
func (p *Process) Blocked() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.enrollBlocker()
	return slices.ContainsFunc(p.waiters[1], func(w *Waiter) bool { return w.blocked })
}

func (p *Process) enroll(w *Waiter, blocked bool) {
	w.capture()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.add(w, blocked)
}

// The methods below need the mutex.

func (p *Process) enrollBlocker() {
	if w := p.blocker.Swap(nil); w != nil {
		p.add(w, true)
	}
}

func (p *Process) listOf(w *Waiter) *[]*Waiter {
	if w.Passive || w.blocked {
		return &p.waiters[1]
	}
	return &p.waiters[0]
}

func (p *Process) add(w *Waiter, blocked bool) {
	w.enrolled, w.blocked, w.age, w.sincePeerFinished = true, blocked, patienceTimer{}, 0
	w.goroutine.Store(unknownGoroutine)
	list := p.listOf(w)
	w.index, *list = len(*list), append(*list, w)
	p.changed()
}

func (p *Process) remove(w *Waiter) {
	list := p.listOf(w)
	last := len(*list) - 1
	moved := (*list)[last]
	(*list)[w.index], moved.index = moved, w.index
	(*list)[last], *list = nil, (*list)[:last]
	w.enrolled = false
	p.changed()
}

func (p *Process) changed() {
	p.candidates.Store(int32(len(p.waiters[0])))
	p.activity++
}

func (p *Process) allWaiters(yield func(*Waiter) bool) {
	for _, list := range p.waiters {
		for _, w := range list {
			if !yield(w) {
				return
			}
		}
	}
}
