package comm_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"sync"
	"syscall"
	"time"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/pipe"
)

// programs are whole jobs, which TestMain runs in place of the tests.
var programs = map[string]func(){
	"error":     lastRank(func(*comm.Comm) error { return errors.New("out of cheese") }),
	"panic":     lastRank(func(*comm.Comm) error { var p *int; *p++; return nil }),
	"goexit":    lastRank(func(*comm.Comm) error { runtime.Goexit(); return nil }),
	"early":     lastRank(func(*comm.Comm) error { return nil }),
	"exit 0":    lastRank(func(*comm.Comm) error { os.Exit(0); return nil }),
	"exit 3":    lastRank(func(*comm.Comm) error { os.Exit(3); return nil }),
	"abort 7":   lastRank(func(c *comm.Comm) error { c.Abort(7, errors.New("giving up")); return nil }),
	"abort 256": lastRank(func(c *comm.Comm) error { c.Abort(256, errors.New("giving up")); return nil }),
	"killed":    lastRank(func(*comm.Comm) error { signalSelf(os.Kill); select {} }),
	"forgotten": lastRank(func(c *comm.Comm) error {
		comm.Irecv(c, growing(), 0, 0)
		return comm.Barrier(c)
	}),
	"panic in a request": lastRank(func(c *comm.Comm) error {
		return comm.WaitAll(comm.Irecv(c, bomb{}, c.Rank(), 0), comm.Isend(c, growing(), c.Rank(), 0))
	}),
	"all fail": mainOf(func(*comm.Comm) error { return errors.New("out of cheese") }),
	"early, beside a busy goroutine": mainOf(func(c *comm.Comm) (err error) {
		if c.Rank() == 0 {
			go time.Sleep(time.Hour)
			_, _, err = comm.RecvValue[int](c, 2, 0)
		}
		return err
	}),
	"early sender": mainOf(func(c *comm.Comm) (err error) {
		if c.Rank() == 0 {
			_, _, err = comm.RecvValue[int](c, comm.AnySource, 0)
		}
		return err
	}),
	"slow": mainOf(func(c *comm.Comm) error {
		if c.Rank() == 1 {
			time.Sleep(time.Second)
		}
		return comm.Barrier(c)
	}),
	"cycle": mainOf(func(c *comm.Comm) error {
		if c.Rank() == 0 {
			return nil
		}
		// Intel MPI may buffer a standard send of even this length.
		return comm.Ssend(c, pipe.Of(blank(1<<20)), 3-c.Rank(), 0)
	}),
	"lost": mainOf(func(c *comm.Comm) error { return comm.SendValue(c, 1.5, 2, 4) }),
	"lost and freed": mainOf(func(c *comm.Comm) error {
		dup, err := c.Dup()
		if c.Rank() == 0 {
			err = errors.Join(err, comm.SendValue(dup, 1.5, 2, 4))
		}
		_ = dup.Free()
		return err
	}),
	"listeners": mainOf(listeners),
	"polling": mainOf(func(c *comm.Comm) (err error) {
		for found := c.Rank() == 1; !found && err == nil; {
			_, found, err = comm.Iprobe[int](c, 1, 0)
		}
		time.Sleep(time.Duration(c.Rank()) * time.Second)
		_, err = comm.Sendrecv(c, growing(), 1-c.Rank(), 0, growing(), 1-c.Rank(), 0)
		return err
	}),
	"straggler": mainOf(func(c *comm.Comm) error {
		time.Sleep(time.Duration(c.Rank()) * time.Second)
		return nil
	}),
	"unfinished": mainOf(unfinished),
	"signals":    func() { hangups(); mainOf(signals)() },
	"twice":      twice,
	"hello": mainOf(func(c *comm.Comm) error {
		fmt.Printf("rank %d of %d\n", c.Rank(), c.Size())
		_, err := comm.AllreduceValue(c, 1, comm.Sum)
		return errors.Join(err, comm.Bcast(c, pipe.Of(make([]byte, 1<<20)), 0))
	}),
}

func mainOf(rank func(*comm.Comm) error) func() { return func() { comm.Main(rank, options()...) } }

// lastRank has the last rank do something while the others wait for it.
func lastRank(do func(*comm.Comm) error) func() {
	return mainOf(func(c *comm.Comm) error {
		if c.Rank() == c.Size()-1 {
			return do(c)
		}
		return comm.Barrier(c)
	})
}

type bomb struct{ pipe.Slice[int64] }

func (bomb) Deferred() bool   { return true }
func (bomb) SetRecvCount(int) { panic("boom") }

func signalSelf(s os.Signal) {
	self, err := os.FindProcess(os.Getpid())
	if err = errors.Join(err, self.Signal(s)); err != nil {
		panic(err)
	}
}

// unfinished leaves behind what a rank may: calls that gave up, and a goroutine
// that is still listening.
func unfinished(c *comm.Comm) error {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Millisecond)
	defer cancel()
	go func() { _, _, _ = comm.RecvValue[int](c, comm.AnySource, 9) }()
	if c.Rank() != 0 || unchecked { // unchecked ranks must match every call, as C's must
		return nil
	}
	errs := []error{comm.Ssend(c.WithContext(ctx), pipe.Of(blank(100_000)), 1, 0), comm.Barrier(c.WithContext(ctx))}
	for _, err := range errs {
		if !errors.Is(err, context.DeadlineExceeded) {
			return fmt.Errorf("got %w, want a deadline", err)
		}
	}
	return nil
}

// listeners waits in several ways for a rank that has returned, for longer than
// the rank's own goroutine may. None of them is a mistake.
func listeners(c *comm.Comm) error {
	if c.Rank() != 0 {
		return nil
	}
	ctx, cancel := context.WithCancel(context.Background())
	time.AfterFunc(4*time.Second, cancel)
	go func() { _, _, _ = comm.RecvValue[int](c, 1, 0) }()
	go func() { _, _, _ = comm.RecvValue[int](c.WithContext(ctx), 1, 0) }()
	if err := comm.Barrier(c.WithContext(ctx)); !errors.Is(err, context.Canceled) {
		return fmt.Errorf("got %w, want it canceled", err)
	}
	return nil
}

var hangups = sync.OnceValue(func() chan os.Signal {
	c := make(chan os.Signal, 1)
	signal.Notify(c, syscall.SIGHUP)
	return c
})

// signals shows that Go's handlers are in place after MPI has loaded.
func signals(*comm.Comm) (err error) {
	signalSelf(syscall.SIGHUP)
	select {
	case <-hangups():
	case <-time.After(10 * time.Second):
		return errors.New("SIGHUP was lost")
	}
	defer func() { fmt.Println("recovered:", recover()) }()
	var p *int
	*p++
	return errors.New("a nil dereference did not panic")
}

// twice goes on working after Run, and runs again.
func twice() {
	var kept *comm.Comm
	err := comm.Run(func(c *comm.Comm) error {
		if c.Rank() == 0 {
			kept = c
		}
		return comm.Barrier(c)
	}, options()...)
	if kept != nil {
		time.Sleep(300 * time.Millisecond)
		fmt.Println("first:", err)
		fmt.Println("late:", comm.Barrier(kept))
		fmt.Println("second:", comm.Run(comm.Barrier))
	}
}
