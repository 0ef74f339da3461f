package dist_test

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

func play(t *testing.T, test func(s *scene), sizes ...int) {
	t.Helper()
	proptest.Run(t, func(c *comm.Comm) error { test(&scene{T: t, c: c}); return nil }, sizes...)
}
