package proptest

import (
	"slices"
	"testing"

	"github.com/mpipe-go/mpipe/comm"
)

// Run calls rank on every rank of a fresh communicator, and fails the test if
// any returns an error. Plain go test runs it on each of the given numbers of
// embedded ranks, by default 1, 2, 3 and 4. Under a launcher it runs on the
// launcher's ranks, and is skipped if numbers are given and theirs is not one.
func Run(t *testing.T, rank func(c *comm.Comm) error, sizes ...int) {
	t.Helper()
	if Launched() {
		size := launchedSize(t)
		if len(sizes) > 0 && !slices.Contains(sizes, size) {
			t.Skipf("it needs %v ranks, and the launcher started %d", sizes, size)
		}
		if failures := launched.run(t, rank, 0, func() string { return "" }); failures != nil {
			t.Fatal(summary(failures))
		}
		return
	}
	if len(sizes) == 0 {
		sizes = []int{1, 2, 3, 4}
	}
	for _, size := range sizes {
		if err := comm.Run(rank, append(slices.Clip(options), comm.Ranks(size))...); err != nil {
			t.Fatalf("on %d ranks: %v", size, err)
		}
	}
}

func launchedSize(t testing.TB) int {
	t.Helper()
	if launched == nil {
		t.Fatal("proptest: under a launcher, TestMain must call proptest.Main")
	}
	return launched.hub.Size()
}
