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

// jobs limits how many programs run at once. They mostly wait, but too many would
// keep each other's ranks from meeting their deadlines.
var jobs = make(chan struct{}, 4)

func program(t *testing.T, l mpitest.Launcher, name string, ranks int, env ...string) mpitest.Result {
	t.Helper()
	jobs <- struct{}{}
	defer func() { <-jobs }()
	return l.Run(t, ranks, append(env, "TEST_PROGRAM="+name), os.Args[0])
}

// sideBySide runs a subtest for each case, all at once. t.Parallel would run no more
// of them than there are cores.
func sideBySide[C any](t *testing.T, cases map[string]C, f func(t *testing.T, name string, c C)) {
	t.Helper()
	var wg sync.WaitGroup
	for name, c := range cases {
		wg.Go(func() { t.Run(name, func(t *testing.T) { f(t, name, c) }) })
	}
	wg.Wait()
}

// inBothModes runs f checked and unchecked.
func inBothModes(t *testing.T, f func(t *testing.T, mode string)) {
	t.Helper()
	modes := map[string]string{"checked": "TEST_UNCHECKED=", "unchecked": "TEST_UNCHECKED=1"}
	sideBySide(t, modes, func(t *testing.T, _, mode string) { f(t, mode) })
}

func TestAFailureEndsTheJob(t *testing.T) {
	const nonzero = -1
	type ending struct {
		status int
		// says must appear exactly once.
		says        []string
		needsChecks bool
	}
	cases := map[string]ending{
		"error":                          {status: 1, says: []string{"rank 2: out of cheese"}},
		"panic":                          {status: 1, says: []string{"rank 2: panic: runtime error: invalid memory address"}},
		"panic in a request":             {status: 1, says: []string{"rank 2: panic: boom"}},
		"goexit":                         {status: 1, says: []string{"rank 2: the rank's goroutine exited"}},
		"exit 0":                         {status: 1, says: []string{"rank 2: os.Exit(0) was called"}},
		"exit 3":                         {status: nonzero},
		"killed":                         {status: nonzero},
		"abort 7":                        {status: 7, says: []string{"rank 2: giving up"}},
		"abort 256":                      {status: 1, says: []string{"rank 2: giving up"}},
		"forgotten":                      {status: 1, says: []string{"rank 2: comm: Irecv (programs_test.go:", "without waiting"}},
		"all fail":                       {status: 1, says: []string{"out of cheese"}, needsChecks: true},
		"early":                          {status: 1, says: []string{"rank 2: returned while others wait", "for rank 2, which has returned"}, needsChecks: true},
		"early, beside a busy goroutine": {status: 1, says: []string{"rank 2: returned while others wait"}, needsChecks: true},
		"cycle":                          {status: 1, says: []string{"deadlock:", "rank 1 waits in Ssend (programs_test.go:", ") for rank 1"}, needsChecks: true},
		"lost":                           {status: 1, says: []string{"rank 2: comm: a message of 1 float64", "with tag 4 was never received, nor were 2 more"}, needsChecks: true},
		"lost and freed":                 {status: 1, says: []string{"rank 2: comm: on a communicator that has been freed, a message of 1 float64 that rank 0 sent"}, needsChecks: true},
		"early sender":                   {status: 1, says: []string{"rank 0 waits in RecvValue (programs_test.go:", "for any rank"}, needsChecks: true},
	}
	mpitest.All(t, func(t *testing.T, l mpitest.Launcher) {
		inBothModes(t, func(t *testing.T, mode string) {
			sideBySide(t, cases, func(t *testing.T, name string, c ending) {
				if c.needsChecks && mode == "TEST_UNCHECKED=1" && l.Path != "" {
					return // unchecked ranks tell each other nothing
				}
				r := program(t, l, name, 3, mode)
				// On a busy machine Open MPI 4.1's launcher may crash as it exits, and lose the status.
				crashed := strings.Contains(r.Stderr, "(PMIx_server_finalize+")
				ok := r.Status != 0 && (c.status == nonzero || r.Status == c.status || crashed)
				for _, phrase := range c.says {
					ok = ok && strings.Count(r.Stderr, phrase) == 1
				}
				if !ok {
					t.Errorf("want status %d and %q once, got %v", c.status, c.says, r)
				}
			})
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
			sideBySide(t, map[string]string{
				"slow":      "after 200ms, rank 0 waits in Barrier (programs_test.go:",
				"polling":   "after 200ms, rank 0 polls in Iprobe (programs_test.go:",
				"straggler": "after 200ms, rank 0 has returned and waits for ",
			}, func(t *testing.T, name, report string) {
				if r := program(t, l, name, 2, mode, "MPIPE_PATIENCE=200ms"); r.Status != 0 || strings.Count(r.Stderr, report) != 1 {
					t.Error(r)
				}
			})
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
		wrong := map[string]string{"another MPI": other, "absent": "libabsent.so", "no MPI": "libm.so.6"}
		sideBySide(t, wrong, func(t *testing.T, _, library string) {
			r := program(t, l, "hello", 2, "MPIPE_MPI_LIB="+library)
			if r.Status == 0 || strings.Contains(r.Stdout, "rank 0 of") || !strings.Contains(r.Stderr, library) {
				t.Errorf("%s: %v", library, r)
			}
		})
	})
}

func TestProfilersSeeOurCalls(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, l mpitest.Launcher) {
		profiler := filepath.Join(t.TempDir(), "profiler.so")
		if out, err := exec.Command("cc", "-shared", "-fPIC", "-o", profiler, "testdata/profiler.c").CombinedOutput(); err != nil {
			mpitest.Missing(t, "a C compiler: "+string(out), err)
		}
		run := func(settings ...string) mpitest.Result {
			return l.Run(t, 2, append(settings, "TEST_PROGRAM=hello"), "env", "LD_PRELOAD="+profiler, os.Args[0])
		}
		succeeds(t, run(), "0 Bcast, 0 Allreduce, 0 Isend, 2 Comm_idup")
		succeeds(t, run(mpitest.NoSharedMemory...), "1 Bcast")
		// Unchecked, the job makes the calls of a C program and no others.
		succeeds(t, run("TEST_UNCHECKED=1"), "1 Bcast, 1 Allreduce, 0 Isend, 0 Comm_idup")
	})
}
