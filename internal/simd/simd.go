// Package simd holds the host's vector kernels. tools/asm generates them for
// AVX-512, AVX2 and NEON. Each also has a generic version in plain Go, which
// handles the strides that the assembly cannot. The package picks the best
// instruction set that the processor has, or the one that MPIPE_SIMD names.
//
// Every exported function checks its bounds before it enters assembly.
package simd

//go:generate go run -C ../../tools/asm .

import (
	"fmt"
	"math"
	"os"
	"strings"
	"sync/atomic"
	"unsafe"
)

// Scalar is the element types that have kernels.
type Scalar interface {
	float32 | float64 | complex64 | complex128 | int32 | int64
}

// Vectors places element j of vector i at Data[i*Batch+j*Elem]. Neither stride
// is negative.
type Vectors[T Scalar] struct {
	Data        []T
	Batch, Elem int
}

// From returns the vectors from the ith on, without their first j elements.
func (v Vectors[T]) From(i, j int) Vectors[T] {
	v.Data = v.Data[i*v.Batch+j*v.Elem:]
	return v
}

// at returns the address of element j of vector i, and panics unless there are
// count vectors of n from there.
func (v *Vectors[T]) at(i, j, count, n int) *T {
	first := i*v.Batch + j*v.Elem
	_ = v.Data[first+(count-1)*v.Batch+(n-1)*v.Elem]
	return &v.Data[first]
}

// A reduceFunc sets out[i] to the sum of products of vector i, for count vectors
// of n terms. Both are positive, and whichever of them runs along contiguous
// memory is given in bytes. xs and ys are the other axis's strides, in bytes.
type reduceFunc[T Scalar] func(out, acc, x, y, sign *T, count, n, xs, ys, depth int)

// An updateFunc applies an Op to count rows of n bytes. outs, as, xs and ys are
// the bytes from one row to the next, and b has a's stride.
type updateFunc[T Scalar] func(out, a, x, b, y, sign *T, count, n, outs, as, xs, ys int)

// A table is one instruction set's kernels for one type. If lanes is zero there
// are none, and the generic versions do the work.
type table[T Scalar] struct {
	lanes int

	// rows reads one term every depth bytes. depth is a power of two, at most a
	// register's width.
	rows reduceFunc[T]
	// These two need count to be a multiple of lanes. packedRows is indexed by
	// n, and needs rows that lie end to end.
	shortRows  reduceFunc[T]
	packedRows []reduceFunc[T]
	// columns sweeps depth rows at a time, and keeps its sums in acc until the
	// last sweep.
	columns reduceFunc[T]
	// These two add to out, and need whole vectors both ways. n is in bytes.
	rowsByColumns, columnsByRows reduceFunc[T]
	// These are rows, shortRows and columns for x alone, indexed by the Op that reduces
	// it. For Least and Greatest, sign points at a register's worth of the identity.
	reduceRows, reduceShortRows, reduceColumns []reduceFunc[T]

	// These are indexed by Op. The kernels of perRow take one coefficient for each
	// row, and those of perLane take one for each element.
	perRow, perLane []updateFunc[T]
}

type set struct {
	name       string
	float32    table[float32]
	float64    table[float64]
	complex64  table[complex64]
	complex128 table[complex128]
	int32      table[int32]
	int64      table[int64]
}

var (
	sets   = append(supported(), &set{name: "portable"})
	active atomic.Pointer[set]
)

func init() {
	active.Store(sets[0])
	if name := os.Getenv("MPIPE_SIMD"); name != "" {
		if err := Use(name); err != nil {
			fmt.Fprintf(os.Stderr, "mpipe: ignoring MPIPE_SIMD: %v\n", err)
		}
	}
}

// Names lists the instruction sets that this processor can run, best first.
func Names() []string {
	names := make([]string, len(sets))
	for i, s := range sets {
		names[i] = s.name
	}
	return names
}

// Name returns the instruction set in use.
func Name() string { return active.Load().name }

// Use switches the whole process to one of [Names].
func Use(name string) error {
	for _, s := range sets {
		if strings.EqualFold(s.name, name) {
			active.Store(s)
			return nil
		}
	}
	return fmt.Errorf("this processor runs %s, not %q", strings.Join(Names(), ", "), name)
}

func tableOf[T Scalar]() *table[T] {
	var t any
	switch s := active.Load(); any((*T)(nil)).(type) {
	case *float32:
		t = &s.float32
	case *float64:
		t = &s.float64
	case *complex64:
		t = &s.complex64
	case *complex128:
		t = &s.complex128
	case *int32:
		t = &s.int32
	case *int64:
		t = &s.int64
	}
	return t.(*table[T])
}

// SizeOf returns the bytes in a T.
func SizeOf[T Scalar]() int {
	var v T
	return int(unsafe.Sizeof(v))
}

// Complex kernels flip the signs that are set in one of these: the first for
// x·y, and the second for conj(x)·y.
var (
	minusZero = math.Copysign(0, -1)
	signs128  = [2]complex128{complex(minusZero, 0), complex(0, minusZero)}
	signs64   = [2]complex64{complex64(signs128[0]), complex64(signs128[1])}
)

// signOf returns nil for real types.
func signOf[T Scalar](conj bool) (sign *T) {
	i := 0
	if conj {
		i = 1
	}
	switch p := any(&sign).(type) {
	case **complex64:
		*p = &signs64[i]
	case **complex128:
		*p = &signs128[i]
	}
	return sign
}
