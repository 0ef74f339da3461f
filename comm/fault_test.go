package comm_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/mpipe-go/mpipe/internal/testing/mpitest"
	"github.com/mpipe-go/mpipe/proptest"
)

func skipUnderMPI(t *testing.T, why string) {
	t.Helper()
	if proptest.Launched() {
		t.Skip(why)
	}
}

func program(t *testing.T, l mpitest.Launcher, name string, ranks int, env ...string) mpitest.Result {
	t.Helper()
	return l.Run(t, ranks, append(env, "TEST_PROGRAM="+name), os.Args[0])
}

// inBothModes runs f checked and unchecked, side by side since both mostly wait.
func inBothModes(t *testing.T, f func(t *testing.T, mode string)) {
	t.Helper()
	var wg sync.WaitGroup
	for name, mode := range map[string]string{"checked": "TEST_UNCHECKED=", "unchecked": "TEST_UNCHECKED=1"} {
		wg.Go(func() { t.Run(name, func(t *testing.T) { f(t, mode) }) })
	}
	wg.Wait()
}

func TestAFailureEndsTheJob(t *testing.T) {
	const nonzero = -1
	cases := []struct {
		program string
		status  int
		// says must appear exactly once.
		says        []string
		needsChecks bool
	}{
		{program: "error", status: 1, says: []string{"rank 2: out of cheese"}},
		{program: "panic", status: 1, says: []string{"rank 2: panic: runtime error: invalid memory address"}},
		{program: "panic in a request", status: 1, says: []string{"rank 2: panic: boom"}},
		{program: "goexit", status: 1, says: []string{"rank 2: the rank's goroutine exited"}},
		{program: "exit 0", status: 1, says: []string{"rank 2: os.Exit(0) was called"}},
		{program: "exit 3", status: nonzero},
		{program: "killed", status: nonzero},
		{program: "abort 7", status: 7, says: []string{"rank 2: giving up"}},
		{program: "abort 256", status: 1, says: []string{"rank 2: giving up"}},
		{program: "forgotten", status: 1, says: []string{"rank 2: comm: Irecv (programs_test.go:", "without waiting"}},
		{program: "all fail", status: 1, says: []string{"out of cheese"}, needsChecks: true},
		{program: "early", status: 1, says: []string{"rank 2: returned while others wait", "for rank 2, which has returned"}, needsChecks: true},
		{program: "early, beside a busy goroutine", status: 1, says: []string{"rank 2: returned while others wait"}, needsChecks: true},
		{program: "cycle", status: 1, says: []string{"deadlock:", "rank 1 waits in Ssend (programs_test.go:", ") for rank 1"}, needsChecks: true},
		{program: "lost", status: 1, says: []string{"rank 2: comm: a message of 1 float64", "with tag 4 was never received, nor were 2 more"}, needsChecks: true},
		{program: "lost and freed", status: 1, says: []string{"rank 2: comm: on a communicator that has been freed, a message of 1 float64 that rank 0 sent"}, needsChecks: true},
		{program: "early sender", status: 1, says: []string{"rank 0 waits in RecvValue (programs_test.go:", "for any rank"}, needsChecks: true},
	}
	mpitest.All(t, func(t *testing.T, l mpitest.Launcher) {
		inBothModes(t, func(t *testing.T, mode string) {
			for _, c := range cases {
				if c.needsChecks && mode == "TEST_UNCHECKED=1" && l.Path != "" {
					continue // unchecked ranks tell each other nothing
				}
				r := program(t, l, c.program, 3, mode)
				ok := r.Status != 0 && (c.status == nonzero || r.Status == c.status)
				for _, phrase := range c.says {
					ok = ok && strings.Count(r.Stderr, phrase) == 1
				}
				if !ok {
					t.Errorf("%s: want status %d and %q once, got %v", c.program, c.status, c.says, r)
				}
			}
		})
	})
}

// succeeds checks that a job ended with status 0, having printed some phrases.
func succeeds(t *testing.T, r mpitest.Result, phrases ...string) {
	t.Helper()
	ok := r.Status == 0
	for _, phrase := range phrases {
		ok = ok && strings.Contains(r.Stdout+r.Stderr, phrase)
	}
	if !ok {
		t.Errorf("want success and %q, got %v", phrases, r)
	}
}

func TestJobsEndCleanly(t *testing.T) {
	mpitest.All(t, func(t *testing.T, l mpitest.Launcher) {
		inBothModes(t, func(t *testing.T, mode string) {
			succeeds(t, program(t, l, "unfinished", 2, mode))
			succeeds(t, program(t, l, "signals", 1, mode), "recovered: runtime error")
			second := "second: comm: MPI starts only once"
			if l.Path == "" {
				second = "second: <nil>"
			}
			for range 3 {
				succeeds(t, program(t, l, "twice", 2, mode), "first: <nil>", "communicators are closed", second)
			}
		})
	})
}

func TestListenersAreNoDeadlock(t *testing.T) {
	mpitest.All(t, func(t *testing.T, l mpitest.Launcher) {
		t.Parallel() // they only wait
		succeeds(t, program(t, l, "listeners", 2))
	})
}

func TestALongWaitIsReportedOnce(t *testing.T) {
	mpitest.All(t, func(t *testing.T, l mpitest.Launcher) {
		inBothModes(t, func(t *testing.T, mode string) {
			for name, report := range map[string]string{
				"slow":      "after 200ms, rank 0 waits in Barrier (programs_test.go:",
				"polling":   "after 200ms, rank 0 polls in Iprobe (programs_test.go:",
				"straggler": "after 200ms, rank 0 has returned and waits for ",
			} {
				if r := program(t, l, name, 2, mode, "MPIPE_PATIENCE=200ms"); r.Status != 0 || strings.Count(r.Stderr, report) != 1 {
					t.Error(name, r)
				}
			}
		})
	})
}

func TestAWrongLibraryIsAnError(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, l mpitest.Launcher) {
		own, other := "libmpich.so.12", "libmpi.so.40"
		if l.OpenMPI {
			own, other = other, own
		}
		if filepath.Dir(l.Path) == "." {
			succeeds(t, program(t, l, "hello", 2, "MPIPE_MPI_LIB="+own), "rank 1 of 2")
		}
		for _, library := range []string{other, "libabsent.so", "libm.so.6"} {
			r := program(t, l, "hello", 2, "MPIPE_MPI_LIB="+library)
			if r.Status == 0 || strings.Contains(r.Stdout, "rank 0 of") || !strings.Contains(r.Stderr, library) {
				t.Errorf("%s: %v", library, r)
			}
		}
	})
}

func TestProfilersSeeOurCalls(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, l mpitest.Launcher) {
		profiler := filepath.Join(t.TempDir(), "profiler.so")
		if out, err := exec.Command("cc", "-shared", "-fPIC", "-o", profiler, "testdata/profiler.c").CombinedOutput(); err != nil {
			mpitest.Missing(t, "a C compiler: "+string(out), err)
		}
		run := func(mode string) mpitest.Result {
			return l.Run(t, 2, []string{"TEST_PROGRAM=hello", mode}, "env", "LD_PRELOAD="+profiler, os.Args[0])
		}
		succeeds(t, run("TEST_UNCHECKED="), "1 Bcast")
		// Unchecked, the job makes the calls of a C program and no others.
		succeeds(t, run("TEST_UNCHECKED=1"), "1 Bcast, 1 Allreduce, 0 Isend, 0 Comm_idup")
	})
}
