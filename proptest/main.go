package proptest

import (
	"errors"
	"os"
	"testing"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/internal/launcher"
)

// world is this process's rank, if a launcher started the test binary. MPI
// starts once in a process, so all the tests share it.
var world *comm.Comm

// Main runs a package's tests, and is all that its TestMain need call. Under a
// launcher it starts MPI with opts, and every rank runs the tests in step, so
// those that communicate must not be parallel. Only rank 0 prints the report.
func Main(m *testing.M, opts ...comm.Option) {
	if launcher.Detect() == nil {
		os.Exit(m.Run())
	}
	comm.Main(func(c *comm.Comm) error {
		if world = c; c.Rank() != 0 {
			discard, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
			if err != nil {
				return err
			}
			os.Stdout = discard
		}
		if m.Run() != 0 {
			return errors.New("tests failed")
		}
		return nil
	}, opts...)
}

// Launched reports whether the tests' ranks are MPI processes.
func Launched() bool { return launcher.Detect() != nil }
