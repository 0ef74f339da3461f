// Package mpitest starts jobs under the installed MPIs, for mpipe's own tests.
//
// A package whose TestMain calls proptest.Main, and whose tests use
// proptest.Run, repeats them under each MPI with
//
//	func TestUnderMPI(t *testing.T) { mpitest.Relaunch(t, ".", 2, 3) }
package mpitest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/mpipe-go/mpipe/internal/libmpi/launcher"
)

// launchersVar names a variable that lists the mpiexec commands to test with,
// separated by commas. Each may begin with settings, as in "NAME=value mpiexec".
const launchersVar = "MPIPE_TEST_MPIEXEC"

const timeout = 2 * time.Minute

// A Launcher is one way to start a job. The zero Launcher starts embedded ranks.
type Launcher struct {
	Name string
	// Path is the mpiexec program.
	Path string
	// Version is what it prints for --version.
	Version string
	OpenMPI bool
	// Prefix is a command that starts each rank, such as env with its settings.
	Prefix []string
	env    []string
}

// NoSharedMemory has the settings under which MPI makes no shared window, so that ranks talk as they do
// between machines.
var NoSharedMemory = []string{"OMPI_MCA_osc=^sm,ucx", "MPIR_CVAR_NOLOCAL=1"}

// TwoMachines has the settings under which MPICH takes the two halves of the ranks to be on different machines.
var TwoMachines = []string{"MPIR_CVAR_NUM_CLIQUES=2", "MPIR_CVAR_CLIQUES_BY_BLOCK=1"}

// Embedded starts a program plainly, with MPIPE_RANKS set.
var Embedded = Launcher{Name: "embedded"}

// Each runs f as a subtest for each MPI. One that is missing fails the test if
// CI is set, and otherwise skips it.
func Each(t *testing.T, f func(t *testing.T, l Launcher)) {
	t.Helper()
	if launcher.Launched() {
		t.Skip("it starts jobs of its own, which a rank cannot")
	}
	commands := os.Getenv(launchersVar)
	if commands == "" {
		commands = "mpiexec.openmpi,mpiexec.mpich"
	}
	for i, command := range strings.Split(commands, ",") {
		words := strings.Fields(command)
		program := words[len(words)-1]
		l := Launcher{Name: strings.TrimPrefix(filepath.Base(program), "mpiexec."), env: words[:len(words)-1]}
		if l.Name == "mpiexec" {
			l.Name += strconv.Itoa(i)
		}
		t.Run(l.Name, func(t *testing.T) {
			version, err := exec.Command(program, "--version").CombinedOutput()
			if err != nil {
				Missing(t, program+" (Debian's openmpi-bin and mpich)", err)
			}
			l.Path, l.Version = program, string(version)
			l.OpenMPI = !strings.Contains(l.Version, "HYDRA") && !strings.Contains(l.Version, "Intel")
			f(t, l)
		})
	}
}

// All runs f for embedded ranks, and then as Each does.
func All(t *testing.T, f func(t *testing.T, l Launcher)) {
	t.Helper()
	if !launcher.Launched() {
		t.Run(Embedded.Name, func(t *testing.T) { f(t, Embedded) })
	}
	Each(t, f)
}

// Missing fails the test in CI, and skips it elsewhere.
func Missing(t *testing.T, what string, err error) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("CI needs %s: %v", what, err)
	}
	t.Skipf("it needs %s: %v", what, err)
}

// A Result is how a job ended.
type Result struct {
	Stdout, Stderr string
	// Status is −1 if a signal ended the launcher.
	Status int
}

func (r Result) String() string {
	return fmt.Sprintf("status %d\nstdout:\n%s\nstderr:\n%s", r.Status, r.Stdout, r.Stderr)
}

// Run runs a command on some ranks, with settings added to its environment, and
// fails the test if it hangs. Under an MPI, command may go on with ":" and more
// of mpiexec's arguments.
func (l Launcher) Run(t *testing.T, ranks int, env []string, command ...string) Result {
	t.Helper()
	// Killed jobs leave files behind. A socket's path must be short.
	dir, err := os.MkdirTemp("", "mpi")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	if command = slices.Concat(l.Prefix, command); l.Path != "" {
		command = slices.Concat([]string{l.Path, "-n", strconv.Itoa(ranks)}, command)
	}
	ctx, cancel := context.WithTimeout(t.Context(), timeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Env = slices.Concat(os.Environ(), []string{
		"MPIPE_RANKS=" + strconv.Itoa(ranks), "TMPDIR=" + dir,
		"OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1", "PRTE_ALLOW_RUN_AS_ROOT=1", "PRTE_ALLOW_RUN_AS_ROOT_CONFIRM=1",
		"OMPI_MCA_rmaps_base_oversubscribe=1", "PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe",
		// Tests run side by side, so their ranks must not all be bound to the first cores.
		"OMPI_MCA_hwloc_base_binding_policy=none", "PRTE_MCA_hwloc_default_binding_policy=none",
		// All traffic stays in shared memory.
		"OMPI_MCA_pml=ob1", "OMPI_MCA_btl=self,vader", "OMPI_MCA_oob_tcp_if_include=lo", "UCX_TLS=self,sm",
		"OMPI_MCA_btl_vader_backing_directory=" + dir, "OMPI_MCA_btl_sm_backing_directory=" + dir,
	}, l.env, env)
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &stdout, &stderr, 10*time.Second
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	err = cmd.Run()
	result := Result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
	if _, exited := errors.AsType[*exec.ExitError](err); ctx.Err() != nil || err != nil && !exited {
		t.Fatalf("%v: %v\n%v", command, errors.Join(err, ctx.Err()), result)
	}
	return result
}

var progress = regexp.MustCompile(`(?m)^ *(=== |--- PASS).*\n|^.*\n *--- SKIP.*\n`)

// Test reruns those of this binary's tests that match pattern, and fails if they do.
func (l Launcher) Test(t *testing.T, pattern string, ranks int, env ...string) {
	t.Helper()
	command := []string{os.Args[0], "-test.v", "-test.run", pattern, "-test.skip", "^(Example|Fuzz)", "-test.short=" + strconv.FormatBool(testing.Short())}
	if r := l.Run(t, ranks, env, command...); r.Status != 0 || !strings.Contains(r.Stdout, "--- PASS") {
		r.Stdout = progress.ReplaceAllString(r.Stdout, "")
		t.Errorf("on %d ranks with %q: %v", ranks, env, r)
	}
}

// Relaunch is Test for each MPI and each number of ranks.
func Relaunch(t *testing.T, pattern string, ranks ...int) {
	t.Helper()
	Each(t, func(t *testing.T, l Launcher) {
		for _, n := range ranks {
			l.Test(t, pattern, n)
		}
	})
}

// Compile runs the C compiler of the launcher's MPI.
func (l Launcher) Compile(t *testing.T, args ...string) {
	t.Helper()
	dir, name := filepath.Split(l.Path)
	if dir != "" {
		args = append(args, "-Wl,-rpath,"+filepath.Join(dir, "../lib"))
	}
	cc := exec.CommandContext(t.Context(), dir+strings.Replace(name, "mpiexec", "mpicc", 1), args...)
	cc.Env = append(os.Environ(), "OMPI_CC=cc", "MPICH_CC=cc")
	if out, err := cc.CombinedOutput(); err != nil {
		Missing(t, "mpicc and the headers that the Makefile installs", fmt.Errorf("%w\n%s", err, out))
	}
}

// Build compiles a main package, and returns the program's path.
func Build(t *testing.T, pkg string, env ...string) string {
	t.Helper()
	program := filepath.Join(t.TempDir(), "program")
	cmd := exec.CommandContext(t.Context(), "go", "build", "-o", program, pkg)
	cmd.Env = append(os.Environ(), env...)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("go build %s: %v\n%s", pkg, err, out)
	}
	return program
}
