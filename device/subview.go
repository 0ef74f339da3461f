package device

import (
	"fmt"
	"slices"
	"unsafe"
)

// Subviews share memory with their parent, allocate nothing, and panic out of
// range as slices do.

// Index returns the elements at index i of an axis, as a view without that axis.
func (v View[T, B]) Index(axis, i int) View[T, B] {
	if !v.hasAxis(axis) || uint(i) >= uint(v.shape.Extents[axis]) {
		v.panicRange("Index", axis, i)
	}
	s := &v.shape
	skip := i * s.Strides[axis]
	copy(s.Extents[axis:], s.Extents[axis+1:])
	copy(s.Strides[axis:], s.Strides[axis+1:])
	s.Rank--
	s.Extents[s.Rank], s.Strides[s.Rank] = 0, 0
	v.advance(skip)
	return v
}

// Slice returns the elements at indices lo to hi-1 of an axis.
func (v View[T, B]) Slice(axis, lo, hi int) View[T, B] {
	if !v.hasAxis(axis) || lo < 0 || lo > hi || hi > v.shape.Extents[axis] {
		v.panicRange("Slice", axis, lo, hi)
	}
	v.shape.Extents[axis] = hi - lo
	v.advance(lo * v.shape.Strides[axis])
	return v
}

// Step returns the elements at indices 0, step, 2*step and so on of an axis.
func (v View[T, B]) Step(axis, step int) View[T, B] {
	if !v.hasAxis(axis) || step < 1 {
		v.panicRange("Step", axis, step)
	}
	if n := v.shape.Extents[axis]; step < n {
		v.shape.Extents[axis] = (n-1)/step + 1
		v.shape.Strides[axis] *= step
	} else {
		v.shape.Extents[axis] = min(n, 1)
	}
	return v
}

// Transpose returns the view with its axes in reverse order.
func (v View[T, B]) Transpose() View[T, B] {
	slices.Reverse(v.shape.Extents[:v.shape.Rank])
	slices.Reverse(v.shape.Strides[:v.shape.Rank])
	return v
}

// Permute returns the view whose axis k is axes[k] of v.
func (v View[T, B]) Permute(axes ...int) View[T, B] {
	if len(axes) != v.shape.Rank {
		v.panicRange("Permute", axes...)
	}
	for k, axis := range axes {
		if !v.hasAxis(axis) || slices.Contains(axes[:k], axis) {
			v.panicRange("Permute", axes...)
		}
	}
	v.shape = permuted(&v.shape, axes)
	return v
}

// Reshape returns the elements of a contiguous view under other extents.
func (v View[T, B]) Reshape(extents ...int) View[T, B] {
	shape, err := rowMajor(extents)
	if err != nil || shape.Len() != v.count() || !v.shape.Contiguous() {
		v.panicRange("Reshape", extents...)
	}
	v.shape = shape
	return v
}

func (v *View[T, B]) hasAxis(axis int) bool { return uint(axis) < uint(v.shape.Rank) }

// advance moves the first element on. An empty view stays put, so that it
// never points past its memory.
func (v *View[T, B]) advance(n int) {
	switch {
	case v.shape.Len() == 0:
	case v.data != nil:
		v.data = unsafe.Add(v.data, n*sizeOf[T]())
	default:
		v.offset += n
	}
}

func (v *View[T, B]) panicRange(op string, args ...int) {
	strides := slices.Clone(v.shape.Strides[:v.shape.Rank])
	panic(fmt.Sprintf("device: %s%v does not fit view %s with strides %v", op, slices.Clone(args), v.String(), strides))
}
