// Package extest runs an example's test binary as the example itself, so that
// the tests work on a machine with a GPU but without Go.
package extest

import (
	"os"
	"strings"
	"testing"

	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/internal/testing/mpitest"
)

const programVar = "MPIPE_TEST_AS_PROGRAM"

// Main is all that an example's TestMain need call.
func Main(m *testing.M, main func()) {
	if os.Getenv(programVar) != "" {
		main()
	}
	os.Exit(m.Run())
}

func run(t *testing.T, l mpitest.Launcher, ranks int, args []string) mpitest.Result {
	t.Helper()
	return l.Run(t, ranks, []string{programVar + "=1"}, append([]string{os.Args[0]}, args...)...)
}

// Output runs the example, which must succeed, and returns what it printed.
func Output(t *testing.T, l mpitest.Launcher, ranks int, args ...string) string {
	t.Helper()
	r := run(t, l, ranks, args)
	if r.Status != 0 {
		t.Fatalf("%q on %d ranks: %v", args, ranks, r)
	}
	return r.Stdout
}

// LastLine is the last line of [Output].
func LastLine(t *testing.T, l mpitest.Launcher, ranks int, args ...string) string {
	t.Helper()
	out := strings.TrimSuffix(Output(t, l, ranks, args...), "\n")
	return out[strings.LastIndex(out, "\n")+1:]
}

// Fails checks that the example fails on two ranks, and says why just once.
func Fails(t *testing.T, l mpitest.Launcher, why string, args ...string) {
	t.Helper()
	if r := run(t, l, 2, args); r.Status == 0 || strings.Count(r.Stderr, why) != 1 {
		t.Errorf("%q should fail with one %q: %v", args, why, r)
	}
}

// Jobs calls f for each launcher, with each number of ranks to try under it.
func Jobs(t *testing.T, f func(t *testing.T, l mpitest.Launcher, ranks int)) {
	t.Helper()
	mpitest.All(t, func(t *testing.T, l mpitest.Launcher) {
		if l.Path == "" {
			f(t, l, 1)
			f(t, l, 4)
		} else {
			f(t, l, 3)
		}
	})
}

// Backends is [Jobs] for each value of -backend that works on this machine.
func Backends(t *testing.T, f func(t *testing.T, l mpitest.Launcher, ranks int, backend string)) {
	t.Helper()
	onBackend[device.Host](t, f)
	onBackend[device.OpenCL](t, f)
	onBackend[device.CUDA](t, f)
}

func onBackend[B device.Backend](t *testing.T, f func(t *testing.T, l mpitest.Launcher, ranks int, backend string)) {
	t.Helper()
	var backend B
	t.Run(backend.String(), func(t *testing.T) {
		mpitest.NeedBackend[B](t)
		Jobs(t, func(t *testing.T, l mpitest.Launcher, ranks int) { f(t, l, ranks, backend.String()) })
	})
}
