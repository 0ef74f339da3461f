package window_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
	"weak"

	"github.com/samber/lo"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/internal/testing/mpitest"
	"github.com/mpipe-go/mpipe/pipe"
	"github.com/mpipe-go/mpipe/proptest"
	"github.com/mpipe-go/mpipe/views"
	"github.com/mpipe-go/mpipe/window"
)

func TestMain(m *testing.M) {
	proptest.Main(m, lo.Ternary(os.Getenv("TEST_UNCHECKED") != "", []comm.Option{comm.Unchecked()}, nil)...)
}

func TestUnderMPI(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, l mpitest.Launcher) {
		l.Test(t, "^TestRanks", 3)
		l.Test(t, "^TestRanks(Access|Count|Mistakes)", 3, "TEST_UNCHECKED=1")
	})
}

type epoch = window.Epoch[int]

// onMachines runs a test with all ranks on one machine, and then with two on each.
func onMachines(t *testing.T, rank func(c *comm.Comm) error, sizes ...int) {
	t.Helper()
	t.Run("one machine", func(t *testing.T) { proptest.Run(t, rank, sizes...) })
	defer window.PutRanksOnMachinesOf(2)()
	t.Run("several", func(t *testing.T) { proptest.Run(t, rank, sizes...) })
}

func equal(what string, got, want any) error {
	if fmt.Sprint(got) != fmt.Sprint(want) {
		return fmt.Errorf("%s: got %.300s, want %.300s", what, fmt.Sprint(got), fmt.Sprint(want))
	}
	return nil
}

func fails(err, class error, phrase string) error {
	if !errors.Is(err, class) || !strings.Contains(err.Error(), phrase) || strings.Count(err.Error(), "(window_test.go:") != 1 {
		return fmt.Errorf("got %q, want %q with %q and one line", fmt.Sprint(err), class.Error(), phrase)
	}
	return nil
}

// drawBuffer returns some values in a container of a random kind, and a function that reads that.
func drawBuffer[B device.Backend](random *rand.Rand, q *device.Queue[B], values []int) (pipe.SendRecvBuffer[int], func() []int) {
	n := len(values)
	wide := lo.Must(device.NewView[int](q, n, 2))
	v, backwards := wide.Index(1, 1), lo.RangeWithSteps(n-1, -1, -1)
	switch random.IntN(4) {
	case 0:
		own := slices.Clone(values)
		return pipe.Of(own), func() []int { return own }
	case 1:
		own := lo.Map(backwards, func(i, _ int) float64 { return float64(values[i]) })
		return views.Convert[int](pipe.Of(own).Select(backwards)), func() []int { return lo.Map(backwards, func(i, _ int) int { return int(own[i]) }) }
	case 2:
		v = lo.Must(device.NewView[int](q, n))
	}
	lo.Must0(device.Copy(v, device.ViewOf(values)))
	return pipe.Pipe(v, views.Kokkos()), func() []int { return lo.Must(v.ToSlice()) }
}

// Every rank draws the same accesses, and keeps a model of the whole window.
func randomAccesses[B device.Backend](t *testing.T) {
	mpitest.NeedBackend[B](t)
	onMachines(t, func(c *comm.Comm) (err error) {
		q, random := lo.Must(device.Open[B]()), rand.New(rand.NewPCG(1, uint64(c.Size())))
		model := lo.Times(c.Size(), func(rank int) []int { return make([]int, []int{9000, 0, 30}[rank%3]) })
		w := lo.Must(window.New[int](c, len(model[c.Rank()])))
		for range lo.Ternary(testing.Short(), 15, 60) {
			origin, target, kind := random.IntN(c.Size()), random.IntN(c.Size()), random.IntN(4)
			index := random.IntN(len(model[target])/4 + 1)
			part := model[target][index:][:random.IntN(len(model[target])-index+1)]
			values := lo.Times(len(part), func(int) int { return random.IntN(100) })
			buffer, read := drawBuffer(random, q, values)
			access := func(e epoch) error {
				switch {
				case c.Rank() != origin:
					return nil
				case kind == 0:
					return e.Put(buffer, target, index)
				case kind == 1:
					return cmp.Or(e.Get(buffer, target, index), equal("Get", read(), part))
				}
				return e.Accumulate(buffer, target, index, lo.Ternary(kind == 2, comm.Sum, comm.Func(func(a, b int) int { return a - b })))
			}
			err = cmp.Or(err, []func() error{
				func() error { return w.Fence(access) },
				func() error { return w.Lock(target, access) },
				func() error { return w.LockAll(access) },
			}[random.IntN(3)](), comm.Barrier(c))
			for i, x := range values {
				part[i] = []int{x, part[i], part[i] + x, part[i] - x}[kind]
			}
			err = cmp.Or(err, equal("the elements", w.Local(), model[c.Rank()]), comm.Barrier(c))
		}
		return cmp.Or(err, w.Free(), q.Close())
	}, 1, 3)
}

func TestRanksAccessAtRandom(t *testing.T) {
	t.Run("host", randomAccesses[device.Host])
	t.Run("opencl", randomAccesses[device.OpenCL])
	t.Run("cuda", randomAccesses[device.CUDA])
}

// Only rank 0 has elements, for which Open MPI has failed.
func TestRanksCountAtomically(t *testing.T) {
	const rounds = 100
	onMachines(t, func(c *comm.Comm) error {
		w, tickets := lo.Must(window.New[int](c, lo.Ternary(c.Rank() == 0, 2, 0))), make([]int, 2*rounds)
		add, errs := comm.Func(func(a, b int) int { return a + b }), make([]error, 2)
		err := w.LockAll(func(e epoch) error {
			var both sync.WaitGroup
			for i, op := range []comm.Op[int]{comm.Sum[int], add} {
				both.Go(func() {
					for round := 0; round < rounds && errs[i] == nil; round++ {
						tickets[2*round+i], errs[i] = e.FetchAndOp(1, 0, 0, op)
					}
				})
			}
			for done, guess := 0, 0; done < rounds; {
				found := lo.Must(e.CompareAndSwap(guess, guess+1, 0, 1))
				done, guess = done+lo.Ternary(found == guess, 1, 0), found
			}
			both.Wait()
			return errors.Join(errs...)
		})
		all, counts := slices.Sorted(slices.Values(lo.Must(comm.AllgatherSlice(c, nil, tickets)))), views.Auto[int]()
		return cmp.Or(err, equal("the tickets", all, lo.Range(len(all))), w.LockAll(func(e epoch) error { return e.Get(counts, 0, 0) }),
			equal("the counts", counts.Underlying(), []int{len(all), len(all) / 2}), w.Free())
	}, 3, 4)
}

func TestRanksLockEachOtherOut(t *testing.T) {
	const rounds = 60
	onMachines(t, func(c *comm.Comm) (err error) {
		w, pair := lo.Must(window.New[int](c, 2)), make(pipe.Slice[int], 2)
		for range rounds {
			err = cmp.Or(err, w.Lock(0, func(e epoch) error {
				return cmp.Or(e.Get(pair, 0, 0), e.Put(pipe.Of([]int{pair[0] + 1}), 0, 0), e.Put(pipe.Of([]int{pair[1] + 1}), 0, 1))
			}), w.LockAll(func(e epoch) error { return cmp.Or(e.Get(pair, 0, 0), equal("the pair", pair[0], pair[1])) }))
		}
		return cmp.Or(err, w.Fence(func(e epoch) error { return e.Get(pair, 0, 0) }), equal("the count", pair[0], rounds*c.Size()), w.Free())
	}, 3, 4)
}

func TestRanksShareMemory(t *testing.T) {
	proptest.Run(t, func(c *comm.Comm) error {
		w, next := lo.Must(window.New[int](c, 4)), (c.Rank()+1)%c.Size()
		copy(w.Local(), lo.RangeFrom(10*c.Rank(), 4))
		// The buffers lie in the very elements that they are put in.
		own := pipe.Of(w.Local())
		err := w.Fence(func(e epoch) error {
			return cmp.Or(e.Put(own.Select([]int{3, 2, 1, 0}), c.Rank(), 0), e.Accumulate(own[:3], c.Rank(), 1, comm.Sum))
		})
		theirs, ok := w.Shared(next)
		return cmp.Or(err, equal("the next rank's", theirs, []int{10*next + 3, 20*next + 5, 20*next + 3, 20*next + 1}), equal("shared", ok, true),
			equal("the lengths", []int{w.Len(next), w.Len(-1)}, []int{4, 0}), w.Free(), equal("after Free", len(w.Local()), 0))
	})
}

func TestRanksMistakes(t *testing.T) {
	onMachines(t, func(c *comm.Comm) error {
		w, two, last := lo.Must(window.New[int](c, 2)), pipe.Of([]int{7, 7}), c.Size()-1
		var errs []error
		refused := func(err error, phrase string) { errs = append(errs, fails(err, comm.ErrArgument, phrase)) }
		var kept epoch
		errs = append(errs, w.Lock(last, func(e epoch) error {
			kept = e
			refused(e.Put(two, last, 1), "window: Put (window_test.go:")
			refused(e.Get(two, last, -1), "2 elements from index -1 are outside rank 2's 2")
			refused(e.Get(views.Auto[int](), last, 3), "from index 3")
			refused(e.Accumulate(two, last, 1<<63-1, comm.Sum), "are outside")
			refused(lo.T2(e.FetchAndOp(1, last, 2, comm.Sum)).B, "are outside")
			refused(lo.T2(e.CompareAndSwap(0, 1, last, 2)).B, "are outside")
			refused(e.Accumulate(two, last, 0, nil), "the reduction is nil")
			refused(e.Put(two.Select([]int{0, 2}), last, 0), "Select: index 2")
			refused(e.Put(two.Then(views.As[int8]()), last, 0), "views.As")
			refused(e.Put(two, 0, 0), "the lock of rank 2, not of rank 0")
			refused(w.LockAll(func(epoch) error { return nil }), "in an epoch of this window already")
			refused(w.Free(), "in an epoch of this window already")
			return nil
		}))
		refused(kept.Put(two, last, 0), "the epoch is over")
		errs = append(errs, equal("a nil function is refused", errors.Is(w.Lock(0, nil), comm.ErrArgument), true))
		refused(w.Lock(c.Size(), func(epoch) error { return nil }), "there is no rank 3")
		errs = append(errs, w.Fence(func(e epoch) error {
			refused(kept.Put(two, last, 0), "the epoch is over")
			refused(e.Put(two, -1, 0), "there is no rank -1")
			return nil
		}), equal("the elements", w.Local(), []int{0, 0}), equal("the buffer", two, []int{7, 7}), w.Free())
		errs = append(errs, fails(w.LockAll(nil), comm.ErrClosed, "the window has been freed"))
		refused(kept.Put(two, last, 0), "the epoch is over")

		_, negative := window.New[int](c, -c.Rank())
		_, pointers := window.New[string](c, 1)
		_, types := lo.Ternary(c.Rank() == 0, func() (any, error) { return window.New[int](c, 1) }, func() (any, error) { return window.New[uint](c, 1) })()
		return errors.Join(append(errs, equal("the classes", []bool{
			errors.Is(negative, comm.ErrArgument), errors.Is(pointers, comm.ErrArgument), errors.Is(types, comm.ErrMismatch),
			errors.Is(epoch{}.Put(two, 0, 0), comm.ErrArgument),
		}, []bool{true, true, true, true}))...)
	}, 3)
}

func TestRanksGiveUpOnALock(t *testing.T) {
	onMachines(t, func(c *comm.Comm) error {
		ctx, cancel := context.WithCancel(context.Background())
		defer cancel()
		w := lo.Must(window.New[int](c.WithContext(ctx), 1))
		if c.Rank() == 0 {
			return cmp.Or(w.Lock(0, func(epoch) error { return cmp.Or(comm.Barrier(c), comm.Barrier(c)) }), w.Free())
		}
		err := comm.Barrier(c)
		time.AfterFunc(10*time.Millisecond, cancel)
		return cmp.Or(err, fails(w.Lock(0, func(epoch) error { return nil }), context.Canceled, "window: Lock"), comm.Barrier(c), w.Free())
	}, 3)
}

func TestRanksCloseAFenceThatPanics(t *testing.T) {
	proptest.Run(t, func(c *comm.Comm) error {
		w := lo.Must(window.New[int](c, 1))
		survived := lo.Try(func() error {
			return w.Fence(func(epoch) error {
				if c.Rank() == 1 {
					panic("in a fence")
				}
				return nil
			})
		})
		err := w.Fence(func(e epoch) error {
			if c.Rank() != 0 {
				return nil
			}
			time.Sleep(10 * time.Millisecond)
			return e.Put(pipe.Of([]int{42}), 1, 0)
		})
		return cmp.Or(err, equal("survived", survived, c.Rank() != 1), equal("the element", w.Local()[0] == 42, c.Rank() == 1), w.Free())
	}, 2, 3)
}

func TestAFreedWindowIsCollected(t *testing.T) {
	proptest.Run(t, func(c *comm.Comm) error {
		w := lo.Must(window.New[int](c, 1))
		err, left := w.Free(), weak.Make(w)
		runtime.GC()
		return cmp.Or(err, equal("collected", left.Value() == nil, true))
	}, 1)
}

func TestARankThatHasReturnedIsStillServed(t *testing.T) {
	defer window.PutRanksOnMachinesOf(1)()
	err := comm.Run(func(c *comm.Comm) error {
		w := lo.Must(window.New[int](c, 1))
		if c.Rank() == 0 {
			return nil
		}
		time.Sleep(20 * time.Millisecond)
		return w.Lock(0, func(e epoch) error { return e.Put(pipe.Of([]int{1}), 0, 0) })
	}, comm.Ranks(2))
	if err != nil {
		t.Error(err)
	}
}

func TestLocksInOppositeOrdersAreADeadlock(t *testing.T) {
	defer window.PutRanksOnMachinesOf(1)()
	err := comm.Run(func(c *comm.Comm) error {
		both := []*window.Window[int]{lo.Must(window.New[int](c, 1)), lo.Must(window.New[int](c, 1))}
		return both[c.Rank()].Lock(0, func(epoch) error {
			return cmp.Or(comm.Barrier(c), both[1-c.Rank()].Lock(0, func(epoch) error { return nil }))
		})
	}, comm.Ranks(2))
	if !errors.Is(err, comm.ErrDeadlock) || strings.Count(err.Error(), "waits in") != 2 || strings.Count(err.Error(), "window.Lock (window_test.go:") != 2 {
		t.Error(err)
	}
}
