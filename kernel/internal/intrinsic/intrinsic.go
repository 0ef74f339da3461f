// Package intrinsic has the few operations that package kernel cannot write in the
// kernel language. mpipe-gen knows the functions of this file by name, and their
// bodies serve a kernel that runs as written.
package intrinsic

import (
	"math/cmplx"
	"reflect"
	"sync/atomic"
	"unsafe"

	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/internal/gpu/fault"
)

// Add returns the address n elements after p, which must be in the same array.
func Add[T any](p *T, n int) *T {
	return (*T)(unsafe.Add(unsafe.Pointer(p), n*int(unsafe.Sizeof(*p))))
}

// CheckIndex panics unless 0 ≤ i < n.
func CheckIndex(i, n int) {
	if uint(i) >= uint(n) {
		panic(fault.OutOfRange(i, n))
	}
}

// Conj returns the conjugate of a complex number, and any other number unchanged.
func Conj[T any](x T) T {
	switch p := unsafe.Pointer(&x); reflect.TypeFor[T]().Kind() {
	case reflect.Complex64:
		z := (*complex64)(p)
		*z = complex(real(*z), -imag(*z))
	case reflect.Complex128:
		*(*complex128)(p) = cmplx.Conj(*(*complex128)(p))
	}
	return x
}

// A Word is a number of 4 or 8 bytes.
type Word interface {
	~int | ~int32 | ~int64 | ~uint | ~uint32 | ~uint64 | ~float32 | ~float64
}

// Bits returns the bits of x.
func Bits[T Word](x T) uint64 {
	if unsafe.Sizeof(x) == 4 {
		return uint64(cast[uint32](x))
	}
	return cast[uint64](x)
}

func cast[To, From any](x From) To { return *(*To)(unsafe.Pointer(&x)) }

// Load reads *p atomically.
func Load[T Word](p *T) T {
	if unsafe.Sizeof(*p) == 4 {
		return cast[T](atomic.LoadUint32((*uint32)(unsafe.Pointer(p))))
	}
	return cast[T](atomic.LoadUint64((*uint64)(unsafe.Pointer(p))))
}

// CompareAndSwap sets *p to next if it has the bits of old, and reports whether it did.
func CompareAndSwap[T Word](p *T, old, next T) bool {
	if unsafe.Sizeof(*p) == 4 {
		return atomic.CompareAndSwapUint32((*uint32)(unsafe.Pointer(p)), cast[uint32](old), cast[uint32](next))
	}
	return atomic.CompareAndSwapUint64((*uint64)(unsafe.Pointer(p)), cast[uint64](old), cast[uint64](next))
}

// AtomicAdd adds x to *p, and returns what *p held before.
func AtomicAdd[T Word](p *T, x T) T {
	for {
		if old := Load(p); CompareAndSwap(p, old, old+x) {
			return old
		}
	}
}

// A Team is one member's view of its team. mpipe-gen knows the order of the fields.
type Team struct {
	LeagueRank, Rank, Size, LeagueSize int
	// Member is nil in a team of one.
	Member *device.Member
}

// Barrier waits for the whole team.
func Barrier(t Team) {
	if t.Member != nil {
		t.Member.Barrier()
	}
}

// Shared returns the same memory to each member of a team. On a device each call in
// the source has one such memory, which holds whatever was last left there.
func Shared[T any](t Team) *T {
	p := new(T)
	if t.Member != nil {
		p = device.TeamBroadcast(t.Member, p, 0)
	}
	return p
}

// Clear zeroes the result of [Shared]. Every member calls it, between two barriers.
func Clear[T any](t Team, p *T) {
	if t.Rank == 0 {
		*p = *new(T)
	}
}
