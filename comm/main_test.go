package comm_test

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/internal/testing/mpitest"
	"github.com/mpipe-go/mpipe/proptest"
)

// The conformance suite is every test that calls conform. TestUnderMPI repeats it.
var (
	sizes     = []int{1, 2, 3, 4, 8}
	unchecked = os.Getenv("TEST_UNCHECKED") != ""
)

func options() []comm.Option {
	if unchecked {
		return []comm.Option{comm.Unchecked()}
	}
	return nil
}

func TestMain(m *testing.M) {
	if name := os.Getenv("TEST_PROGRAM"); name != "" {
		programs[name]()
		return
	}
	// The race detector would keep each job that the tests start alive for a second
	// after its end. A job needs far less to show a race among its last goroutines.
	if err := os.Setenv("GORACE", "atexit_sleep_ms=50 "+os.Getenv("GORACE")); err != nil {
		panic(err)
	}
	proptest.Main(m, options()...)
}

func TestUnderMPI(t *testing.T) {
	sizes := sizes
	if testing.Short() {
		sizes = []int{2, 3}
	}
	mpitest.Each(t, func(t *testing.T, l mpitest.Launcher) {
		for _, size := range sizes {
			l.Test(t, "^Test", size)
			// MPICH's blocking calls spin, and so take very long among eight ranks on two cores.
			if size <= 4 || l.OpenMPI {
				l.Test(t, "^Test", size, "TEST_UNCHECKED=1")
			}
		}
		if l.OpenMPI {
			l.Test(t, "^Test", 3, mpitest.NoSharedMemory...)
		}
		// A rank that is bound to one core has one thread for all its goroutines.
		l.Test(t, "^Test(Goroutines|SelfSizing|CollectivesOverlap|CollectiveSparse|WaitAny)", 2, "GOMAXPROCS=1")
	})
}

func TestEmbeddedUnchecked(t *testing.T) {
	if unchecked || proptest.Launched() {
		t.Skip("this is that run")
	}
	mpitest.Embedded.Test(t, "^TestCollective", 1, "TEST_UNCHECKED=1")
}

// A rank is one rank of a test. Its checks go on after a failure, so that the
// ranks stay in step.
type rank struct {
	*comm.Comm
	me, size    int
	left, right int
	failures    []error
}

func conform(t *testing.T, body func(r *rank)) {
	t.Helper()
	each := func(c *comm.Comm) error {
		me, size := c.Rank(), c.Size()
		r := &rank{Comm: c, me: me, size: size, left: (me + size - 1) % size, right: (me + 1) % size}
		body(r)
		return errors.Join(r.failures[:min(5, len(r.failures))]...)
	}
	if proptest.Launched() {
		proptest.Run(t, each)
		return
	}
	for _, size := range sizes {
		if err := comm.Run(each, append(options(), comm.Ranks(size))...); err != nil {
			t.Fatalf("on %d ranks: %v", size, err)
		}
	}
}

// conformChecked is conform for what only an agreement can catch.
func conformChecked(t *testing.T, body func(r *rank)) {
	t.Helper()
	if unchecked && proptest.Launched() {
		t.Skip("unchecked ranks make no agreement")
	}
	conform(t, body)
}

func (r *rank) failf(format string, args ...any) {
	r.failures = append(r.failures, fmt.Errorf("%s: %s", caller(), fmt.Sprintf(format, args...)))
}

func (r *rank) ok(err error) {
	if err != nil {
		r.failf("%v", err)
	}
}

func (r *rank) okStatus(status comm.Status, err error) comm.Status {
	r.ok(err)
	return status
}

// fails checks that err is of a class and has some phrases.
func (r *rank) fails(err, class error, phrases ...string) {
	if !errors.Is(err, class) {
		r.failf("got %v, want %v", err, class)
		return
	}
	for _, phrase := range phrases {
		if !strings.Contains(err.Error(), phrase) {
			r.failf("%q lacks %q", err, phrase)
		}
	}
}

func is[T comparable](r *rank, got, want T) {
	if got != want {
		r.failf("got %v, want %v", got, want)
	}
}

func equal[T comparable](r *rank, got, want []T, context ...any) {
	if !slices.Equal(got, want) {
		r.failf("%v: got %d elements %.200s, want %d: %.200s", context, len(got), fmt.Sprint(got), len(want), fmt.Sprint(want))
	}
}

// block is what one rank has for another: n numbers that tell the three apart.
func block(from, to, n int) []int64 {
	s := make([]int64, n)
	for i := range s {
		s[i] = int64(from*1e9 + to*1e7 + i + 1)
	}
	return s
}

const guard = -7

// guarded returns n elements with a check that their neighbours are untouched.
func guarded(r *rank, n, margin int) (inner []int64, check func()) {
	all := slices.Repeat([]int64{guard}, n+2*margin)
	return all[margin : margin+n : margin+n], func() {
		intact := slices.Repeat([]int64{guard}, margin)
		equal(r, all[:margin], intact, "guard before")
		equal(r, all[margin+n:], intact, "guard after")
	}
}
