package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/mpipe-go/mpipe/examples/internal/extest"
	"github.com/mpipe-go/mpipe/internal/testing/mpitest"
)

func TestMain(m *testing.M) { extest.Main(m, main) }

func checkSort(t *testing.T, l mpitest.Launcher, ranks, n, distinct int) {
	t.Helper()
	keys, want := make([]uint64, n), uint64(0)
	for i := range keys {
		keys[i] = rand.NewPCG(uint64(i), 0).Uint64() % uint64(distinct)
	}
	slices.Sort(keys)
	for i, key := range keys {
		want += key * uint64(i+1)
	}
	line := extest.LastLine(t, l, ranks, fmt.Sprint("-n=", n), fmt.Sprint("-distinct=", distinct))
	var longest int
	var got uint64
	_, err := fmt.Sscanf(line, "sorted=true longest=%d checksum=%d", &longest, &got)
	if err != nil || got != want || longest > n/ranks*3/2+3 {
		t.Errorf("%d keys of %d values on %d ranks: %q, want checksum %d and even parts", n, distinct, ranks, line, want)
	}
}

func TestMatchesSequentialSort(t *testing.T) {
	extest.Jobs(t, func(t *testing.T, l mpitest.Launcher, ranks int) { checkSort(t, l, ranks, 30000, 1000) })
}

func TestEqualKeysAndEmptyRanks(t *testing.T) {
	for _, c := range [][2]int{{30000, 1}, {30000, 2}, {3, 100}, {0, 1}} {
		checkSort(t, mpitest.Embedded, 5, c[0], c[1])
	}
}

func TestFlags(t *testing.T) {
	extest.Fails(t, mpitest.Embedded, "not a whole number from 1", "-distinct", "0")
	extest.Fails(t, mpitest.Embedded, "is not a flag", "keys.txt")
	extest.Fails(t, mpitest.Embedded, "from 0 to 65536", "-ranks", "-1")
	if help := extest.Output(t, mpitest.Embedded, 2, "-help"); strings.Count(help, "-distinct") != 1 {
		t.Errorf("the help is %q", help)
	}
}
