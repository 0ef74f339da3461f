package main

import (
	"testing"

	"github.com/mpipe-go/mpipe/examples/internal/extest"
	"github.com/mpipe-go/mpipe/internal/testing/mpitest"
)

func TestMain(m *testing.M) { extest.Main(m, main) }

// The numbers come from NumPy.
const want = `total=1341.999 peak=3.000
cumulative=[85 132 269 312 400] peaks=[0.000 1.000 0.998 1.000]
kernel failed: wave: kernels.go:13: index out of range [100] with length 100
`

func TestOutput(t *testing.T) {
	extest.Backends(t, func(t *testing.T, l mpitest.Launcher, ranks int, backend string) {
		if got := extest.Output(t, l, ranks, "-backend", backend); got != want {
			t.Errorf("got\n%swant\n%s", got, want)
		}
	})
}
