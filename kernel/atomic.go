package kernel

import "github.com/mpipe-go/mpipe/kernel/internal/intrinsic"

// A Word is a type that atomic operations work on. They order no other access to memory.
type Word interface {
	~int | ~int32 | ~int64 | ~uint | ~uint32 | ~uint64 | ~float32 | ~float64
}

// AtomicAdd adds x to *p, and returns what *p held before. The order of the additions
// differs between runs, and with it the rounding of a floating-point sum.
func AtomicAdd[T Word](p *T, x T) T { return intrinsic.AtomicAdd(p, x) }

// AtomicMin sets *p to min(*p, x), and returns what *p held before.
func AtomicMin[T Word](p *T, x T) T { return update(p, func(old T) T { return min(old, x) }) }

// AtomicMax sets *p to max(*p, x), and returns what *p held before.
func AtomicMax[T Word](p *T, x T) T { return update(p, func(old T) T { return max(old, x) }) }

// CompareAndSwap sets *p to next if it has the same bits as old, and reports whether it did.
func CompareAndSwap[T Word](p *T, old, next T) bool { return intrinsic.CompareAndSwap(p, old, next) }

func update[T Word](p *T, f func(T) T) T {
	for {
		old := intrinsic.Load(p)
		if next := f(old); intrinsic.Bits(next) == intrinsic.Bits(old) || CompareAndSwap(p, old, next) {
			return old
		}
	}
}
