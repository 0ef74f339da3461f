package job

import (
	"context"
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
	// Passive says that another goroutine does the work and then calls Wake.
	Passive bool
	// Abandoned says that the caller has given up and gone on.
	Abandoned atomic.Bool

	wake chan struct{}
	// laps counts polls, so that a watcher can tell a waiter that finds
	// nothing from one that has not had a processor.
	laps atomic.Int64

	// The process's mutex guards the rest.
	listening, asleep, blocked bool
	seenLaps                   int64
	age, forsaken              time.Duration
	reported                   bool
}

// Wait polls until ready reports true, the process is stopped or w.Ctx ends.
func (p *Process) Wait(w *Waiter, ready func() bool) error {
	if ready() {
		return nil
	}
	var canceled <-chan struct{}
	if w.Ctx != nil {
		canceled = w.Ctx.Done()
	}
	enrolled := false
	defer func() {
		if enrolled {
			p.leave(w)
		}
	}()
	for lap := 1; ; lap++ {
		if err := p.Err(); err != nil {
			return err
		}
		if canceled != nil && w.Ctx.Err() != nil {
			return w.Ctx.Err()
		}
		awake := !w.Passive && p.Engine.Pause(lap)
		if !awake || lap >= p.LongWait {
			if !enrolled {
				p.enrol(w, false)
				enrolled = true
			}
			w.laps.Add(1)
		}
		if !awake {
			p.listen(w)
		}
		if ready() {
			return nil
		}
		if !awake && p.Err() == nil {
			p.sleep(w, canceled)
			if ready() {
				return nil
			}
		}
	}
}

// Block makes w known to watchers until Unblock, while its goroutine is out of
// reach in a library. Most such calls are over before any watcher looks, so one
// of them at a time is only noted, and is enrolled by whoever finds it there.
func (p *Process) Block(w *Waiter) {
	w.capture()
	if !p.noted.CompareAndSwap(nil, w) {
		p.enrol(w, true)
	}
}

// Unblock undoes Block.
func (p *Process) Unblock(w *Waiter) {
	if !p.noted.CompareAndSwap(w, nil) {
		p.leave(w)
	}
}

// Blocked reports whether any goroutine is between Block and Unblock.
func (p *Process) Blocked() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.enrolNoted()
	return slices.ContainsFunc(p.waiters, func(w *Waiter) bool { return w.blocked })
}

func (w *Waiter) capture() {
	if !w.Captured {
		w.Stack.Capture()
	}
}

func (p *Process) enrol(w *Waiter, blocked bool) {
	w.capture()
	p.mu.Lock()
	p.add(w, blocked)
	p.mu.Unlock()
}

// enrolNoted, like add, needs the mutex.
func (p *Process) enrolNoted() {
	if w := p.noted.Swap(nil); w != nil {
		p.add(w, true)
	}
}

func (p *Process) add(w *Waiter, blocked bool) {
	w.blocked, w.age, w.forsaken, w.reported = blocked, 0, 0, false
	p.waiters = append(p.waiters, w)
	p.wakes++
}

func (p *Process) leave(w *Waiter) {
	p.mu.Lock()
	p.deafen(w)
	i, last := slices.Index(p.waiters, w), len(p.waiters)-1
	p.waiters[i], p.waiters[last] = p.waiters[last], nil
	p.waiters = p.waiters[:last]
	p.wakes++
	p.mu.Unlock()
}

// listen comes before a last poll: whoever changes the outcome after that
// poll sees the count and calls Wake.
func (p *Process) listen(w *Waiter) {
	if w.wake == nil {
		w.wake = make(chan struct{}, 1)
	}
	p.mu.Lock()
	if !w.listening {
		w.listening = true
		p.listening.Add(1)
	}
	p.mu.Unlock()
}

func (p *Process) deafen(w *Waiter) {
	if w.listening {
		p.listening.Add(-1)
	}
	if w.asleep {
		p.asleep.Add(-1)
	}
	w.listening, w.asleep = false, false
}

func (p *Process) sleep(w *Waiter, canceled <-chan struct{}) {
	p.mu.Lock()
	if !w.listening {
		p.mu.Unlock()
		return
	}
	w.asleep = true
	p.asleep.Add(1)
	p.mu.Unlock()
	p.Engine.Idle()
	if canceled == nil {
		<-w.wake
		return
	}
	select {
	case <-w.wake:
	case <-canceled:
		p.mu.Lock()
		woken := !w.asleep
		p.deafen(w)
		p.mu.Unlock()
		if woken {
			<-w.wake
		}
	}
}

// Wake has the process's sleeping waiters poll again.
func (p *Process) Wake() {
	if p.listening.Load() != 0 {
		p.wakeAll()
	}
}

func (p *Process) wakeAll() {
	p.mu.Lock()
	for _, w := range p.waiters {
		if w.asleep {
			w.wake <- struct{}{}
		}
		p.deafen(w)
	}
	p.wakes++
	p.mu.Unlock()
}

// Asleep reports whether some waiter has nothing to do.
func (p *Process) Asleep() bool { return p.asleep.Load() != 0 }
