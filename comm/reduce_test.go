package comm_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/pipe"
	"github.com/mpipe-go/mpipe/proptest"
	"github.com/mpipe-go/mpipe/views"
)

// folded returns elements lo to hi of the fold over the first ranks.
func folded[T any](value func(rank, i int) T, f func(a, b T) T, ranks, lo, hi int) []T {
	out := make([]T, 0, hi-lo)
	for i := lo; i < hi; i++ {
		x := value(0, i)
		for rank := 1; rank < ranks; rank++ {
			x = f(x, value(rank, i))
		}
		out = append(out, x)
	}
	return out
}

func operand[T any](r *rank, value func(rank, i int) T, n int) []T {
	return folded(func(_, i int) T { return value(r.me, i) }, nil, 1, 0, n)
}

// same compares as printed, which tells −0 from 0 and lets NaN equal itself.
func same[T any](r *rank, got, want []T, context ...any) {
	if g, w := fmt.Sprint(got), fmt.Sprint(want); g != w {
		r.failf("%T %v: got %.200s, want %.200s", got, context, g, w)
	}
}

func checkOp[T any](r *rank, op comm.Op[T], f func(a, b T) T, value func(rank, i int) T, identity T) {
	for _, n := range []int{7, 2100} {
		s := operand(r, value, n)
		r.ok(comm.Allreduce(r.Comm, pipe.Of(s), pipe.Of(s), op))
		same(r, s, folded(value, f, r.size, 0, n), n)
	}
	got, err := comm.ExscanValue(r.Comm, value(r.me, 0), op)
	if r.ok(err); r.me == 0 {
		same(r, []T{got}, []T{identity}, "identity")
	}
}

// native says that MPI's own reductions are in use, whatever they make of edge cases.
func native() bool { return unchecked && proptest.Launched() }

func checkIntegers[T comm.Integer](r *rank, lowest, highest T) {
	value := func(rank, i int) T { return T(uint64(rank*7919+i+1) * 0x9e3779b97f4a7c15 >> 3 * 9) }
	if native() {
		value = func(rank, i int) T { return T(1 + (rank+i)%8/7) }
	}
	checkOp(r, comm.Sum, func(a, b T) T { return a + b }, value, 0)
	checkOp(r, comm.Min, func(a, b T) T { return min(a, b) }, value, highest)
	checkOp(r, comm.Max, func(a, b T) T { return max(a, b) }, value, lowest)
	if native() && r.size > 4 {
		return // MPICH's unchecked collectives are slow when ranks outnumber cores
	}
	checkOp(r, comm.Prod, func(a, b T) T { return a * b }, value, 1)
	checkOp(r, comm.BitAnd, func(a, b T) T { return a & b }, value, ^T(0))
	checkOp(r, comm.BitOr, func(a, b T) T { return a | b }, value, 0)
	checkOp(r, comm.BitXor, func(a, b T) T { return a ^ b }, value, 0)
}

func checkFloats[T ~float32 | ~float64](r *rank) {
	exact := func(rank, i int) T { return T((rank*3+i)%5) - 2.5 }
	checkOp(r, comm.Sum, func(a, b T) T { return a + b }, exact, 0)
	checkOp(r, comm.Prod, func(a, b T) T { return a * b }, exact, 1)
	specials := []float64{0, math.Copysign(0, -1), 0, math.NaN(), 1, math.Inf(-1), -1, math.Inf(1), 0, math.Copysign(0, -1), 0}
	special := func(rank, i int) T { return T(specials[(rank%3+i)%len(specials)]) }
	if native() {
		special = exact
	}
	checkOp(r, comm.Min, func(a, b T) T { return min(a, b) }, special, T(math.Inf(1)))
	checkOp(r, comm.Max, func(a, b T) T { return max(a, b) }, special, T(math.Inf(-1)))
}

func TestCollectiveOperations(t *testing.T) {
	type meters float32
	conform(t, func(r *rank) {
		checkIntegers[int8](r, math.MinInt8, math.MaxInt8)
		checkIntegers[uint16](r, 0, math.MaxUint16)
		checkIntegers[int](r, math.MinInt, math.MaxInt)
		checkIntegers[uint64](r, 0, math.MaxUint64)
		if !native() {
			checkIntegers[uint8](r, 0, math.MaxUint8)
			checkIntegers[int16](r, math.MinInt16, math.MaxInt16)
			checkIntegers[int32](r, math.MinInt32, math.MaxInt32)
			checkIntegers[uint32](r, 0, math.MaxUint32)
		}
		checkFloats[meters](r)
		checkFloats[float64](r)

		gaussian := func(rank, i int) complex128 { return complex(float64(rank%3+1), float64(i%2*2-1)) }
		checkOp(r, comm.Sum, func(a, b complex128) complex128 { return a + b + 0 }, gaussian, 0)
		truth := func(rank, i int) bool { return (i>>(rank%3))&1 == 1 }
		checkOp(r, comm.And, func(a, b bool) bool { return a && b }, truth, true)
		checkOp(r, comm.Or, func(a, b bool) bool { return a || b }, truth, false)
		checkOp(r, comm.Xor, func(a, b bool) bool { return a != b }, truth, false)
		product, err := comm.AllreduceValue(r.Comm, complex64(1i), comm.Prod)
		r.ok(err)
		is(r, product, []complex64{1, 1i, -1, -1i}[r.size%4])

		type loc = comm.Loc[float64]
		found := func(rank, i int) loc { return loc{Value: float64((rank + i) % 3), Index: 100 - rank} }
		best := func(sign float64) func(a, b loc) loc {
			return func(a, b loc) loc {
				if sign*b.Value > sign*a.Value || b.Value == a.Value && b.Index < a.Index {
					return b
				}
				return a
			}
		}
		checkOp(r, comm.MinLoc, best(-1), found, loc{Value: math.Inf(1), Index: -1})
		checkOp(r, comm.MaxLoc, best(+1), found, loc{Value: math.Inf(-1), Index: -1})
	})
}

// An affine map's composition is associative, but depends on the order.
type affine struct{ Scale, Shift uint32 }

func checkReductions[T any](r *rank, op comm.Op[T], f func(a, b T) T, value func(rank, i int) T) {
	type slice = pipe.Slice[T]
	root := r.size - 1
	for i, n := range []int{0, 3, 1300, 1301} {
		run := func(call func(*comm.Comm, slice, slice, comm.Op[T]) error, start func(*comm.Comm, slice, slice, comm.Op[T]) *comm.Request, sent int) []T {
			send, recv := operand(r, value, sent), make([]T, n)
			if i%2 == 1 {
				recv = send
			}
			if i < 2 == (r.size%2 == 0) {
				r.ok(call(r.Comm, send, recv, op))
			} else {
				r.okStatus(start(r.Comm, send, recv, op).Wait())
			}
			return recv[:n]
		}
		same(r, run(comm.Allreduce, comm.Iallreduce, n), folded(value, f, r.size, 0, n), "Allreduce", n)
		same(r, run(comm.Scan, comm.Iscan, n), folded(value, f, r.me+1, 0, n), "Scan", n)
		before := make([]T, n)
		if r.me > 0 {
			before = folded(value, f, r.me, 0, n)
		}
		same(r, run(comm.Exscan, comm.Iexscan, n), before, "Exscan", n)
		same(r, run(comm.ReduceScatter, comm.IreduceScatter, n*r.size), folded(value, f, r.size, r.me*n, r.me*n+n), "ReduceScatter", n)
		got := run(func(c *comm.Comm, send, recv slice, op comm.Op[T]) error { return comm.Reduce(c, send, recv, op, root) },
			func(c *comm.Comm, send, recv slice, op comm.Op[T]) *comm.Request {
				return comm.Ireduce(c, send, recv, op, root)
			}, n)
		if r.me == root {
			same(r, got, folded(value, f, r.size, 0, n), "Reduce", n)
		}

		counts, lo, total := make([]int, r.size), 0, 0
		for rank := range counts {
			if counts[rank] = rank % 3 * n; rank < r.me {
				lo += counts[rank]
			}
			total += counts[rank]
		}
		in := views.Auto[T]()
		r.ok(comm.ReduceScatter(r.Comm, pipe.Pipe(pipe.Of(operand(r, value, total+r.me)), views.Counts(counts)), in, op))
		same(r, in.Underlying(), folded(value, f, r.size, lo, lo+counts[r.me]), "uneven", n)
	}
	one := func(ranks int) func(T, error) {
		return func(got T, err error) {
			if r.ok(err); ranks > 0 {
				same(r, []T{got}, folded(value, f, ranks, 0, 1))
			}
		}
	}
	one(r.size)(comm.AllreduceValue(r.Comm, value(r.me, 0), op))
	one(r.size * (r.me + 1 - r.size + 1))(comm.ReduceValue(r.Comm, value(r.me, 0), op, root))
	one(r.me + 1)(comm.ScanValue(r.Comm, value(r.me, 0), op))
	one(r.me)(comm.ExscanValue(r.Comm, value(r.me, 0), op))
}

func TestCollectiveReductions(t *testing.T) {
	conform(t, func(r *rank) {
		checkReductions(r, comm.Sum, func(a, b int64) int64 { return a + b }, func(rank, i int) int64 { return int64(rank*1e6 + i) })
		modulus := uint32(65521)
		compose := func(a, b affine) affine {
			return affine{a.Scale * b.Scale % modulus, (a.Shift*b.Scale + b.Shift) % modulus}
		}
		checkReductions(r, comm.Func(compose), compose, func(rank, i int) affine { return affine{uint32(rank + 2), uint32(i + rank)} })
		larger := func(a, b [2]int16) [2]int16 { return [2]int16{max(a[0], b[0]), min(a[1], b[1])} }
		checkOp(r, comm.Commutative(larger), larger, func(rank, i int) [2]int16 { return [2]int16{int16(rank ^ i), int16(rank + i)} }, [2]int16{})
	})
}

func TestCollectiveSumsHaveTheSameBitsEverywhere(t *testing.T) {
	conform(t, func(r *rank) {
		for _, n := range []int{5, 300, 100_003} {
			column := spread(block(r.me, 0, n))
			r.ok(comm.Allreduce(r.Comm, column, column, comm.Max))
			equal(r, column.data, spread(block(r.size-1, 0, n)).data, "strided")

			s := operand(r, func(rank, i int) float64 { return math.Tan(float64(rank*n + i)) }, n)
			r.ok(comm.Allreduce(r.Comm, pipe.Of(s), pipe.Of(s), comm.Sum))
			first, err := comm.BcastSlice(r.Comm, slices.Clone(s), 0)
			r.ok(err)
			equal(r, s, first)
		}
	})
}
