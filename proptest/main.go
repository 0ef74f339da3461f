package proptest

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"testing"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/libmpi/launcher"
)

// Main sets these before any test starts.
var (
	// options are those of every job.
	options []comm.Option
	// launched is this process's rank, if a launcher started the test binary.
	// MPI starts once in a process, so all the tests share it.
	launched *process
)

// Main runs a package's tests, and is all that its TestMain need call. Their
// ranks run with opts. Under a launcher it starts MPI, and every rank runs the
// tests in step, so those that communicate must not be parallel. Only rank 0
// prints its report, unless the tests fail on other ranks alone.
func Main(m *testing.M, opts ...comm.Option) {
	if options = opts; !Launched() {
		os.Exit(m.Run())
	}
	config := job.Apply(job.Config{}, opts)
	comm.Main(func(world *comm.Comm) error {
		hub, err := world.Dup()
		if err != nil {
			return err
		}
		launched = &process{hub: hub, checked: !config.Unchecked}
		if err := shareSeeds(hub); err != nil {
			return err
		}
		return runTests(hub, m)
	}, append(slices.Clip(opts), job.Option[comm.Option](func(c *job.Config) { c.FreeReportsAlone = true }))...)
}

// Launched reports whether the tests' ranks are MPI processes.
func Launched() bool { return launcher.Launched() }

// shareSeeds fixes rapid's seed, so that a rank that ends the job can name it,
// and has the ranks shuffle their tests alike.
func shareSeeds(hub *comm.Comm) error {
	if !flag.Parsed() {
		flag.Parse()
	}
	seed, err := comm.BcastValue(hub, 1+rand.Uint64N(1<<62), 0)
	for name, random := range map[string]string{"rapid.seed": "0", "test.shuffle": "on"} {
		if err == nil && flagValue(name) == random {
			err = flag.Set(name, strconv.FormatUint(seed, 10))
		}
	}
	return err
}

func flagValue(name string) string { return flag.Lookup(name).Value.String() }

func runTests(hub *comm.Comm, m *testing.M) error {
	stdout := os.Stdout
	if hub.Rank() != 0 {
		aside, err := os.CreateTemp("", "proptest")
		if err != nil {
			return err
		}
		// The open file outlives its name, so an aborted job leaves nothing behind.
		_ = os.Remove(aside.Name())
		os.Stdout = aside
	}
	failed, err := comm.AllgatherValue(hub, nil, m.Run() != 0)
	if err != nil || slices.Index(failed, true) != hub.Rank() {
		return err
	}
	if hub.Rank() != 0 {
		_, _ = fmt.Fprintf(stdout, "Rank %d disagrees:\n", hub.Rank())
		_, _ = io.Copy(stdout, io.NewSectionReader(os.Stdout, 0, 1<<62))
	}
	return errors.New("tests failed")
}
