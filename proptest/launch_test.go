package proptest_test

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/internal/testing/mpitest"
	"github.com/mpipe-go/mpipe/proptest"
)

func TestUnderMPI(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, l mpitest.Launcher) { l.Test(t, "^Test", 4, "RAPID_CHECKS=10") })
}

// onRank2 runs fault on rank 2 if it has data, and then a barrier.
func onRank2(t *testing.T, fault func(c *comm.Comm) error) {
	proptest.Check(t, lists, func(c *comm.Comm, xs [][]int) error {
		if c.Rank() == 2 && len(xs[2]) > 0 {
			return fault(c)
		}
		return comm.Barrier(c)
	})
}

var doomed = map[string]struct {
	test func(t *testing.T)
	// once has what the job must print exactly once.
	once []string
}{
	"error": {
		func(t *testing.T) { onRank2(t, func(*comm.Comm) error { return errors.New("planted") }) },
		[]string{"--- FAIL", "{{}, {}, {0}, {}}", "rank 2: planted", "-rapid.seed=", "-proptest.ranks=4", "tests failed"},
	},
	"panic": {
		func(t *testing.T) { onRank2(t, func(*comm.Comm) error { panic("planted") }) },
		[]string{"rank 2: TestDoomed: panic: planted", "The case is 4 ranks with", "-rapid.seed="},
	},
	"abort": {
		func(t *testing.T) {
			onRank2(t, func(c *comm.Comm) error { c.Abort(3, errors.New("planted")); return nil })
		},
		[]string{"rank 2: planted", "The case is 4 ranks with"},
	},
	"deadlock": {
		func(t *testing.T) {
			setFlag(t, "proptest.timeout", "1s")
			onRank2(t, func(c *comm.Comm) error { _, _, err := comm.RecvValue[int](c, 0, 0); return err })
		},
		[]string{"deadlocked or slow", "The case is 4 ranks with"},
	},
	"awaited": {
		func(t *testing.T) {
			setFlag(t, "proptest.timeout", "1s")
			proptest.Run(t, func(c *comm.Comm) error {
				if c.Rank() == 2 {
					return errors.New("planted")
				}
				_, _, err := comm.RecvValue[int](c, 2, 0)
				return err
			})
		},
		[]string{"rank 2: TestDoomed: planted", "still wait"},
	},
	"alone": {
		func(t *testing.T) {
			proptest.Run(t, func(c *comm.Comm) error {
				if c.Rank() >= 2 {
					t.Error("planted")
				}
				return nil
			})
		},
		[]string{"Rank 2 disagrees", "planted"},
	},
}

func TestDoomed(t *testing.T) {
	d, ok := doomed[os.Getenv("TEST_DOOMED")]
	if !ok {
		t.Skip("it fails on purpose, for TestReports")
	}
	d.test(t)
}

func TestReports(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, l mpitest.Launcher) {
		for name, d := range doomed {
			t.Run(name, func(t *testing.T) {
				r := l.Run(t, 4, []string{"TEST_DOOMED=" + name}, os.Args[0], "-test.run=^TestDoomed$", "-rapid.nofailfile")
				for _, phrase := range d.once {
					if n := strings.Count(r.Stdout+r.Stderr, phrase); n != 1 || r.Status == 0 {
						t.Fatalf("%q is printed %d times: %v", phrase, n, r)
					}
				}
			})
		}
	})
}
