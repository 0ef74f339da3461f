package assert_test

import (
	"os"
	"testing"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/internal/testing/mpitest"
	"github.com/mpipe-go/mpipe/proptest"
)

func TestMain(m *testing.M) {
	if name := os.Getenv("TEST_PROGRAM"); name != "" {
		programs[name]()
		return
	}
	proptest.Main(m)
}

func TestUnderMPI(t *testing.T) { mpitest.Relaunch(t, "^Test", 2, 3) }

func onRanks(t *testing.T, test func(t *testing.T, c *comm.Comm)) {
	t.Helper()
	proptest.Run(t, func(c *comm.Comm) error { test(t, c); return nil })
}
