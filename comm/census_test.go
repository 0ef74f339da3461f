package comm_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/pprof"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/internal/testing/mpitest"
	"github.com/mpipe-go/mpipe/pipe"
)

// These tests are about what else there is in the process of a job that stands still.

func awaitPeer(c *comm.Comm) error {
	_, _, err := comm.RecvValue[int](c, 1-c.Rank(), 0)
	return err
}

// communicate makes calls of several kinds, none of which may leave the job
// within reach of a package variable.
func communicate(c *comm.Comm) error {
	dup, err := c.Dup()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Hour)
	defer cancel()
	_, err = comm.AllreduceValue(dup.WithContext(ctx), 1, comm.Sum)
	peer := 1 - c.Rank()
	return errors.Join(err, comm.WaitAll(comm.Ibarrier(c), comm.Isendrecv(c, pipe.Of(blank(1<<16)), peer, 1, growing(), peer, 1)))
}

func atDepth(depth int, f func() error) error {
	if depth == 0 {
		return f()
	}
	return atDepth(depth-1, f)
}

// deadlocks runs two ranks, and fails the test unless they are found deadlocked.
func deadlocks(t *testing.T, rank func(*comm.Comm) error) {
	t.Helper()
	result := make(chan error, 1)
	go func() { result <- hasty(2, rank) }()
	select {
	case err := <-result:
		if !errors.Is(err, comm.ErrDeadlock) {
			t.Errorf("the job returned %v", err)
		}
	case <-time.After(30 * time.Second):
		t.Error("the deadlock was missed")
	}
}

// every calls f each millisecond until stop is closed.
func every(stop <-chan struct{}, f func()) {
	for {
		select {
		case <-stop:
			return
		case <-time.After(time.Millisecond):
			f()
		}
	}
}

func TestBystandersDoNotHideADeadlock(t *testing.T) {
	skipUnderMPI(t, "it runs jobs of its own")
	stop := make(chan struct{})
	defer close(stop)
	defer time.AfterFunc(time.Hour, func() { os.Exit(3) }).Stop()
	go every(stop, func() {})

	for name, before := range map[string]func(*comm.Comm){
		"signals": func(*comm.Comm) {
			c := make(chan os.Signal, 1)
			signal.Notify(c, os.Interrupt)
			signal.Stop(c)
		},
		"labels": func(*comm.Comm) { pprof.Do(context.Background(), pprof.Labels("a", "b"), func(context.Context) {}) },
		"a kernel": func(c *comm.Comm) {
			_ = device.RangePolicy{End: 1 << 20}.For(func(int) error { _ = c.Rank(); return nil })
		},
		"a heartbeat":     func(*comm.Comm) { go every(stop, func() {}) },
		"a stopped timer": func(c *comm.Comm) { time.AfterFunc(time.Hour, func() { c.Abort(1, nil) }).Stop() },
		"earlier calls": func(c *comm.Comm) {
			if err := communicate(c); err != nil {
				t.Error(err)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			deadlocks(t, func(c *comm.Comm) error { before(c); return awaitPeer(c) })
		})
	}
	t.Run("a deep stack", func(t *testing.T) {
		deadlocks(t, func(c *comm.Comm) error { return atDepth(1000, func() error { return awaitPeer(c) }) })
	})
	t.Run("behind a channel", func(t *testing.T) {
		deadlocks(t, func(c *comm.Comm) error {
			result := make(chan error)
			go func() { result <- awaitPeer(c) }()
			return <-result
		})
	})
}

func TestJobsAreJudgedApart(t *testing.T) {
	skipUnderMPI(t, "it runs jobs of its own")
	var stuck, healthy sync.WaitGroup
	var over atomic.Bool
	for range 3 {
		stuck.Go(func() { deadlocks(t, awaitPeer) })
	}
	healthy.Go(func() {
		err := hasty(2, func(c *comm.Comm) error {
			for c.Rank() == 0 && !over.Load() {
				<-time.After(time.Millisecond)
			}
			return comm.Barrier(c)
		})
		if err != nil {
			t.Error(err)
		}
	})
	stuck.Wait()
	over.Store(true)
	healthy.Wait()
}

// pendingSends lets a timer reach a job through nothing but a package variable.
var pendingSends = make(chan func(), 2)

func TestOutsidersCanActForAJob(t *testing.T) {
	skipUnderMPI(t, "it runs jobs of its own")
	const while = 200 * time.Millisecond
	pool := make(chan func(), 2)
	defer close(pool)
	go func() {
		for f := range pool {
			f()
		}
	}()
	compute := func() {
		for start := time.Now(); time.Since(start) < while; {
		}
	}
	// Each of these has send called in the end, while rank 1 waits for it.
	for name, arrange := range map[string]func(send func()){
		"a timer":      func(send func()) { time.AfterFunc(while, send) },
		"a pool sends": func(send func()) { pool <- func() { compute(); send() } },
		"a pool computes": func(send func()) {
			var wg sync.WaitGroup
			wg.Add(1)
			pool <- func() { compute(); wg.Done() }
			wg.Wait()
			send()
		},
		"a timer unlocks": func(send func()) {
			var mu sync.Mutex
			mu.Lock()
			time.AfterFunc(while, mu.Unlock)
			mu.Lock()
			send()
		},
		"a deadline": func(send func()) {
			ctx, cancel := context.WithTimeout(context.Background(), while)
			context.AfterFunc(ctx, func() { cancel(); send() })
		},
		"a package variable": func(send func()) {
			pendingSends <- send
			time.AfterFunc(while, func() { (<-pendingSends)() })
		},
	} {
		err := hasty(2, func(c *comm.Comm) error {
			if c.Rank() == 1 {
				return errors.Join(awaitPeer(c), comm.SendValue(c, 1, 0, 0))
			}
			sent := make(chan error, 1)
			arrange(func() { sent <- comm.SendValue(c, 1, 1, 0) })
			return errors.Join(awaitPeer(c), <-sent)
		})
		if err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

// keptComm is how some programs keep their communicator.
var keptComm atomic.Pointer[comm.Comm]

func exitOnInterrupt() {
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt)
	go func() {
		<-interrupts
		fmt.Println("handled")
		os.Exit(0)
	}()
}

func interruptSelf(*comm.Comm) error {
	signalSelf(os.Interrupt)
	select {}
}

func init() {
	programs["early handler"] = func() {
		exitOnInterrupt()
		comm.Main(interruptSelf)
	}
	programs["late handler"] = mainOf(func(c *comm.Comm) error {
		exitOnInterrupt()
		time.Sleep(2 * time.Second)
		return interruptSelf(c)
	})
	programs["exit 0 with no handler"] = mainOf(func(*comm.Comm) error {
		_, stop := signal.NotifyContext(context.Background(), os.Interrupt)
		time.Sleep(100 * time.Millisecond)
		defer stop()
		os.Exit(0)
		return nil
	})
	programs["deadlock with a watchdog"] = mainOf(func(c *comm.Comm) error {
		time.AfterFunc(30*time.Second, func() { os.Exit(3) })
		return errors.Join(communicate(c), awaitPeer(c))
	})
	programs["timers send"] = mainOf(func(c *comm.Comm) error {
		sent := make(chan error, 1)
		time.AfterFunc(2*time.Second, func() { sent <- comm.SendValue(c, 1, 1-c.Rank(), 0) })
		return errors.Join(awaitPeer(c), <-sent)
	})
	programs["kept communicator"] = mainOf(func(c *comm.Comm) error {
		keptComm.Store(c)
		return awaitPeer(c)
	})
}

func TestOnlyASignalHandlerMayExitWithSuccess(t *testing.T) {
	skipUnderMPI(t, "it runs jobs of its own")

	for _, name := range []string{"early handler", "late handler"} {
		if r := program(t, mpitest.Embedded, name, 1); r.Status != 0 || r.Stdout != "handled\n" || r.Stderr != "" {
			t.Errorf("%s: %v", name, r)
		}
	}
	endsInFailure(t, program(t, mpitest.Embedded, "exit 0 with no handler", 1), "os.Exit(0) was called")
}

func TestAPackageVariableAloneDoesNotHideADeadlock(t *testing.T) {
	skipUnderMPI(t, "it runs jobs of its own")
	endsInFailure(t, program(t, mpitest.Embedded, "kept communicator", 2), "deadlock:")
}

func TestATimerCountsOnlyIfItCanReachTheJob(t *testing.T) {
	mpitest.All(t, func(t *testing.T, l mpitest.Launcher) {
		t.Parallel() // they mostly wait
		endsInFailure(t, program(t, l, "deadlock with a watchdog", 2), "deadlock:")
		succeeds(t, program(t, l, "timers send", 2))
	})
}

func endsInFailure(t *testing.T, r mpitest.Result, phrase string) {
	t.Helper()
	if r.Status != 1 || !strings.Contains(r.Stderr, phrase) {
		t.Errorf("want status 1 and %q, got %v", phrase, r)
	}
}
