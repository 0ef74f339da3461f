package kernel

import "github.com/mpipe-go/mpipe/kernel/internal/intrinsic"

// The arrays share a layout, which mpipe-gen and package launch know: the memory, the
// index in it of the first element, and then the extents and the strides.

// An Array0 is a device.View of one element, such as the result of a reduction.
type Array0[T any] struct {
	data  *T
	first int
}

// Ref returns the element's address.
func (a Array0[T]) Ref() *T { return intrinsic.Add(a.data, a.first) }

// At returns the element.
func (a Array0[T]) At() T { return *a.Ref() }

// Set sets the element.
func (a Array0[T]) Set(value T) { *a.Ref() = value }

// An Array1 is a device.View of rank 1, with any strides, as a kernel sees it.
type Array1[T any] struct {
	data             *T
	first            int
	extents, strides [1]int
}

// Len returns the number of elements.
func (a Array1[T]) Len() int { return a.extents[0] }

// Ref returns an element's address, to update one field or for an atomic operation.
func (a Array1[T]) Ref(i int) *T {
	intrinsic.CheckIndex(i, a.extents[0])
	return intrinsic.Add(a.data, a.first+i*a.strides[0])
}

// At returns an element.
func (a Array1[T]) At(i int) T { return *a.Ref(i) }

// Set sets an element.
func (a Array1[T]) Set(i int, value T) { *a.Ref(i) = value }

// Slice returns the elements from lo to hi−1.
func (a Array1[T]) Slice(lo, hi int) Array1[T] {
	a.first, a.extents[0] = a.first+lo*a.strides[0], sliceLen(lo, hi, a.extents[0])
	return a
}

// An Array2 is a device.View of rank 2, with any strides, as a kernel sees it.
type Array2[T any] struct {
	data             *T
	first            int
	extents, strides [2]int
}

// Extent returns the length of an axis.
func (a Array2[T]) Extent(axis int) int { return a.extents[axis] }

// Ref returns an element's address, to update one field or for an atomic operation.
func (a Array2[T]) Ref(i, j int) *T {
	intrinsic.CheckIndex(i, a.extents[0])
	intrinsic.CheckIndex(j, a.extents[1])
	return intrinsic.Add(a.data, a.first+i*a.strides[0]+j*a.strides[1])
}

// At returns an element.
func (a Array2[T]) At(i, j int) T { return *a.Ref(i, j) }

// Set sets an element.
func (a Array2[T]) Set(i, j int, value T) { *a.Ref(i, j) = value }

// Slice returns the rows from lo to hi−1.
func (a Array2[T]) Slice(lo, hi int) Array2[T] {
	a.first, a.extents[0] = a.first+lo*a.strides[0], sliceLen(lo, hi, a.extents[0])
	return a
}

// Transpose returns the array with its axes exchanged.
func (a Array2[T]) Transpose() Array2[T] {
	return Array2[T]{a.data, a.first, [2]int{a.extents[1], a.extents[0]}, [2]int{a.strides[1], a.strides[0]}}
}

// Index returns the elements whose first index is i.
func (a Array2[T]) Index(i int) Array1[T] {
	intrinsic.CheckIndex(i, a.extents[0])
	return Array1[T]{a.data, a.first + i*a.strides[0], [1]int{a.extents[1]}, [1]int{a.strides[1]}}
}

// An Array3 is a device.View of rank 3, with any strides, as a kernel sees it.
type Array3[T any] struct {
	data             *T
	first            int
	extents, strides [3]int
}

// Extent returns the length of an axis.
func (a Array3[T]) Extent(axis int) int { return a.extents[axis] }

// Ref returns an element's address, to update one field or for an atomic operation.
func (a Array3[T]) Ref(i, j, k int) *T {
	intrinsic.CheckIndex(i, a.extents[0])
	intrinsic.CheckIndex(j, a.extents[1])
	intrinsic.CheckIndex(k, a.extents[2])
	return intrinsic.Add(a.data, a.first+i*a.strides[0]+j*a.strides[1]+k*a.strides[2])
}

// At returns an element.
func (a Array3[T]) At(i, j, k int) T { return *a.Ref(i, j, k) }

// Set sets an element.
func (a Array3[T]) Set(i, j, k int, value T) { *a.Ref(i, j, k) = value }

// Index returns the elements whose first index is i.
func (a Array3[T]) Index(i int) Array2[T] {
	intrinsic.CheckIndex(i, a.extents[0])
	return Array2[T]{a.data, a.first + i*a.strides[0], [2]int{a.extents[1], a.extents[2]}, [2]int{a.strides[1], a.strides[2]}}
}

// An Array4 is a device.View of rank 4, with any strides, as a kernel sees it.
type Array4[T any] struct {
	data             *T
	first            int
	extents, strides [4]int
}

// Extent returns the length of an axis.
func (a Array4[T]) Extent(axis int) int { return a.extents[axis] }

// Ref returns an element's address, to update one field or for an atomic operation.
func (a Array4[T]) Ref(i, j, k, l int) *T {
	intrinsic.CheckIndex(i, a.extents[0])
	intrinsic.CheckIndex(j, a.extents[1])
	intrinsic.CheckIndex(k, a.extents[2])
	intrinsic.CheckIndex(l, a.extents[3])
	return intrinsic.Add(a.data, a.first+i*a.strides[0]+j*a.strides[1]+k*a.strides[2]+l*a.strides[3])
}

// At returns an element.
func (a Array4[T]) At(i, j, k, l int) T { return *a.Ref(i, j, k, l) }

// Set sets an element.
func (a Array4[T]) Set(i, j, k, l int, value T) { *a.Ref(i, j, k, l) = value }

// Index returns the elements whose first index is i.
func (a Array4[T]) Index(i int) Array3[T] {
	intrinsic.CheckIndex(i, a.extents[0])
	return Array3[T]{a.data, a.first + i*a.strides[0], [3]int{a.extents[1], a.extents[2], a.extents[3]}, [3]int{a.strides[1], a.strides[2], a.strides[3]}}
}

func sliceLen(lo, hi, n int) int {
	if lo < 0 || hi < lo || hi > n {
		panic("slice bounds out of range")
	}
	return hi - lo
}
