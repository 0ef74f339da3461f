//go:build !race

package algo_test

import (
	"cmp"
	"testing"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/dist/algo"
	"github.com/mpipe-go/mpipe/proptest"
)

func TestSumAllocatesNothing(t *testing.T) {
	proptest.Run(t, func(c *comm.Comm) (err error) {
		terms := generate(5000, func(i int) float64 { return 1 / float64(i+1) })
		n := testing.AllocsPerRun(100, func() { _, err = algo.Sum(c, terms) })
		return cmp.Or(err, expect(n == 0, "%v allocations", n))
	}, 1)
}
