package comm_test

import (
	"fmt"
	"testing"

	"github.com/mpipe-go/mpipe/comm"
)

// BenchmarkCalls times two embedded ranks. The messages command of the bench
// module compares them, and MPI's, with C and mpi4py.
func BenchmarkCalls(b *testing.B) {
	var names []string
	if err := comm.Run(func(c *comm.Comm) error {
		for name := range sorted(steadyCalls(c, 1)) {
			names = append(names, name)
		}
		return nil
	}, comm.Ranks(1)); err != nil {
		b.Fatal(err)
	}
	for _, name := range names {
		for _, n := range []int{1, 1 << 10, 1 << 19} {
			b.Run(fmt.Sprintf("call=%s/bytes=%d", name, 8*n), func(b *testing.B) { timeCall(b, 2, name, n) })
		}
	}
}

func BenchmarkRanks(b *testing.B) {
	for _, ranks := range []int{2, 8, 100, 1000} {
		b.Run(fmt.Sprint("call=Allreduce/ranks=", ranks), func(b *testing.B) { timeCall(b, ranks, "Allreduce", 1) })
	}
}

func timeCall(b *testing.B, ranks int, name string, n int) {
	b.Helper()
	err := comm.Run(func(c *comm.Comm) error {
		call := steadyCalls(c, n)[name]
		err := comm.Barrier(c)
		if c.Rank() == 0 {
			b.ResetTimer()
		}
		for i := 0; i < b.N && err == nil; i++ {
			err = call()
		}
		return err
	}, comm.Ranks(ranks))
	if err != nil {
		b.Fatal(err)
	}
}
