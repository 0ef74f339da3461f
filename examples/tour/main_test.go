package main

import (
	"fmt"
	"slices"
	"testing"

	"github.com/mpipe-go/mpipe/examples/internal/extest"
	"github.com/mpipe-go/mpipe/internal/testing/mpitest"
)

func TestMain(m *testing.M) { extest.Main(m, main) }

const transcript = `Resize                  %[2]v
Value, As, Count        [1.5 2.5 0]
AutoCounts, AutoDispls  %[3]v %[4]v %[5]v
Counts, Displs          %[6]v
Flatten                 %[7]v
FlattenMap              [%[1]d 7]
Kokkos                  [3 2 3 6 5 6]
Kokkos, Resize          %[2]v
AutoKokkos              inbox %[2]v
Thrust                  %[2]v
SYCL                    [%[1]d 8]
Gonum                   [1 4; 2 5; 3 6]
Serialize               {cg map[tol:1e-08]}
Deserialize             map[from:[%[1]d]]
JSON                    ["any","language"]
Dot                     [[8256] [8256] [8256] [8256]]
Dot in regions          [[8256] [8256] [8256]]
assert                  any negative: true, uniform: true
dist                    [1 2 3] destroyed while held: false, once dropped: true
`

func TestTour(t *testing.T) {
	extest.Backends(t, func(t *testing.T, l mpitest.Launcher, ranks int, backend string) {
		var last, joined, counts, displs, gapped, pairs []int
		for rank := range ranks {
			last, counts, displs = slices.Repeat([]int{rank}, rank+1), append(counts, rank+1), append(displs, len(joined))
			joined, gapped, pairs = append(joined, last...), append(gapped, 10+rank, 0), append(pairs, rank, 0)
		}
		want := fmt.Sprintf(transcript, ranks-1, last, joined, counts, displs, gapped, pairs)
		if got := extest.Output(t, l, ranks, "-backend", backend); got != want {
			t.Errorf("on %d ranks:\n%s\nwant:\n%s", ranks, got, want)
		}
	})
}
