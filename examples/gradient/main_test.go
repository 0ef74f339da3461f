package main

import (
	"fmt"
	"math"
	"testing"

	"github.com/mpipe-go/mpipe/examples/internal/extest"
	"github.com/mpipe-go/mpipe/internal/testing/mpitest"
)

func TestMain(m *testing.M) { extest.Main(m, main) }

// sequential returns the loss before each step, and after the last.
func sequential(n, d, steps int) (losses []float64) {
	*features = d
	weights, rate := make([]float64, d), 2/math.Pow(1+math.Sqrt(float64(d)/float64(n)), 2)
	for range steps + 1 {
		loss, gradient := 0.0, make([]float64, d)
		for i := range n {
			x, y := sample(i)
			for j := range x {
				y -= weights[j] * x[j]
			}
			for j := range x {
				gradient[j] -= y * x[j] / float64(n)
			}
			loss += y * y / float64(n)
		}
		for j := range weights {
			weights[j] -= rate * gradient[j]
		}
		losses = append(losses, loss)
	}
	return losses
}

func checkLoss(t *testing.T, l mpitest.Launcher, ranks int, backend string, n, d int) {
	t.Helper()
	want := sequential(n, d, 8)
	line := extest.LastLine(t, l, ranks, "-backend", backend, "-steps=8", fmt.Sprint("-samples=", n), fmt.Sprint("-features=", d))
	var got float64
	if _, err := fmt.Sscanf(line, "steps=8 loss=%g", &got); err != nil || !(math.Abs(got/want[8]-1) < 1e-8) || got > want[0]/10 {
		t.Errorf("on %d ranks: %q, want %v, down from %v", ranks, line, want[8], want[0])
	}
}

func TestMatchesSequentialDescent(t *testing.T) {
	extest.Backends(t, func(t *testing.T, l mpitest.Launcher, ranks int, backend string) {
		checkLoss(t, l, ranks, backend, 301, 37)
		if l.Path == "" && ranks > 2 {
			checkLoss(t, l, ranks, backend, 2, 3) // some ranks and buckets are empty
		}
	})
}

// Each step's gradient is rounded to 8 bits, which descent hardly notices.
func TestAveragesInBFloat16(t *testing.T) {
	want := sequential(301, 1200, 3)[3]
	extest.Backends(t, func(t *testing.T, l mpitest.Launcher, ranks int, backend string) {
		line := extest.LastLine(t, l, ranks, "-backend", backend, "-steps=3", "-samples=301", "-features=1200", "-buckets=1", "-bfloat16")
		var got float64
		if _, err := fmt.Sscanf(line, "steps=3 loss=%g", &got); err != nil || !(math.Abs(got/want-1) < 0.02) || math.Abs(got/want-1) < 1e-8 {
			t.Errorf("on %d ranks: %q, want nearly %v", ranks, line, want)
		}
	})
}
