package comm_test

import (
	"bytes"
	"errors"
	"os"
	"runtime/debug"
	"testing"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/internal/testing/mpitest"
	"github.com/mpipe-go/mpipe/pipe"
	"github.com/mpipe-go/mpipe/proptest"
	"github.com/mpipe-go/mpipe/views"
)

func TestPast2GiB(t *testing.T) {
	if testing.Short() {
		t.Skip("it needs about 9 GiB of memory")
	}
	mpitest.All(t, func(t *testing.T, l mpitest.Launcher) {
		// Through shared memory, it makes no difference which MPI has started the ranks.
		if l.Path == "" || l.OpenMPI {
			l.Test(t, "^TestHuge$", 3, "TEST_HUGE=1")
		}
		if l.Path != "" {
			l.Test(t, "^TestHuge$", 3, append([]string{"TEST_HUGE=1"}, mpitest.NoSharedMemory...)...)
			l.Test(t, "^TestHuge$", 3, "TEST_HUGE=1", "TEST_UNCHECKED=1")
		}
	})
}

// Ranks 0 and 1 each have a buffer of 2,400 MiB, marked sparsely so that filling
// it costs little.
func TestHuge(t *testing.T) {
	if os.Getenv("TEST_HUGE") == "" {
		t.Skip("TestPast2GiB runs it, in a process of its own")
	}
	const third, past = 800 << 20, 1<<31 + 12345
	marks := []int{0, third - 1, third, 2*third + 7, 1<<31 - 1, 1 << 31, past - 1, 3*third - 1}
	debug.SetGCPercent(10)
	proptest.Run(t, func(c *comm.Comm) error {
		r := &rank{Comm: c, me: c.Rank(), size: c.Size()}
		s := make([]byte, []int{3 * third, 3 * third, third}[r.me])
		preferHugePages(s)
		mark := func(value byte) {
			for i, at := range marks {
				if at < len(s) {
					s[at] = value + byte(i)
				}
			}
		}
		check := func(value byte, lo, hi int) {
			for i, at := range marks {
				if at >= lo && at < hi {
					is(r, s[at-lo], value+byte(i))
				}
			}
		}
		mark(byte(10 + 50*r.me))

		pair, err := c.Split(min(0, 1-r.me), 0)
		r.ok(err)
		switch r.me {
		case 0:
			r.ok(comm.Send(c, pipe.Of(s[:past]), 1, 0))
		case 1:
			got, status, err := comm.RecvSlice(c, s, 0, 0)
			is(r, [2]int{len(got), r.okStatus(status, err).Count}, [2]int{past, past})
			check(10, 0, past)
			mark(60)
		}
		if pair != nil {
			r.ok(comm.Bcast(pair, pipe.Of(s), 1))
			check(60, 0, len(s))
			mark(byte(r.me * 16))
			r.ok(comm.Allreduce(pair, pipe.Of(s[:past]), pipe.Of(s[:past]), comm.BitOr))
			check(16, 0, past)
			r.ok(pair.Free())
		}

		// Scatter 3 × 800 MiB, whose last displacement is in range but whose end is not.
		mark(byte(100 + 50*r.me))
		thirds := pipe.Pipe(pipe.Of(s), views.Counts([]int{third, third, third}))
		if r.me == 0 {
			r.ok(comm.Scatterv(c, thirds, thirds, 0))
		} else {
			r.ok(comm.Scatterv(c, thirds, pipe.Of(s[:third]), 0))
		}
		check(100, r.me*third, (r.me+1)*third)

		// Unchecked, a displacement past 2³¹ must share a factor with the counts.
		n, far := 3, past
		if native() {
			n, far = 4, past+3
		}
		tail := pipe.Pipe(pipe.Of(s), views.Counts([]int{n, n, n}), views.Displs([]int{0, far, far + n}))
		r.ok(comm.Gatherv(c, pipe.Of(bytes.Repeat([]byte{byte(r.me)}, n)), tail, 1))
		if r.me == 1 {
			equal(r, s[far+n-1:][:2], []byte{1, 2})
		}
		return errors.Join(r.failures...)
	}, 3)
}
