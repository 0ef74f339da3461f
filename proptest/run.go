package proptest

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mpipe-go/mpipe/comm"
)

// stragglerTimeout is how long a rank that has failed waits for the others.
const stragglerTimeout = 20 * time.Second

// Run calls rank on every rank of a fresh communicator, and fails the test if
// any returns an error. Plain go test runs it on each of the given numbers of
// embedded ranks, by default 1, 2, 3 and 4. Under a launcher it runs on the
// launcher's ranks, and is skipped if numbers are given and theirs is not one.
func Run(t *testing.T, rank func(c *comm.Comm) error, sizes ...int) {
	t.Helper()
	if Launched() {
		runLaunched(t, rank, sizes)
		return
	}
	if len(sizes) == 0 {
		sizes = []int{1, 2, 3, 4}
	}
	for _, size := range sizes {
		if err := comm.Run(rank, comm.Ranks(size)); err != nil {
			t.Fatalf("on %d ranks: %v", size, err)
		}
	}
}

func runLaunched(t *testing.T, rank func(*comm.Comm) error, sizes []int) {
	t.Helper()
	if world == nil {
		t.Fatal("proptest: under a launcher, TestMain must call proptest.Main")
	}
	if len(sizes) > 0 && !slices.Contains(sizes, world.Size()) {
		t.Skipf("it needs %v ranks, and the launcher started %d", sizes, world.Size())
	}
	c, err := world.Dup()
	if err != nil {
		t.Fatal(err)
	}
	own := rank(c)
	var report []byte
	if own != nil {
		report = fmt.Appendf(nil, "rank %d: %v\n", c.Rank(), own)
		defer time.AfterFunc(stragglerTimeout, func() { world.Abort(1, fmt.Errorf("%s: %w", t.Name(), own)) }).Stop()
	}
	// Ranks that wait in a collective for one that has failed meet Free there,
	// which releases them with a mismatch.
	for err = c.Free(); errors.Is(err, comm.ErrMismatch); {
		err = c.Free()
	}
	all, gatherErr := comm.AllgatherSlice(world, nil, report)
	if len(all) > 0 {
		t.Fatal(strings.TrimSpace(string(all)))
	}
	if err = errors.Join(err, gatherErr); err != nil {
		t.Fatal(err)
	}
}
