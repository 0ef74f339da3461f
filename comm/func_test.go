package comm_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"github.com/samber/lo"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/pipe"
	"github.com/mpipe-go/mpipe/proptest"
)

type modular struct{ m int64 }

func (z modular) Add(a, b int64) int64 { return (a + b) % z.m }
func (z modular) Mul(a, b int64) int64 { return a * b % z.m }

func plus[T comm.Number](a, b T) T { return a + b }

func plusFrom[T comm.Number]() func(a, b T) T { return plus[T] }

func addModulo(m int64) func(a, b int64) int64 { return func(a, b int64) int64 { return (a + b) % m } }

// reductions returns each kind of reduction by op, over a buffer of n elements
// for each rank. All but the last element are zero.
func reductions(r *rank, n int, op comm.Op[int64]) map[string]func() error {
	send, recv := pipe.Of(make([]int64, n*r.size)), pipe.Of(make([]int64, n*r.size))
	send[len(send)-1] = 7
	return map[string]func() error{
		"Allreduce":     func() error { return comm.Allreduce(r.Comm, send, recv, op) },
		"Reduce":        func() error { return comm.Reduce(r.Comm, send, recv, op, 0) },
		"ReduceScatter": func() error { return comm.ReduceScatter(r.Comm, send, recv[:n], op) },
		"Scan":          func() error { return comm.Scan(r.Comm, send, recv, op) },
		"Iexscan":       func() error { return comm.WaitAll(comm.Iexscan(r.Comm, send, recv, op)) },
	}
}

func TestDifferentFunctionsAreAMismatch(t *testing.T) {
	conformChecked(t, func(r *rank) {
		if r.size == 1 {
			return
		}
		z := modular{1000}
		for _, n := range []int{1, 3000} {
			for _, call := range sorted(reductions(r, n, comm.Func(either(r, z.Add, z.Mul)))) {
				r.failsAlike(call(), comm.ErrMismatch, "modular.Add", "modular.Mul")
			}
			s := pipe.Of(slices.Repeat([]int64{7}, n))
			closure := comm.Func(addModulo(either[int64](r, 1000, 5)))
			r.failsAlike(comm.Allreduce(r.Comm, s, s, closure), comm.ErrMismatch, "func_test.go:", "different results")
			r.failsAlike(comm.Scan(r.Comm, s, s, comm.Func(either(r, z, modular{5}).Add)), comm.ErrMismatch, "different results")
			equal(r, s, slices.Repeat([]int64{7}, n), "nothing moves")
		}
	})
}

func TestOneFunctionWrittenInManyWaysIsNoMismatch(t *testing.T) {
	conform(t, func(r *rank) {
		z := modular{1 << 40}
		var adder interface{ Add(a, b int64) int64 } = &z
		ways := []func(a, b int64) int64{z.Add, adder.Add, plus[int64], plusFrom[int64](), addModulo(1 << 41), addModulo(1 << 42)}
		for shift := range 2 {
			op := comm.Func(ways[(r.me+3*shift)%len(ways)])
			for _, n := range []int{1, 3000} {
				for _, call := range sorted(reductions(r, n, op)) {
					r.ok(call())
				}
			}
			total, err := comm.AllreduceValue(r.Comm, 3, op)
			r.ok(err)
			is(r, total, int64(3*r.size))
		}
	})
}

func TestClosuresThatDifferLateGiveOneResult(t *testing.T) {
	conform(t, func(r *rank) {
		for _, n := range []int{1, 100, 3000} {
			s := pipe.Of(make([]int64, n))
			s[n-1] = 7
			err := comm.Allreduce(r.Comm, s, s, comm.Func(addModulo(int64(5+r.me))))
			if err != nil && !errors.Is(err, comm.ErrMismatch) {
				r.ok(err)
			}
			first, err := comm.BcastValue(r.Comm, s[n-1], 0)
			r.ok(err)
			is(r, s[n-1], first)
		}
	})
}

func TestPaddingIsNoPartOfAResult(t *testing.T) {
	type padded struct {
		Flag  uint8
		Total int64
	}
	conform(t, func(r *rank) {
		got, err := comm.AllreduceValue(r.Comm, padded{Total: 2}, comm.Func(func(a, b padded) padded {
			words := &[2]int64{int64(r.me) * 0x010101010100, a.Total + b.Total}
			return *(*padded)(unsafe.Pointer(words))
		}))
		r.ok(err)
		is(r, got.Total, int64(2*r.size))
	})
}

func TestAPanicInAReductionCannotBeRecovered(t *testing.T) {
	if proptest.Launched() {
		t.Skip("it runs a job of its own")
	}
	err := comm.Run(func(c *comm.Comm) error {
		terms := pipe.Of(lo.Range(100_000))
		add := comm.Func(func(a, b int) int {
			if c.Rank() == 0 && b == 20_000 {
				panic("in a reduction")
			}
			return a + b
		})
		lo.Try(func() error { return comm.Allreduce(c, terms, terms, add) })
		return comm.Barrier(c)
	}, comm.Ranks(3))
	if failure, ok := errors.AsType[*comm.RankError](err); !ok || failure.Rank != 0 || !strings.Contains(err.Error(), "in a reduction") {
		t.Error(err)
	}
}
