// Package mem is the untyped description of memory that pipes, devices and
// transports share.
package mem

import (
	"unsafe"

	"github.com/mpipe-go/mpipe/internal/mem/elem"
	"github.com/mpipe-go/mpipe/internal/mem/strided"
)

// A Region is a sequence of elements on the host or on a device.
type Region struct {
	// Ptr is the first element of host memory, and keeps it alive.
	Ptr unsafe.Pointer
	// Len may be less than Shape holds: the region is then its first Len
	// elements in logical order.
	Len  int
	Elem *elem.Type
	// Shape is nil for contiguous memory. It does not change while in use.
	Shape *strided.Shape
	// Device is nil for host memory. Offset is the first element's place in
	// it, in bytes.
	Device Device
	Offset int
	// Loan, if not nil, is released once when the operation is over.
	Loan Releaser
}

// A Releaser takes back what it lent.
type Releaser interface{ Release() }

// A Device is one allocation that the host cannot address. Equal values mean
// the same allocation. Any goroutine may call its methods.
type Device interface {
	// Hold waits for the work queued on the memory and keeps it allocated,
	// even if its owner frees it, until Release. It fails on freed memory.
	Hold() error
	// Retain is Hold, but appends the work to a list instead of waiting for it.
	Retain(work []Work) ([]Work, error)
	Releaser
	// Copy moves the first n elements of src to the first n of dst, in logical
	// order, and returns when they are there. One of the two regions is in this
	// allocation; the other is on the host or on any device. They do not
	// overlap, and their elements have one size.
	Copy(dst, src Region, n int) error
	// Enqueue queues a copy of all of src after the work on both regions, if that is all on one queue,
	// and reports whether it could. Host memory must be from Scratch, and be kept until the copy is done.
	Enqueue(dst, src Region) (queued bool, err error)
	// Scratch lends n contiguous elements, either of pinned host memory or of
	// memory on the same device. The region's Loan returns them.
	Scratch(t *elem.Type, n int, onDevice bool) (Region, error)
	// Address is where the allocation starts for a CUDA-aware MPI, or zero if
	// no MPI can reach it.
	Address() uintptr
	// Bind makes the allocation's context current on the calling thread, which
	// the caller has locked.
	Bind() error
}

// Of describes s.
func Of[T any](s []T) Region {
	return Region{Ptr: Start(s), Len: len(s), Elem: elem.Of[T]()}
}

// Describe makes r, which is plain and has no loan, describe s. That is quicker
// than assigning a whole Region.
func Describe[T any](r *Region, s []T) { r.Ptr, r.Len, r.Elem = Start(s), len(s), elem.Of[T]() }

// Size returns the number of bytes in the elements.
func (r *Region) Size() int { return r.Len * r.Elem.Size }

// Plain reports whether the region is contiguous host memory.
func (r *Region) Plain() bool { return r.Shape == nil && r.Device == nil }

// Bytes returns the memory of a plain region.
func (r *Region) Bytes() []byte { return unsafe.Slice((*byte)(r.Ptr), r.Size()) }

// Sub returns n elements of a contiguous region, from index lo, without its loan.
func (r *Region) Sub(lo, n int) Region {
	sub := Region{Len: n, Elem: r.Elem, Device: r.Device}
	switch {
	case r.Device != nil:
		sub.Offset = r.Offset + lo*r.Elem.Size
	case n > 0: // an empty tail would point past the allocation
		sub.Ptr = unsafe.Add(r.Ptr, lo*r.Elem.Size)
	}
	return sub
}

// Return releases the region's loan, if it has one.
func (r *Region) Return() {
	if r.Loan != nil {
		r.Loan.Release()
		r.Loan = nil
	}
}

// Grain returns the number of elements in one step of a region's first axis.
func (r *Region) Grain() int {
	if r.Shape == nil {
		return 1
	}
	return r.Shape.Len() / r.Shape.Extents[0]
}

// Cut divides the first n elements of a host region at index at, if that is a
// multiple of its grain. The parts' shapes are kept in shapes.
func (r *Region) Cut(at, n int, parts *[2]Region, shapes *[2]strided.Shape) bool {
	if r.Shape == nil {
		parts[0], parts[1] = r.Sub(0, at), r.Sub(at, n-at)
		return true
	}
	steps := at / r.Grain()
	shapes[0], shapes[1] = *r.Shape, *r.Shape
	shapes[0].Extents[0], shapes[1].Extents[0] = steps, r.Shape.Extents[0]-steps
	parts[0] = Region{Ptr: r.Ptr, Len: at, Elem: r.Elem, Shape: &shapes[0]}
	parts[1] = Region{Ptr: unsafe.Add(r.Ptr, steps*r.Shape.Strides[0]*r.Elem.Size), Len: n - at, Elem: r.Elem, Shape: &shapes[1]}
	return steps*r.Grain() == at
}
