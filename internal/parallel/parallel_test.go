package parallel

import (
	"math"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

type taskFunc func(part, parts int)

func (f taskFunc) Do(part, parts int) { f(part, parts) }

func withProcs(t *testing.T, n int) {
	old := runtime.GOMAXPROCS(n)
	t.Cleanup(func() { runtime.GOMAXPROCS(old) })
}

// covers checks that Run visits each of 100 items once.
func covers(t *testing.T, limit int, inner func()) {
	var visits [100]int
	Run(limit, taskFunc(func(part, parts int) {
		if parts > max(limit, 1) {
			t.Errorf("%d parts with a limit of %d", parts, limit)
		}
		inner()
		lo, hi := Share(len(visits), part, parts)
		for i := lo; i < hi; i++ {
			visits[i]++
		}
	}))
	for i, n := range visits {
		if n != 1 {
			t.Errorf("item %d was visited %d times", i, n)
			return
		}
	}
}

func TestRunCoversEverything(t *testing.T) {
	for _, procs := range []int{1, 2, 7} {
		withProcs(t, procs)
		for i := range 300 {
			covers(t, i%9, func() {})
		}
	}
}

func TestConcurrentAndNestedCallers(t *testing.T) {
	withProcs(t, 4)
	var callers sync.WaitGroup
	for range 6 {
		callers.Go(func() {
			for range 200 {
				covers(t, 4, func() { covers(t, 3, func() {}) })
			}
		})
	}
	callers.Wait()
}

func TestWorkersParkAndWake(t *testing.T) {
	withProcs(t, 2)
	var b Barrier
	for range 3 {
		Together(2, taskFunc(func(_, parts int) { b.Wait(parts) }))
		for Threads() > 1 && pool.workers[0].state.sleepers.Load() == 0 {
			time.Sleep(time.Millisecond)
		}
	}
}

func TestBarrierSeparatesRounds(t *testing.T) {
	for _, procs := range []int{1, 3} {
		withProcs(t, procs)
		for _, parts := range []int{1, 3, 8} {
			var b Barrier
			var arrivals atomic.Int64
			Together(parts, taskFunc(func(_, _ int) {
				for round := 1; round <= 50; round++ {
					arrivals.Add(1)
					b.Wait(parts)
					if got := arrivals.Load(); got != int64(round*parts) {
						t.Errorf("%d arrivals after round %d of %d parts", got, round, parts)
					}
					b.Wait(parts)
				}
			}))
		}
	}
}

func TestBreakFreesWaiters(t *testing.T) {
	var b Barrier
	Together(3, taskFunc(func(part, parts int) {
		if part == 1 {
			b.Break()
		} else if b.Wait(parts) {
			t.Error("Wait passed a barrier that one party never reached")
		}
	}))
}

func TestPanicsReachTheCaller(t *testing.T) {
	withProcs(t, 3)
	caught := func(run func(int, Task), parts int, task taskFunc) (r any) {
		defer func() { r = recover() }()
		run(parts, task)
		return nil
	}
	for _, run := range []func(int, Task){Run, Together} {
		for _, parts := range []int{3, 5} {
			for culprit := range 3 {
				r := caught(run, parts, func(part, parts int) {
					if part == culprit%parts {
						panic("boom")
					}
				})
				if r != "boom" {
					t.Errorf("part %d of %d: recovered %v", culprit, parts, r)
				}
				covers(t, 3, func() {})
			}
		}
	}
	for _, parts := range []int{3, 5} {
		r := caught(Together, parts, func(part, _ int) {
			if part == 1 {
				runtime.Goexit()
			}
		})
		if r != any(errGoexit) {
			t.Errorf("Goexit among %d parts: recovered %v", parts, r)
		}
	}
	if pool.busy.Load() {
		t.Error("the pool is still taken")
	}
}

func TestDispatchDoesNotAllocate(t *testing.T) {
	withProcs(t, 2)
	var task Task = taskFunc(func(_, _ int) {})
	// AllocsPerRun would set GOMAXPROCS to 1, and so bypass the pool.
	const calls = 2000
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for range calls {
		Run(2, task)
	}
	runtime.ReadMemStats(&after)
	if n := after.Mallocs - before.Mallocs; n > calls/10 {
		t.Errorf("%d allocations in %d calls", n, calls)
	}
}

func TestThreadLimit(t *testing.T) {
	for _, c := range []struct {
		env  map[string]string
		want int
	}{
		{nil, math.MaxInt},
		{map[string]string{"MPIPE_THREADS": "3", "MPI_LOCALNRANKS": "16"}, 3},
		{map[string]string{"MPIPE_THREADS": "many"}, math.MaxInt},
		{map[string]string{"OMPI_COMM_WORLD_LOCAL_SIZE": "2"}, 8},
		{map[string]string{"MPI_LOCALNRANKS": "40"}, 1},
		{map[string]string{"SLURM_STEP_TASKS_PER_NODE": "4(x2),3"}, 4},
	} {
		for _, name := range []string{"MPIPE_THREADS", "MPI_LOCALNRANKS", "OMPI_COMM_WORLD_LOCAL_SIZE", "SLURM_STEP_TASKS_PER_NODE"} {
			t.Setenv(name, c.env[name])
		}
		if got := threadLimitFor(func() int { return 16 }); got != c.want {
			t.Errorf("%v: %d threads, want %d", c.env, got, c.want)
		}
	}
}
