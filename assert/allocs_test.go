//go:build !race

package assert_test

import (
	"testing"

	"github.com/mpipe-go/mpipe/assert"
	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/proptest"
)

func TestAllocations(t *testing.T) {
	large := make([]float64, 1<<16)
	proptest.Run(t, func(c *comm.Comm) error {
		if n := testing.AllocsPerRun(100, func() { assert.That(c, true); must(assert.All(c, true)) }); n != 0 {
			t.Errorf("That and All allocate %v times", n)
		}
		if n := testing.AllocsPerRun(100, func() { must(assert.Uniform(c, large)) }); n > 3 {
			t.Errorf("Uniform allocates %v times", n)
		}
		return nil
	}, 1)
}
