package main

import (
	"fmt"
	"testing"

	"github.com/samber/lo"

	"github.com/mpipe-go/mpipe/examples/internal/extest"
	"github.com/mpipe-go/mpipe/internal/testing/mpitest"
)

func TestMain(m *testing.M) { extest.Main(m, main) }

func TestEachTaskIsDoneOnce(t *testing.T) {
	check := func(t *testing.T, l mpitest.Launcher, ranks, n int) {
		want := fmt.Sprintf("steps=%d\ntasks=%d sum=%d\n", lo.SumBy(lo.Range(n), work), n, n*(n-1)/2)
		if got := extest.Output(t, l, ranks, fmt.Sprint("-tasks=", n)); got != want {
			t.Errorf("on %d ranks: got %q, want %q", ranks, got, want)
		}
	}
	extest.Jobs(t, func(t *testing.T, l mpitest.Launcher, ranks int) { check(t, l, ranks, 3000) })
	check(t, mpitest.Embedded, 5, 0)
}
