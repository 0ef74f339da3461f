package comm_test

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/samber/lo"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/pipe"
	"github.com/mpipe-go/mpipe/proptest"
	"github.com/mpipe-go/mpipe/views"
)

func racing() bool {
	info, _ := debug.ReadBuildInfo()
	return slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// steadyCalls returns calls that should allocate nothing, on blocks of n elements.
func steadyCalls(c *comm.Comm, n int) map[string]func() error {
	left, right := (c.Rank()+c.Size()-1)%c.Size(), (c.Rank()+1)%c.Size()
	one, other, all, all2 := pipe.Of(blank(n)), pipe.Of(blank(n)), pipe.Of(blank(n*c.Size())), pipe.Of(blank(n*c.Size()))
	sized, column, row := growing(), pipe.New(spread(blank(n))), pipe.New(spread(blank(n)))
	counted := pipe.Pipe(all, views.Counts(slices.Repeat([]int{n}, c.Size())))
	buckets := slices.Repeat([][]int64{blank(n)}, c.Size())
	var dst []int64
	larger := comm.Func(func(a, b int64) int64 { return max(a, b) })
	second := func(_ comm.Status, err error) error { return err }
	sum, greatest := lo.Must(comm.AllreduceInit(c, one, other, comm.Sum)), lo.Must(comm.AllreduceInit(c, one, other, larger))
	send, recv := lo.Must(comm.SendInit(c, one, right, 0)), lo.Must(comm.RecvInit(c, other, left, 0))
	return map[string]func() error{
		"a collective's plan": func() error { return cmp.Or(second(sum.Run()), second(greatest.Start().Wait())) },
		"a message's plans":   func() error { return comm.WaitAll(recv.Start(), send.Start()) },
		"Sendrecv":            func() error { return second(comm.Sendrecv(c, one, right, 0, other, left, 0)) },
		"strided":             func() error { return second(comm.Sendrecv(c, column, right, 0, row, left, 0)) },
		"requests": func() error {
			return comm.WaitAll(comm.Irecv(c, sized, left, 0), comm.Isend(c, one, right, 0))
		},
		"RecvSlice": func() (err error) {
			sent := comm.Issend(c, one, right, 0)
			if dst, _, err = comm.RecvSlice(c, dst, left, 0); err != nil {
				return err
			}
			return second(sent.Wait())
		},
		"values": func() error {
			if err := comm.SendValue(c, 1.5, right, 0); err != nil {
				return err
			}
			x, _, _ := comm.RecvValue[float64](c, left, 0)
			_, err := comm.AllreduceValue(c, x, comm.Sum)
			return err
		},
		"Barrier":        func() error { return comm.Barrier(c) },
		"Bcast":          func() error { return comm.Bcast(c, one, 0) },
		"Gather":         func() error { return comm.Gather(c, one, sized, 0) },
		"Scatterv":       func() error { return comm.Scatterv(c, counted, one, 0) },
		"Alltoall":       func() error { return comm.Alltoall(c, all, all2) },
		"Allreduce":      func() error { return comm.Allreduce(c, one, one, comm.Min) },
		"Func":           func() error { return comm.Scan(c, one, other, larger) },
		"Iallreduce":     func() error { return second(comm.Iallreduce(c, one, other, comm.Sum).Wait()) },
		"AllgatherSlice": func() (err error) { dst, err = comm.AllgatherSlice(c, dst, one); return err },
		"AlltoallSlices": func() (err error) { dst, err = comm.AlltoallSlices(c, dst, buckets); return err },
	}
}

func TestNoAllocationInSteadyState(t *testing.T) {
	if racing() {
		t.Skip("the race detector makes pools drop things")
	}
	proptest.Run(t, func(c *comm.Comm) error {
		const runs = 400
		for _, n := range []int{1, 2000} {
			for name, call := range sorted(steadyCalls(c, n)) {
				var before, after runtime.MemStats
				for i := range 2 * runs {
					if i == runs {
						runtime.ReadMemStats(&before)
					}
					if err := call(); err != nil {
						return err
					}
				}
				runtime.ReadMemStats(&after)
				// Watchers and the other rank's start of the next round allocate a little.
				if mallocs := after.Mallocs - before.Mallocs; mallocs >= runs/2 {
					return fmt.Errorf("%s of %d: %d allocations in %d calls", name, n, mallocs, runs)
				}
			}
		}
		return nil
	}, 1, 2)
}

// usage returns the live heap, the resident size if known, and the goroutines.
func usage() (heap, resident, goroutines int) {
	runtime.GC()
	debug.FreeOSMemory()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	statm, _ := os.ReadFile("/proc/self/statm")
	_, _ = fmt.Sscan(string(statm), new(int), &resident)
	return int(stats.HeapAlloc), resident * os.Getpagesize(), runtime.NumGoroutine()
}

// A leak of MPI's handles shows in the resident size, or as MPI running out.
func TestSoak(t *testing.T) {
	if testing.Short() {
		t.Skip("it makes 300,000 calls")
	}
	proptest.Run(t, func(c *comm.Comm) error {
		var calls []func() error
		for _, n := range []int{1, 600} {
			for _, call := range sorted(steadyCalls(c, n)) {
				calls = append(calls, call)
			}
		}
		shapes := 0
		churn := func() error {
			sub, err := c.Split(0, 0)
			if err != nil {
				return err
			}
			shapes++
			column := spread(blank(600 + shapes%1000))
			_, err = comm.Sendrecv(sub, column, sub.Rank(), 0, growing(), sub.Rank(), 0)
			_, sparseErr := comm.AlltoallSparse(sub, map[int][]int{0: {1}})
			return errors.Join(err, sparseErr, sub.Free())
		}
		var heap, resident, goroutines int
		for i := range 300_000 {
			if i == 50_000 {
				heap, resident, goroutines = usage()
			}
			call := calls[i%len(calls)]
			if i%127 == 0 {
				call = churn
			}
			if err := call(); err != nil {
				return err
			}
		}
		if h, r, g := usage(); h > heap+1<<20 || r > resident+8<<20 && !racing() || g > goroutines+4 {
			return fmt.Errorf("heap %d to %d, resident %d to %d, goroutines %d to %d", heap, h, resident, r, goroutines, g)
		}
		return comm.Barrier(c)
	}, 2)
}

func TestScratchIsGivenBack(t *testing.T) {
	proptest.Run(t, func(c *comm.Comm) error {
		before, _, _ := usage()
		huge := pipe.Of(make([]byte, 64<<20))
		if _, err := comm.Sendrecv(c, huge, 0, 0, huge, 0, 0); err != nil {
			return err
		}
		if after, _, _ := usage(); after > before+1<<20 {
			return fmt.Errorf("the heap went from %d to %d bytes", before, after)
		}
		return nil
	}, 1)
}

func TestAThousandEmbeddedRanks(t *testing.T) {
	skipUnderMPI(t, "it runs a job of its own")
	const ranks = 1000
	err := comm.Run(func(c *comm.Comm) error {
		all, err := comm.AllgatherValue(c, nil, c.Rank())
		sum, sumErr := comm.AllreduceValue(c, all[ranks-1-c.Rank()], comm.Sum)
		if sum != ranks*(ranks-1)/2 {
			return fmt.Errorf("the sum is %d", sum)
		}
		return errors.Join(err, sumErr)
	}, comm.Ranks(ranks))
	if err != nil {
		t.Error(err)
	}
}

// slowCommit is a buffer whose commit takes a while, once it has said that it has begun.
type slowCommit struct {
	pipe.Slice[int]
	begun chan struct{}
	ended *atomic.Bool
}

func (s slowCommit) Commit(int) error {
	close(s.begun)
	time.Sleep(50 * time.Millisecond)
	s.ended.Store(true)
	return nil
}

func TestACollectiveCountsUntilItsBufferIsFilled(t *testing.T) {
	skipUnderMPI(t, "it needs a job of its own")
	slow := slowCommit{pipe.Of([]int{0}), make(chan struct{}), new(atomic.Bool)}
	var freeErr error
	err := comm.Run(func(world *comm.Comm) error {
		c, err := world.Dup()
		if err == nil {
			go func() { _ = comm.Allreduce(c, pipe.Of([]int{1}), slow, comm.Sum) }()
			<-slow.begun
			freeErr = c.Free()
		}
		return err
	}, comm.Ranks(1))
	if err != nil || !errors.Is(freeErr, comm.ErrArgument) || !slow.ended.Load() {
		t.Errorf("Run gave %v and Free %v; the commit had ended: %v", err, freeErr, slow.ended.Load())
	}
}
