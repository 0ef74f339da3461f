package assert_test

import (
	"testing"

	"github.com/mpipe-go/mpipe/assert"
	"github.com/mpipe-go/mpipe/comm"
)

func BenchmarkAssertions(b *testing.B) {
	large := make([]float64, 1<<20)
	for _, c := range []struct {
		name string
		call func(c *comm.Comm)
	}{
		{"That", func(c *comm.Comm) { assert.That(c, true) }},
		{"Any", func(c *comm.Comm) { must(assert.Any(c, false)) }},
		{"Uniform8B", func(c *comm.Comm) { must(assert.Uniform(c, 1.0)) }},
		{"Uniform8MB", func(c *comm.Comm) { must(assert.Uniform(c, large)) }},
	} {
		b.Run("call="+c.name, func(b *testing.B) {
			b.ReportAllocs()
			if err := comm.Run(func(world *comm.Comm) error {
				for range b.N {
					c.call(world)
				}
				return nil
			}, comm.Ranks(2)); err != nil {
				b.Fatal(err)
			}
		})
	}
}
