package dist_test

import (
	"testing"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/dist"
)

func onTwoRanks(b *testing.B, rank func(c *comm.Comm)) {
	b.ReportAllocs()
	if err := comm.Run(func(c *comm.Comm) error { rank(c); return nil }, comm.Ranks(2)); err != nil {
		b.Fatal(err)
	}
}

func BenchmarkNewAndRelease(b *testing.B) {
	onTwoRanks(b, func(c *comm.Comm) {
		for range b.N {
			must(dist.New(c, blank{})).Release()
		}
	})
}

func BenchmarkNewAndDrop(b *testing.B) {
	onTwoRanks(b, func(c *comm.Comm) {
		for range b.N {
			must(dist.New(c, blank{}))
		}
	})
}

func BenchmarkUse(b *testing.B) {
	onTwoRanks(b, func(c *comm.Comm) {
		ref := must(dist.New(c, blank{}))
		for range b.N {
			_ = ref.Use(func(blank) error { return nil })
		}
	})
}
