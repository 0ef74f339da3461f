package job

import (
	"sync/atomic"
	"testing"
	"time"
)

// sleepingEngine has no messages, and puts its poller to sleep at once.
type sleepingEngine struct{ Engine }

func (sleepingEngine) Progress() bool          { return false }
func (sleepingEngine) Pause(int) time.Duration { return UntilWoken }
func (sleepingEngine) Idle()                   {}
func (sleepingEngine) Fail(*RankError)         {}

const censusTick = time.Millisecond

// A loneRank is a job of one rank, with the test as its watcher.
type loneRank struct {
	p *Process
	Detector
}

// startLoneRank runs body as the rank. Its wait lasts until the process is stopped.
func startLoneRank(grace time.Duration, body func(wait func())) *loneRank {
	r := &loneRank{&Process{Size: 1, Engine: sleepingEngine{}}, Detector{Job: NewLabel(), Grace: grace}}
	p := r.p
	p.Go(r.Job, func() error {
		body(func() { _ = p.Wait(&Waiter{Peer: Nobody}, func() bool { return false }) })
		return nil
	}, func() {})
	return r
}

func (r *loneRank) tick() bool {
	time.Sleep(censusTick)
	var s Survey
	r.p.Watch(&s, censusTick, 0, func(int) bool { return false })
	return r.Deadlocked(&s, 1, censusTick)
}

// within reports whether f turns true in some number of calls.
func within(calls int, f func() bool) bool {
	for range calls {
		if f() {
			return true
		}
	}
	return false
}

func TestAWaitingRankIsDeadlockedFromTheEndOfItsGrace(t *testing.T) {
	r := startLoneRank(20*censusTick, func(wait func()) { wait() })
	defer r.p.Stop(ErrAborted)
	if within(20, r.tick) || r.Confirm() {
		t.Error("the grace was cut short")
	}
	if !within(10_000, func() bool { return r.tick() && r.Confirm() }) {
		t.Fatal("the deadlock was missed")
	}
	if within(20, func() bool { return !r.tick() || !r.Confirm() }) {
		t.Error("the answer changed while the job stood still")
	}
	if r.Deadlocked(&Survey{Activity: r.activity + 1}, 1, censusTick) || r.Confirm() {
		t.Error("the answer outlived the wait")
	}
}

func TestOnlyConfirmSeesATimer(t *testing.T) {
	timers := make(chan *time.Timer, 1)
	r := startLoneRank(0, func(wait func()) {
		timers <- time.AfterFunc(time.Hour, wait)
		wait()
	})
	defer r.p.Stop(ErrAborted)
	if !within(10_000, r.tick) || r.Confirm() {
		t.Error("the job should look deadlocked, but not be confirmed")
	}
	(<-timers).Stop()
	if !within(10_000, func() bool { return r.tick() && r.Confirm() }) {
		t.Error("the deadlock was missed once the timer had stopped")
	}
}

func TestARankThatSleepsBesideItsListenerIsNotIdle(t *testing.T) {
	var over atomic.Bool
	defer over.Store(true)
	r := startLoneRank(0, func(wait func()) {
		go wait()
		for !over.Load() {
			time.Sleep(censusTick)
		}
	})
	defer r.p.Stop(ErrAborted)
	if within(50, r.tick) {
		t.Error("the job looks deadlocked")
	}
}

func TestABackoffKeepsItsPauseUntilRestarted(t *testing.T) {
	var b backoff
	checks := 0
	check := func() bool { b.try(time.Hour, func() { checks++ }); return checks == 2 }
	if check(); within(100, check) {
		t.Error("a check was repeated within its pause")
	}
	b.restart()
	if !within(10_000, func() bool { time.Sleep(censusTick); return check() }) {
		t.Error("no check followed the restart")
	}
}
