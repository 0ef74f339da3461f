package algo_test

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/dist/algo"
	"github.com/mpipe-go/mpipe/internal/testing/mpitest"
	"github.com/mpipe-go/mpipe/proptest"
)

func TestMain(m *testing.M) { proptest.Main(m) }

func TestUnderMPI(t *testing.T) { mpitest.Relaunch(t, ".", 3) }

// eachCut calls check with this rank's part of all, cut evenly, at random, with
// every other rank empty, and with everything on the first or the last rank.
func eachCut[T any](c *comm.Comm, all []T, check func(part []T, start int) error) error {
	n, p, r := len(all), c.Size(), rand.New(rand.NewPCG(3, uint64(len(all))))
	for kind, cut := range []func(rank int) int{
		func(rank int) int { return rank * n / p },
		func(int) int { return r.IntN(n + 1) },
		func(rank int) int { return min(n, (rank+1)/2*2*n/p) },
		func(int) int { return n },
		func(int) int { return 0 },
	} {
		starts := []int{0, n}
		for rank := 1; rank < p; rank++ {
			starts = append(starts, cut(rank))
		}
		slices.Sort(starts)
		if err := check(slices.Clone(all[starts[c.Rank()]:starts[c.Rank()+1]]), starts[c.Rank()]); err != nil {
			return fmt.Errorf("%d elements in cut %d: %w", n, kind, err)
		}
	}
	return nil
}

// eachLength runs test on several numbers of ranks, with the same draws on all.
func eachLength(t *testing.T, lengths []int, test func(c *comm.Comm, n int, r *rand.Rand) error) {
	t.Helper()
	proptest.Run(t, func(c *comm.Comm) error {
		for _, n := range lengths {
			if err := test(c, n, rand.New(rand.NewPCG(5, uint64(n)))); err != nil {
				return err
			}
		}
		return nil
	}, 1, 2, 3, 4, 7)
}

func generate[T any](n int, element func(i int) T) []T {
	all := make([]T, n)
	for i := range all {
		all[i] = element(i)
	}
	return all
}

func expect(ok bool, format string, args ...any) error {
	if ok {
		return nil
	}
	return fmt.Errorf(format, args...)
}

func TestSortIsRightAndBalanced(t *testing.T) {
	eachLength(t, []int{0, 1, 2, 5, 100, 6000}, func(c *comm.Comm, n int, r *rand.Rand) (err error) {
		for _, key := range []func(i int) float64{
			func(int) float64 { return r.NormFloat64() },
			func(int) float64 { return 7 },
			func(int) float64 { return []float64{1, 1, 1, 2, math.NaN()}[r.IntN(5)] },
			func(i int) float64 { return float64(-i) },
		} {
			all := generate(n, key)
			want := slices.Sorted(slices.Values(all))
			err = cmp.Or(err, eachCut(c, all, func(part []float64, _ int) error {
				part, err := algo.Sort(c, part)
				got, gatherErr := comm.AllgatherSlice(c, nil, part)
				return cmp.Or(err, gatherErr, expect(slices.Compare(got, want) == 0, "wrong order"),
					expect(len(part) <= n/c.Size()*11/10+1, "a part of %d", len(part)))
			}))
		}
		return err
	})
}

func TestSortFuncKeepsWholeRecords(t *testing.T) {
	type record struct {
		key int8
		id  int
	}
	falling := func(a, b record) int { return cmp.Compare(b.key, a.key) }
	eachLength(t, []int{3, 2000}, func(c *comm.Comm, n int, r *rand.Rand) error {
		all := generate(n, func(i int) record { return record{int8(r.IntN(4)), i} })
		return eachCut(c, all, func(part []record, _ int) error {
			part, err := algo.SortFunc(c, part, falling)
			got, gatherErr := comm.AllgatherSlice(c, nil, part)
			sorted := slices.IsSortedFunc(got, falling)
			slices.SortFunc(got, func(a, b record) int { return a.id - b.id })
			return cmp.Or(err, gatherErr, expect(sorted, "wrong order"), expect(slices.Equal(got, all), "records were lost"))
		})
	})
}

func TestIsSortedFindsAnyDescent(t *testing.T) {
	eachLength(t, []int{0, 1, 8}, func(c *comm.Comm, n int, _ *rand.Rand) (err error) {
		for dip := range n + 1 {
			all := generate(n, func(i int) int { return 1 + i/2 })
			if dip < n {
				all[dip] = 0
			}
			err = cmp.Or(err, eachCut(c, all, func(part []int, _ int) error {
				got, err := algo.IsSorted(c, part)
				return cmp.Or(err, expect(got == slices.IsSorted(all), "%v for %v", got, all))
			}))
		}
		return err
	})
}

// Composing maps x → ax + b is not commutative, and zero is not its identity.
type affine struct{ a, b uint32 }

func compose(f, g affine) affine { return affine{g.a * f.a, g.a*f.b + g.b} }

func TestReduceAndScans(t *testing.T) {
	eachLength(t, []int{0, 1, 2, 50}, func(c *comm.Comm, n int, r *rand.Rand) error {
		all, init := generate(n, func(int) affine { return affine{r.Uint32() | 1, r.Uint32()} }), affine{3, 5}
		inclusive, exclusive := []affine{{1, 0}}, []affine{init}
		for i, x := range all {
			inclusive, exclusive = append(inclusive, compose(inclusive[i], x)), append(exclusive, compose(exclusive[i], x))
		}
		return eachCut(c, all, func(part []affine, start int) error {
			total, err := algo.Reduce(c, part, init, compose)
			in, ex := slices.Clone(part), slices.Clone(part)
			err = cmp.Or(err, algo.InclusiveScan(c, in, compose), algo.ExclusiveScan(c, ex, init, compose))
			return cmp.Or(err, expect(total == exclusive[n], "Reduce gave %v", total),
				expect(slices.Equal(in, inclusive[start+1:][:len(part)]), "InclusiveScan gave %v", in),
				expect(slices.Equal(ex, exclusive[start:][:len(part)]), "ExclusiveScan gave %v", ex))
		})
	})
}

func TestShift(t *testing.T) {
	eachLength(t, []int{0, 1, 20}, func(c *comm.Comm, n int, _ *rand.Rand) (err error) {
		for _, places := range []int{0, 1, -1, 13, -13, n, math.MaxInt, math.MinInt} {
			err = cmp.Or(err, eachCut(c, generate(n, func(i int) int { return i }), func(part []int, start int) error {
				want := generate(len(part), func(i int) int {
					if from := start + i - places; from >= 0 && from < n {
						return from
					}
					return -1
				})
				got, err := algo.Shift(c, part, places, -1)
				return cmp.Or(err, expect(slices.Equal(got, want), "by %d: %v, want %v", places, got, want))
			}))
		}
		return err
	})
}

func TestRebalance(t *testing.T) {
	eachLength(t, []int{0, 1, 5, 1000}, func(c *comm.Comm, n int, r *rand.Rand) error {
		all, want := generate(n, func(int) int { return r.Int() }), 0
		for i := c.Rank(); i < n; i += c.Size() {
			want++
		}
		return eachCut(c, all, func(part []int, _ int) error {
			part, err := algo.Rebalance(c, part)
			got, gatherErr := comm.AllgatherSlice(c, nil, part)
			return cmp.Or(err, gatherErr, expect(slices.Equal(got, all), "the sequence changed"),
				expect(len(part) == want, "a part of %d, want %d", len(part), want))
		})
	})
}

func TestMistakesFailOnAllRanks(t *testing.T) {
	proptest.Run(t, func(c *comm.Comm) error {
		_, shiftErr := algo.Shift(c, []int{1}, c.Rank(), 0)
		_, sortErr := algo.SortFunc(c, []string{"a"}, cmp.Compare)
		return cmp.Or(expect(errors.Is(shiftErr, comm.ErrMismatch), "unequal shifts: %v", shiftErr),
			expect(errors.Is(sortErr, comm.ErrArgument), "strings: %v", sortErr), comm.Barrier(c))
	}, 2, 3)
}
