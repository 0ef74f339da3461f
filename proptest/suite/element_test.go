package suite_test

import (
	"math"
	"reflect"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/internal/testing/particles"
	"github.com/mpipe-go/mpipe/views"
)

// A reduction has values on which every grouping of its terms gives one result.
type reduction[T any] struct {
	name     string
	op       comm.Op[T]
	fold     func(a, b T) T
	identity T
	values[T]
}

// An element is a type with its reductions.
type element struct {
	name string
	size int
	ops  []string
	// start makes this rank's part of a call.
	start func(c *comm.Comm, k call) pending
}

func elementOn[T any, B device.Backend](qs *queues[B], reductions ...reduction[T]) element {
	e, byName := element{name: reflect.TypeFor[T]().String(), size: int(reflect.TypeFor[T]().Size())}, map[string]reduction[T]{}
	for _, r := range reductions {
		e.ops, byName[r.name] = append(e.ops, r.name), r
	}
	e.start = func(c *comm.Comm, k call) pending {
		r := byName[k.Op]
		return model[T]{k, r, keeperOn[T, B]{qs.of(c), r.values}}.start(c)
	}
	return e
}

func integers[T comm.Integer](lowest, highest T) []reduction[T] {
	all := values[T]{integer[T], equal[T]}
	if native {
		all.value = func(h uint64) T { return T(h % 3) }
	}
	return []reduction[T]{
		{"Sum", comm.Sum[T], func(a, b T) T { return a + b }, 0, all},
		{"Prod", comm.Prod[T], func(a, b T) T { return a * b }, 1, all},
		{"Min", comm.Min[T], func(a, b T) T { return min(a, b) }, highest, all},
		{"Max", comm.Max[T], func(a, b T) T { return max(a, b) }, lowest, all},
		{"BitAnd", comm.BitAnd[T], func(a, b T) T { return a & b }, ^T(0), all},
		{"BitOr", comm.BitOr[T], func(a, b T) T { return a | b }, 0, all},
		{"BitXor", comm.BitXor[T], func(a, b T) T { return a ^ b }, 0, all},
	}
}

func dyadic[T ~float32 | ~float64](h uint64) T { return T(h%16)/2 - 4 }

func special[T ~float32 | ~float64](h uint64) T {
	if native {
		return dyadic[T](h)
	}
	return T([]float64{0, math.Copysign(0, -1), 0, math.Copysign(0, -1), 1, -1, math.NaN(), math.Inf(1), math.Inf(-1)}[h%9])
}

func sameFloat[T ~float32 | ~float64](a, b T) bool {
	x, y := float64(a), float64(b)
	return math.Float64bits(x) == math.Float64bits(y) || math.IsNaN(x) && math.IsNaN(y)
}

func floats[T ~float32 | ~float64]() []reduction[T] {
	exact, awkward := values[T]{dyadic[T], equal[T]}, values[T]{special[T], sameFloat[T]}
	return []reduction[T]{
		{"Sum", comm.Sum[T], func(a, b T) T { return a + b }, 0, exact},
		{"Prod", comm.Prod[T], func(a, b T) T { return a * b }, 1, exact},
		{"Min", comm.Min[T], func(a, b T) T { return min(a, b) }, T(math.Inf(1)), awkward},
		{"Max", comm.Max[T], func(a, b T) T { return max(a, b) }, T(math.Inf(-1)), awkward},
	}
}

func gaussian[T complex64 | complex128](h uint64) T {
	return T(complex(float64(h%7)-3, float64(h/7%7)-3))
}

func complexes[T complex64 | complex128]() []reduction[T] {
	exact := values[T]{gaussian[T], equal[T]}
	return []reduction[T]{
		{"Sum", comm.Sum[T], func(a, b T) T { return a + b }, 0, exact},
		{"Prod", comm.Prod[T], func(a, b T) T { return a * b }, 1, exact},
	}
}

func booleans() []reduction[bool] {
	all := values[bool]{func(h uint64) bool { return h%2 == 0 }, equal[bool]}
	return []reduction[bool]{
		{"And", comm.And[bool], func(a, b bool) bool { return a && b }, true, all},
		{"Or", comm.Or[bool], func(a, b bool) bool { return a || b }, false, all},
		{"Xor", comm.Xor[bool], func(a, b bool) bool { return a != b }, false, all},
	}
}

func locations[V comm.Real](lowest, highest V) []reduction[comm.Loc[V]] {
	type loc = comm.Loc[V]
	ties := values[loc]{func(h uint64) loc { return loc{Value: V(h%3) - 1, Index: int(h / 3 % 50)} }, equal[loc]}
	best := func(sign V) func(a, b loc) loc {
		return func(a, b loc) loc {
			if sign*a.Value > sign*b.Value || a.Value == b.Value && a.Index < b.Index {
				return a
			}
			return b
		}
	}
	return []reduction[loc]{
		{"MinLoc", comm.MinLoc[V], best(V(0) - 1), loc{Value: highest, Index: -1}, ties},
		{"MaxLoc", comm.MaxLoc[V], best(1), loc{Value: lowest, Index: -1}, ties},
	}
}

// An affine map has padding, and composing two depends on their order.
type affine struct {
	Scale uint8
	Shift uint32
}

func affines() reduction[affine] {
	then := func(f, g affine) affine {
		return affine{f.Scale * g.Scale, uint32(uint8(f.Shift)*g.Scale + uint8(g.Shift))}
	}
	value := func(h uint64) affine { return affine{uint8(h) | 1, uint32(h >> 56)} }
	return reduction[affine]{"Func", comm.Func(then), then, affine{}, values[affine]{value, equal[affine]}}
}

// composition is a reduction that is a kernel.
func composition[B device.Backend]() reduction[particles.Affine] {
	type affine = particles.Affine
	value := func(h uint64) affine { return affine{Scale: uint32(h) | 1, Shift: uint32(h >> 32), Count: 1} }
	op := views.KernelOp(particles.RunCompose[device.Host], particles.RunCompose[B])
	return reduction[affine]{"KernelOp", op, affine.Then, affine{}, values[affine]{value, equal[affine]}}
}

// blobs adds arrays of bytes, whose sizes suit no transport.
func blobs[T [3]byte | [300]byte]() reduction[T] {
	add := func(a, b T) T {
		for i := 0; i < len(a); i++ {
			a[i] += b[i]
		}
		return a
	}
	value := func(h uint64) (x T) {
		for i := 0; i < len(x); i++ {
			x[i] = byte(h >> (i % 57))
		}
		return x
	}
	var zero T
	return reduction[T]{"Commutative", comm.Commutative(add), add, zero, values[T]{value, equal[T]}}
}

func someElements[B device.Backend](qs *queues[B]) []element {
	return []element{
		elementOn(qs, integers[int32](math.MinInt32, math.MaxInt32)...),
		elementOn(qs, floats[float64]()...),
		elementOn(qs, affines()),
		elementOn(qs, composition[B]()),
		elementOn(qs, blobs[[3]byte]()),
	}
}

type meters float32

func allElements(qs *queues[device.Host]) []element {
	return append(someElements(qs),
		elementOn(qs, integers[int8](math.MinInt8, math.MaxInt8)...),
		elementOn(qs, integers[int16](math.MinInt16, math.MaxInt16)...),
		elementOn(qs, integers[int64](math.MinInt64, math.MaxInt64)...),
		elementOn(qs, integers[int](math.MinInt, math.MaxInt)...),
		elementOn(qs, integers[uint8](0, math.MaxUint8)...),
		elementOn(qs, integers[uint16](0, math.MaxUint16)...),
		elementOn(qs, integers[uint32](0, math.MaxUint32)...),
		elementOn(qs, integers[uint64](0, math.MaxUint64)...),
		elementOn(qs, integers[uint](0, math.MaxUint)...),
		elementOn(qs, integers[uintptr](0, ^uintptr(0))...),
		elementOn(qs, floats[meters]()...),
		elementOn(qs, complexes[complex64]()...),
		elementOn(qs, complexes[complex128]()...),
		elementOn(qs, booleans()...),
		elementOn(qs, locations[int16](math.MinInt16, math.MaxInt16)...),
		elementOn(qs, locations(math.Inf(-1), math.Inf(1))...),
		elementOn(qs, blobs[[300]byte]()),
	)
}
