// Package view reads a device.View through a pointer. The view's own methods
// copy it, which takes a noticeable part of a small batched call.
package view

import (
	"unsafe"

	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/internal/bridge"
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/mem/elem"
)

// fields has the layout of every device.View, which a test checks.
type fields struct {
	mem    unsafe.Pointer
	data   unsafe.Pointer
	offset int
	label  *string
	shape  device.Shape
}

// Inspect returns what v's Shape, Native and Err do. The handle is only for
// comparing addresses: pass the view's Arg to a kernel.
func Inspect[T any, B device.Backend](v *device.View[T, B]) (shape *device.Shape, handle uintptr, offset int, err error) {
	f := (*fields)(unsafe.Pointer(v))
	usable := f.data != nil
	if f.mem != nil {
		handle, usable = bridge.Allocation(f.mem)
	}
	if !usable {
		err = v.Err()
	}
	if f.data != nil {
		return &f.shape, uintptr(f.data), 0, err
	}
	var x *T
	return &f.shape, handle, f.offset * int(unsafe.Sizeof(*x)), err
}

// Data returns what v.Data does.
func Data[T any, B device.Backend](v *device.View[T, B]) []T {
	f := (*fields)(unsafe.Pointer(v))
	if f.data == nil {
		return nil
	}
	return unsafe.Slice((*T)(f.data), f.shape.Reach())
}

// Memory returns the first element of a view on the host. For one on a device it returns
// what the view points to, and the index there of its first element.
func Memory[T any, B device.Backend](v *device.View[T, B]) (data, memory unsafe.Pointer, offset int) {
	f := (*fields)(unsafe.Pointer(v))
	return f.data, f.mem, f.offset
}

// OfWorkspace returns n elements of a workspace, from the one at index offset. The
// view must not be freed, nor used after the workspace's release.
func OfWorkspace[T any, B device.Backend](w *device.Workspace, offset, n int) (v device.View[T, B]) {
	f := (*fields)(unsafe.Pointer(&v))
	f.mem, f.offset = bridge.WorkspaceMemory(unsafe.Pointer(w)), offset
	f.shape.Rank, f.shape.Extents[0], f.shape.Strides[0] = 1, n, 1
	return v
}

// Region returns the memory of a contiguous view.
func Region[T any, B device.Backend](v device.View[T, B]) mem.Region {
	f := (*fields)(unsafe.Pointer(&v))
	r := mem.Region{Ptr: f.data, Len: v.Len(), Elem: elem.Of[T]()}
	if !device.IsHost[B]() {
		r.Device, r.Offset = bridge.DeviceOf(f.mem), f.offset*r.Elem.Size
	}
	return r
}

// OfRegion returns r as a view of rank 1, if its elements are evenly spaced in memory that
// q's kernels can take. The view must not be freed.
func OfRegion[T any, B device.Backend](q *device.Queue[B], r *mem.Region) (v device.View[T, B], ok bool) {
	f := (*fields)(unsafe.Pointer(&v))
	f.shape.Rank, f.shape.Strides[0] = 1, 1
	if r.Shape != nil {
		f.shape = device.Shape(r.Shape.Collapsed())
	}
	f.shape.Extents[0] = r.Len
	if device.IsHost[B]() {
		f.data, ok = r.Ptr, r.Device == nil
	} else {
		f.mem, f.offset = bridge.MemoryOf(r.Device, q), r.Offset/r.Elem.Size
		ok = f.mem != nil && r.Offset%r.Elem.Size == 0
	}
	return v, ok && f.shape.Rank == 1 && r.Len > 0
}

// OfDevice returns a contiguous region, which starts on a whole element of a device's memory, as a view of
// rank 1. It is good only as the argument of a kernel, since the memory need belong to no queue.
func OfDevice[T any, B device.Backend](r *mem.Region) (v device.View[T, B]) {
	f := (*fields)(unsafe.Pointer(&v))
	f.mem, _, _ = bridge.Locate(r.Device)
	f.offset, f.shape.Rank, f.shape.Extents[0], f.shape.Strides[0] = r.Offset/r.Elem.Size, 1, r.Len, 1
	return v
}

// Words returns the memory of a view of rank 1 as a matrix with a row for each element.
// The size of a W must divide the alignment of a T.
func Words[W, T any, B device.Backend](v device.View[T, B]) device.View[W, B] {
	f := *(*fields)(unsafe.Pointer(&v))
	n := int(unsafe.Sizeof(*new(T)) / unsafe.Sizeof(*new(W)))
	f.offset *= n
	f.shape.Rank, f.shape.Extents[1] = 2, n
	f.shape.Strides[0], f.shape.Strides[1] = f.shape.Strides[0]*n, 1
	return *(*device.View[W, B])(unsafe.Pointer(&f))
}
