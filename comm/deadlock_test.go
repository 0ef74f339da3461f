package comm_test

import (
	"context"
	"errors"
	"fmt"
	"runtime/pprof"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/pipe"
)

// hasty runs embedded ranks with a detector that is quick to cry deadlock.
func hasty(ranks int, rank func(*comm.Comm) error) error {
	return comm.Run(rank, comm.Ranks(ranks), job.Option[comm.Option](func(c *job.Config) { c.Grace = 4 * time.Millisecond }))
}

func TestEmbeddedDeadlocksAreListed(t *testing.T) {
	skipUnderMPI(t, "only embedded ranks can see all of a job's waits")
	line := below(2)
	sendFirst := func(c *comm.Comm) error {
		return comm.Send(c, pipe.Of(blank(10_000)), (c.Rank()+1)%c.Size(), 0)
	}
	for name, c := range map[string]struct {
		ranks int
		rank  func(*comm.Comm) error
		says  []string
	}{
		"ring":  {3, sendFirst, []string{"rank 0 waits in Send (" + line + ") for rank 1", "rank 2 waits in Send (" + line + ") for rank 0"}},
		"alone": {1, sendFirst, []string{"rank 0 waits in Send"}},
		"many":  {100, sendFirst, []string{"and 68 more"}},
		"in goroutines": {2, func(c *comm.Comm) error {
			var wg sync.WaitGroup
			wg.Go(func() { _ = sendFirst(c) })
			wg.Wait()
			return nil
		}, []string{"rank 1 waits in Send (" + line}},
		"requests": {2, func(c *comm.Comm) error {
			if c.Rank() == 0 {
				return comm.WaitAll(comm.Ibarrier(c))
			}
			_, _, err := comm.WaitAny(comm.Irecv(c, growing(), 0, 0))
			return err
		}, []string{"rank 0 waits in Ibarrier (deadlock_test.go:", "rank 1 waits in Irecv (deadlock_test.go:"}},
	} {
		err := hasty(c.ranks, c.rank)
		for _, phrase := range c.says {
			if !errors.Is(err, comm.ErrDeadlock) || !strings.Contains(err.Error(), phrase) {
				t.Errorf("%s: %v\nlacks %q", name, err, phrase)
			}
		}
	}
}

func TestNoFalseAlarmWhileAGoroutineCanAct(t *testing.T) {
	skipUnderMPI(t, "only embedded ranks can see all of a job's waits")
	const while = 100 * time.Millisecond
	for name, delay := range map[string]func(){
		"sleeping": func() { time.Sleep(while) },
		"timer":    func() { <-time.After(while) },
		"computing": func() {
			for start := time.Now(); time.Since(start) < while; {
				grow(10)
			}
		},
		"relabelled": func() {
			pprof.Do(context.Background(), pprof.Labels("phase", "nap"), func(context.Context) { time.Sleep(while) })
		},
	} {
		err := hasty(2, func(c *comm.Comm) error {
			sent := make(chan error, 1)
			// The sender's parent is gone by the time that anyone looks.
			go func() {
				go func() { delay(); sent <- comm.SendValue(c, 1, 1-c.Rank(), 0) }()
			}()
			_, _, err := comm.RecvValue[int](c, 1-c.Rank(), 0)
			return errors.Join(err, <-sent)
		})
		if err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}

	err := hasty(2, func(c *comm.Comm) error {
		ctx, cancel := context.WithCancel(context.Background())
		defer time.AfterFunc(while, cancel).Stop()
		if _, _, err := comm.RecvValue[int](c.WithContext(ctx), 1-c.Rank(), 0); !errors.Is(err, context.Canceled) {
			return fmt.Errorf("got %w", err)
		}
		return nil
	})
	if err != nil {
		t.Errorf("with a context: %v", err)
	}
}

func TestRunReturnsTheFirstFailure(t *testing.T) {
	skipUnderMPI(t, "it runs jobs of its own")
	cause, seen := errors.New("out of cheese"), make(chan error, 1)
	err := comm.Run(func(c *comm.Comm) error {
		if c.Rank() == 1 {
			return cause
		}
		seen <- comm.Barrier(c)
		return errors.New("a consequence")
	}, comm.Ranks(2))
	if failure, ok := errors.AsType[*comm.RankError](err); !ok || failure.Rank != 1 || !errors.Is(err, cause) {
		t.Errorf("Run returned %v", err)
	}
	if err := <-seen; !errors.Is(err, comm.ErrAborted) {
		t.Errorf("the other rank saw %v", err)
	}
	if err := comm.Run(comm.Barrier, comm.Ranks(0)); !errors.Is(err, comm.ErrArgument) {
		t.Errorf("no ranks: %v", err)
	}
}

func TestARequestOutlivesItsJob(t *testing.T) {
	skipUnderMPI(t, "it runs jobs of its own")
	var reqs []*comm.Request
	err := comm.Run(func(c *comm.Comm) error {
		reqs = append(reqs, comm.Irecv(c, growing(), 0, 0), comm.Ibarrier(c), comm.Isendrecv(c, growing(), 0, 1, growing(), 0, 2))
		return nil
	}, comm.Ranks(1))
	if !errors.Is(err, comm.ErrArgument) {
		t.Errorf("Run returned %v", err)
	}
	for _, req := range reqs {
		if _, done, err := req.Test(); !done || !errors.Is(err, comm.ErrClosed) || req.Cancel() != nil {
			t.Errorf("done is %v, with %v", done, err)
		}
	}
}

func TestShutdownHooksAndLocals(t *testing.T) {
	skipUnderMPI(t, "it runs jobs of its own")
	var orders [3]*[]int
	err := comm.Run(func(c *comm.Comm) error {
		dup, err := c.Dup()
		orders[c.Rank()] = comm.Local[[]int](dup)
		for i := range 2 {
			c.AtShutdown(func() error {
				order := comm.Local[[]int](c)
				sum, err := comm.AllreduceValue(c, i, comm.Sum)
				*order = append(*order, sum+c.Rank())
				return err
			})
		}
		return err
	}, comm.Ranks(3))
	if got := fmt.Sprint(*orders[0], *orders[2]); err != nil || got != "[3 0] [5 2]" {
		t.Error(got, err)
	}
}
