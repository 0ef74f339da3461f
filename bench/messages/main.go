//go:build linux

// Command messages times point-to-point calls and collectives, on embedded ranks
// and under each MPI, beside C and mpi4py, and prints Markdown tables.
package main

import (
	"embed"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/mpipe-go/mpipe/bench/internal/measure"
	"github.com/mpipe-go/mpipe/bench/internal/peer"
	"github.com/mpipe-go/mpipe/comm"
)

//go:embed peers
var sources embed.FS

var (
	ranks   = flag.Int("ranks", 2, "the number of ranks")
	rounds  = flag.Int("rounds", 12, "how many turns each contestant takes")
	budget  = flag.Duration("budget", 2*time.Millisecond, "the time for a case in one turn")
	only    = flag.String("cases", ".", "a pattern for the cases, which read name:elements")
	who     = flag.String("contestants", ".", "a pattern for the contestants")
	openMPI = flag.String("openmpi", "mpiexec.openmpi", "Open MPI's launcher")
	mpich   = flag.String("mpich", "mpiexec.mpich", "MPICH's launcher")
	gpu     = flag.Bool("gpu", false, "time messages in CUDA memory instead")
	chart   = flag.String("chart", "", "an SVG `file` for a chart of the results")
	role    = flag.String("rank", "", "run as one of our contestants: checked or unchecked")
)

// The contestants.
const (
	embedded = "embedded"
	python   = "mpi4py"
	petsc    = "PETSc"
	onOpen   = "Open MPI"
	onMPICH  = "MPICH"
	threaded = "C, threads on"
	meeting  = "C with a barrier"
	inC      = "C, "
	raw      = " unchecked"
)

// times has the best seconds of each contestant in each case.
type times map[[2]string]float64

func (t times) of(contestant, name string) float64 {
	if seconds, ok := t[[2]string{contestant, name}]; ok {
		return seconds
	}
	return math.NaN()
}

func main() {
	flag.Parse()
	if *role != "" {
		opts := []comm.Option{comm.Ranks(*ranks)}
		if *role == "unchecked" {
			opts = append(opts, comm.Unchecked())
		}
		comm.Main(func(c *comm.Comm) error { return timeCases(c, flag.Args()) }, opts...)
	}
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "messages:", err)
		os.Exit(1)
	}
}

func run() error {
	cases, err := regexp.Compile(*only)
	wanted, whoErr := regexp.Compile(*who)
	dir, dirErr := os.MkdirTemp("", "bench")
	if err := errors.Join(err, whoErr, dirErr); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	commands, err := contestants(dir)
	if err != nil {
		return err
	}
	tables := plan(cases.MatchString)
	args := []string{fmt.Sprint(budget.Seconds())}
	for _, t := range tables {
		args = lo.Union(args, t.cases, t.extra)
	}
	// Short buffers come first, or they could lie in huge pages that long ones have left.
	slices.SortStableFunc(args[1:], func(a, b string) int { return elements(a) - elements(b) })
	results := times{}
	for range *rounds {
		for name, command := range commands {
			if !wanted.MatchString(name) {
				continue
			}
			if err := results.add(name, slices.Concat(command, args)); err != nil {
				return err
			}
		}
	}
	fmt.Printf("Messages among %d ranks, in µs: %s\n", *ranks, measure.Machine())
	for _, t := range tables {
		t.print(results)
	}
	if *chart != "" {
		return os.WriteFile(*chart, draw(tables[0].cases, results), 0o644)
	}
	return nil
}

// contestants returns the command of each that is installed.
func contestants(dir string) (map[string][]string, error) {
	self, err := os.Executable()
	peers, subErr := fs.Sub(sources, "peers")
	if err := errors.Join(err, subErr, os.CopyFS(dir, peers)); err != nil {
		return nil, err
	}
	commands := map[string][]string{embedded: {self, "-rank", "checked", "-ranks", strconv.Itoa(*ranks)}}
	for name, launcher := range map[string]string{onOpen: *openMPI, onMPICH: *mpich} {
		if _, err := exec.LookPath(launcher); err != nil {
			fmt.Fprintln(os.Stderr, "leaving out", name+":", err)
			continue
		}
		launch := func(command ...string) []string {
			return append([]string{launcher, "-n", strconv.Itoa(*ranks)}, command...)
		}
		commands[name], commands[name+raw] = launch(self, "-rank", "checked"), launch(self, "-rank", "unchecked")
		if program, err := peer.Compile(dir, peers, strings.Replace(launcher, "mpiexec", "mpicc", 1), "peer.c"); err == nil {
			if commands[inC+name] = launch(program); name == onOpen {
				commands[threaded] = launch("env", "THREADS=1", program)
				commands[meeting] = launch("env", "MEETS=1", program)
			}
		} else {
			fmt.Fprintln(os.Stderr, "leaving out C:", err)
		}
		// Debian builds PETSc and mpi4py on Open MPI.
		if flags, err := exec.Command("pkg-config", "--cflags", "--libs", "PETSc").Output(); name == onOpen && err == nil {
			program, err := peer.Compile(dir, peers, strings.Replace(launcher, "mpiexec", "mpicc", 1), "petsc.c", strings.Fields(string(flags))...)
			if err != nil {
				return nil, err
			}
			commands[petsc] = launch(program)
		}
		if name == onOpen && exec.Command("/usr/bin/python3", "-c", "import mpi4py, mpi4py_fft, numpy").Run() == nil {
			commands[python] = launch("/usr/bin/python3", filepath.Join(dir, "peer.py"))
		}
	}
	return commands, nil
}

const binding = "OMPI_MCA_hwloc_base_binding_policy"

// add gives a contestant a turn.
func (t times) add(contestant string, command []string) error {
	cmd := exec.Command(command[0], command[1:]...)
	// Otherwise malloc gives back MPI's scratch after each call, and faults it in again.
	cmd.Stderr, cmd.Env = os.Stderr, append(os.Environ(), "MALLOC_MMAP_THRESHOLD_=33554432", "MALLOC_TRIM_THRESHOLD_=1073741824")
	// Open MPI does so by itself only for two ranks. Others may share a core for their first second.
	if _, set := os.LookupEnv(binding); !set && *ranks <= runtime.NumCPU() {
		cmd.Env = append(cmd.Env, binding+"=core")
	}
	out, err := cmd.Output()
	if err != nil {
		return fmt.Errorf("%s: %w", contestant, err)
	}
	for line := range strings.Lines(string(out)) {
		var name string
		var seconds float64
		if _, err := fmt.Sscan(line, &name, &seconds); err != nil {
			return fmt.Errorf("%s printed %q: %w", contestant, line, err)
		}
		if strings.Contains(name, "PingPong") || strings.HasPrefix(name, "Face") || strings.HasPrefix(name, "Cube") {
			seconds /= 2
		}
		if best := t.of(contestant, name); math.IsNaN(best) || seconds < best {
			t[[2]string{contestant, name}] = seconds
		}
	}
	return nil
}
