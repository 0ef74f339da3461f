package regcache_test

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/internal/dl"
	"github.com/mpipe-go/mpipe/internal/testing/mpitest"
	"github.com/mpipe-go/mpipe/pipe"
	"github.com/mpipe-go/mpipe/proptest"
	"github.com/mpipe-go/mpipe/views"
)

// The tests whose names begin with TestCard run under the model of a network
// card in testdata, which holds pages as a card does, in a library's real cache.

func TestMain(m *testing.M) {
	if os.Getenv("TEST_UNCHECKED") != "" {
		proptest.Main(m, comm.Unchecked())
	}
	proptest.Main(m)
}

func TestWithEachCache(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, l mpitest.Launcher) {
		card := filepath.Join(t.TempDir(), "card.so")
		cache, settings := []string{"testdata/ucx.c", "-lucs", "-lucm"}, []string{"TEST_UNCHECKED=1", "UCX_MEM_MMAP_HOOK_MODE=none"}
		switch l.Path {
		case "mpiexec.openmpi":
			cache, settings = []string{"testdata/openmpi.c", "-lopen-pal"}, settings[:1]
		case "mpiexec.mpich":
		default:
			t.Skip("the card is built from Debian's headers")
		}
		l.Compile(t, append([]string{"-shared", "-fPIC", "-o", card, "testdata/card.c"}, cache...)...)
		// Ranks of one machine would otherwise pass most of their data by shared memory.
		l.Prefix = slices.Concat([]string{"env", "LD_PRELOAD=" + card}, mpitest.NoSharedMemory)
		l.Test(t, "^TestCard", 2)
		for _, setting := range settings {
			l.Test(t, "^TestCard", 2, setting)
		}
	})
}

// counts is card_counts.
type counts struct{ transfers, registrations, stale, heldPages int64 }

// withCard runs rank, which the test skips unless the card is there.
func withCard(t *testing.T, rank func(c *comm.Comm, card *counts) error) {
	t.Helper()
	card := (*counts)(dl.Pointer(dl.Global("card_counts")))
	if card == nil {
		t.Skip("TestWithEachCache runs it")
	}
	proptest.Run(t, func(c *comm.Comm) error { return rank(c, card) })
}

// releasePages has Go give back all that it can. A sync.Pool keeps its contents
// for two collections.
func releasePages() {
	runtime.GC()
	runtime.GC()
	debug.FreeOSMemory()
}

// holdCleanups keeps cleanups from running until the test ends, as a busy
// program may, so that only Refresh can drop a stale registration.
func holdCleanups(t *testing.T) {
	for range runtime.GOMAXPROCS(0) { // the runtime has fewer goroutines for them
		runtime.AddCleanup(new([64]byte), func(done <-chan struct{}) { <-done }, t.Context().Done())
		runtime.GC()
	}
}

func swap[S pipe.SendBuffer[int64], R pipe.RecvBuffer[int64]](c *comm.Comm, out S, in R) error {
	_, err := comm.Sendrecv(c, out, 1-c.Rank(), 0, in, 1-c.Rank(), 0)
	return err
}

type slice = pipe.Slice[int64]

// calls has a call for each way in which memory reaches MPI. a and b have one
// length, which is even.
var calls = map[string]func(c *comm.Comm, a, b slice) error{
	"messages": func(c *comm.Comm, a, b slice) error { return swap(c, a, b) },
	"rows": func(c *comm.Comm, a, b slice) error {
		half := len(a) / 2
		return errors.Join(swap(c, a[:half], b[half:]), swap(c, a[half:], b[:half]))
	},
	"columns": func(c *comm.Comm, a, b slice) error {
		column := func(s slice) device.View[int64, device.Host] { return device.ViewOf(s, len(s)/2, 2).Index(1, 1) }
		return swap(c, column(a).Then(views.Kokkos()), column(b).Then(views.Kokkos()))
	},
	"a receive that sizes itself": func(c *comm.Comm, a, b slice) error { return swap(c, a, b.Then(views.Resize())) },
	"a message that is dropped": func(c *comm.Comm, a, b slice) error {
		if err := swap(c, a, b[1:]); !errors.Is(err, comm.ErrTruncated) {
			return fmt.Errorf("it is not truncated: %w", err)
		}
		return nil
	},
	"a message to the rank itself": func(c *comm.Comm, a, b slice) error {
		_, err := comm.Sendrecv(c, a, c.Rank(), 0, b, c.Rank(), 0)
		return err
	},
	"Bcast":         func(c *comm.Comm, a, _ slice) error { return comm.Bcast(c, a, 1) },
	"Gather":        func(c *comm.Comm, a, b slice) error { return comm.Gather(c, a[:len(a)/2], b, 1) },
	"Scatter":       func(c *comm.Comm, a, b slice) error { return comm.Scatter(c, a, b[:len(b)/2], 1) },
	"Allgather":     func(c *comm.Comm, a, b slice) error { return comm.Allgather(c, a[:len(a)/2], b) },
	"Ialltoall":     func(c *comm.Comm, a, b slice) error { return comm.WaitAll(comm.Ialltoall(c, a, b)) },
	"Allreduce":     func(c *comm.Comm, a, b slice) error { return comm.Allreduce(c, a, b, comm.Sum) },
	"Reduce":        func(c *comm.Comm, a, _ slice) error { return comm.Reduce(c, a, a, comm.Sum, 1) },
	"Scan":          func(c *comm.Comm, a, b slice) error { return comm.Scan(c, a, b, comm.Sum) },
	"ReduceScatter": func(c *comm.Comm, a, b slice) error { return comm.ReduceScatter(c, a, b[:len(b)/2], comm.Sum) },
	"a reduction in Go": func(c *comm.Comm, a, b slice) error {
		return comm.Allreduce(c, a, b, comm.Func(func(x, y int64) int64 { return x + y }))
	},
}

// lengths are of a message that is copied, a small heap object and a large one.
var lengths = []int{4, 1 << 10, 20 << 10}

// Without this, the other tests might pass because the card sees nothing.
func TestCardSeesStalePages(t *testing.T) {
	withCard(t, func(_ *comm.Comm, card *counts) error {
		before := card.stale
		for range 10 {
			s := make([]byte, 1<<18)
			dl.Func(dl.Global("card_use")).Call(uintptr(unsafe.Pointer(&s[0])), uintptr(len(s)))
			releasePages()
		}
		if card.stale == before {
			return errors.New("no page went stale, though mpipe never saw them")
		}
		return nil
	})
}

// neverStale repeats a round, and releases pages after each.
func neverStale(card *counts, round func() error) error {
	before := *card
	for range 6 {
		if err := round(); err != nil {
			return err
		}
		releasePages()
	}
	if card.stale != before.stale || card.transfers == before.transfers {
		return fmt.Errorf("%d of %d transfers used stale pages", card.stale-before.stale, card.transfers-before.transfers)
	}
	return nil
}

// eachCall goes through the calls in one order on both ranks.
func eachCall(f func(call func(c *comm.Comm, a, b slice) error) error) (all error) {
	for _, name := range slices.Sorted(maps.Keys(calls)) {
		if err := f(calls[name]); err != nil {
			all = errors.Join(all, fmt.Errorf("%s: %w", name, err))
		}
	}
	return all
}

func TestCardGetsTheNewPagesOfNewSlices(t *testing.T) {
	holdCleanups(t)
	withCard(t, func(c *comm.Comm, card *counts) error {
		return eachCall(func(call func(c *comm.Comm, a, b slice) error) error {
			return neverStale(card, func() (err error) {
				for _, n := range lengths {
					err = errors.Join(err, call(c, make(slice, n), make(slice, n)))
				}
				return err
			})
		})
	})
}

// Short messages and agreements travel in mpipe's own objects.
func TestCardGetsTheNewPagesOfRequestsAndCommunicators(t *testing.T) {
	holdCleanups(t)
	withCard(t, func(c *comm.Comm, card *counts) error {
		return neverStale(card, func() (err error) {
			var reqs []*comm.Request
			for range 40 {
				dup, dupErr := c.Dup()
				if dupErr != nil {
					return dupErr
				}
				defer func() { err = errors.Join(err, dup.Free()) }()
				reqs = append(reqs, comm.Isendrecv(dup, slice{1}, 1-c.Rank(), 0, slice{0}, 1-c.Rank(), 0))
			}
			return comm.WaitAll(reqs...)
		})
	})
}

func TestCardGetsTheNewPagesOfANewMapping(t *testing.T) {
	withCard(t, func(c *comm.Comm, card *counts) error {
		return eachCall(func(call func(c *comm.Comm, a, b slice) error) error {
			return neverStale(card, func() error {
				const n = 4 << 10
				mapping, err := syscall.Mmap(-1, 0, 2*8*n, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
				if err != nil {
					return err
				}
				both := unsafe.Slice((*int64)(unsafe.Pointer(&mapping[0])), 2*n)
				return errors.Join(call(c, both[:n], both[n:]), syscall.Munmap(mapping))
			})
		})
	})
}

var global [2][20 << 10]int64

// reuse makes a call several times, with collections between, and fails if any
// but the first two makes a registration.
func reuse(card *counts, call func() error) error {
	var before counts
	for round := range 6 {
		if round == 2 {
			before = *card
		}
		if err := call(); err != nil {
			return err
		}
		debug.FreeOSMemory()
	}
	if card.registrations != before.registrations || card.stale != before.stale || card.transfers == before.transfers {
		return fmt.Errorf("the card's counts went from %+v to %+v", before, *card)
	}
	return nil
}

func TestCardKeepsTheRegistrationsOfReusedBuffers(t *testing.T) {
	withCard(t, func(c *comm.Comm, card *counts) (err error) {
		a, b := make(slice, len(global[0])), make(slice, len(global[0]))
		releasePages()
		for _, name := range []string{"messages", "rows", "Allgather", "Allreduce"} {
			err = errors.Join(err,
				reuse(card, func() error { return calls[name](c, a, b) }),
				reuse(card, func() error { return calls[name](c, global[0][:], global[1][:]) }))
		}
		return err
	})
}

func TestCardKeepsTheRegistrationsOfPinnedMemory(t *testing.T) {
	withCard(t, func(c *comm.Comm, card *counts) error {
		mpitest.NeedBackend[device.OpenCL](t)
		q, err := device.Open[device.OpenCL]()
		if err != nil {
			return err
		}
		v, err := device.NewView[int64](q, 20<<10)
		if err == nil {
			err = reuse(card, func() error { return comm.Bcast(c, v.Then(views.Kokkos()), 0) })
		}
		return errors.Join(err, q.Close())
	})
}

func TestCardLetsGoOfGarbage(t *testing.T) {
	withCard(t, func(c *comm.Comm, card *counts) error {
		const n = 256 << 10
		pages := int64(8 * n / os.Getpagesize())
		buffer := make(slice, n)
		if err := comm.Bcast(c, buffer, 0); err != nil {
			return err
		}
		held := card.heldPages
		runtime.KeepAlive(buffer)
		// A cache deregisters when it next misses. An address that was used again would be a hit.
		var misses [][]byte
		defer func() { runtime.KeepAlive(misses) }()
		for deadline := time.Now().Add(20 * time.Second); card.heldPages > held-pages/2; {
			if time.Now().After(deadline) {
				return fmt.Errorf("the card still holds %d pages", card.heldPages)
			}
			runtime.GC()
			miss := make([]byte, 4<<10)
			misses = append(misses, miss)
			dl.Func(dl.Global("card_use")).Call(uintptr(unsafe.Pointer(&miss[0])), uintptr(len(miss)))
		}
		return nil
	})
}
