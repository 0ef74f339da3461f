package device

import (
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"github.com/mpipe-go/mpipe/internal/mem/elem"
	"github.com/mpipe-go/mpipe/internal/mem/strided"
	"github.com/mpipe-go/mpipe/pipe"
)

// MaxRank is the most axes that a view has.
const MaxRank = 8

// A Shape has a Rank, and that many Extents and Strides, the strides in elements.
type Shape = pipe.Shape

// A View is an array of 0 to 8 axes in the memory of backend B. Like a slice it
// is a small value that refers to its elements: copies and subviews share them.
// Whatever the strides, the logical order of the elements is row-major.
//
// The zero View has no elements and no queue.
type View[T any, B Backend] struct {
	// Package internal/bridge/view repeats these fields.

	// mem is nil if the view wraps a slice.
	mem *memory
	// data is the first element on the host, and keeps it alive. On a device,
	// offset is its index in the allocation.
	data   unsafe.Pointer
	offset int
	label  *string
	shape  Shape
}

var errZeroView = errors.New("the zero View has no memory: make one with NewView or ViewOf")

// Shape returns the view's extents and strides.
func (v View[T, B]) Shape() Shape { return v.shape }

// Rank returns the number of axes.
func (v View[T, B]) Rank() int { return v.shape.Rank }

// Extent returns the length of an axis.
func (v View[T, B]) Extent(axis int) int { return v.shape.Extents[:v.shape.Rank][axis] }

// Stride returns how many elements lie from one index of an axis to the next.
func (v View[T, B]) Stride(axis int) int { return v.shape.Strides[:v.shape.Rank][axis] }

// Extents returns the lengths of all axes, in a new slice.
func (v View[T, B]) Extents() []int { return slices.Clone(v.shape.Extents[:v.shape.Rank]) }

// Len returns the number of elements.
func (v View[T, B]) Len() int { return v.count() }

func (v *View[T, B]) count() int {
	if v.isZero() {
		return 0
	}
	return v.shape.Len()
}

func (v *View[T, B]) isZero() bool { return v.mem == nil && v.data == nil && v.shape.Rank == 0 }

// Contiguous reports whether the elements lie in logical order with no gaps.
func (v View[T, B]) Contiguous() bool { return v.shape.Contiguous() }

// Queue returns the queue that orders work on the view, or nil for the zero
// View of a device.
func (v View[T, B]) Queue() *Queue[B] {
	var owner any = hostQueue
	if v.mem != nil {
		owner = v.mem.owner
	}
	q, _ := owner.(*Queue[B])
	return q
}

// Label returns the name that [View.WithLabel] gave the view or its parent.
func (v View[T, B]) Label() string {
	if v.label == nil {
		return ""
	}
	return *v.label
}

// WithLabel returns the view under a name, which errors about it show.
func (v View[T, B]) WithLabel(label string) View[T, B] {
	v.label = &label
	return v
}

// String describes the view, as in `"x" [2 3]float64 on cuda`.
func (v View[T, B]) String() string {
	var backend B
	text := fmt.Sprintf("%v%s on %v", v.Extents(), elem.Of[T]().Name, backend)
	if v.label != nil {
		return fmt.Sprintf("%q %s", *v.label, text)
	}
	return text
}

// Err says why the view cannot be used, if so: its memory is freed, or it is
// the zero View.
func (v View[T, B]) Err() error { return v.check() }

func (v *View[T, B]) check() error {
	switch {
	case v.mem != nil:
		return v.annotate(v.mem.err())
	case v.isZero():
		return errZeroView
	}
	return nil
}

// annotate names the view in err, if there is one.
func (v *View[T, B]) annotate(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("view %s: %w", v.String(), err)
}

// Free frees the whole allocation that v is a view of, once the work and the
// messages that use it are over. Any later use of any view of it is an error.
// Freeing again does nothing, and so does freeing a view that wraps a slice.
func (v View[T, B]) Free() error {
	if v.mem == nil || v.mem == &v.Queue().empty {
		return nil
	}
	return wrap("Free", v.annotate(v.mem.free()))
}

// Data returns a Host view's memory from its first element to its last, gaps
// included: element (i, j) is at i*v.Stride(0) + j*v.Stride(1). It returns nil
// on other backends.
func (v View[T, B]) Data() []T {
	if v.data == nil {
		return nil
	}
	return unsafe.Slice((*T)(v.data), v.shape.Reach())
}

// At returns an element of a Host view. It panics out of range, after Free, and
// on other backends.
func (v View[T, B]) At(index ...int) T { return *v.element(index) }

// Set sets an element of a Host view. It panics as [View.At] does.
func (v View[T, B]) Set(value T, index ...int) { *v.element(index) = value }

func (v *View[T, B]) element(index []int) *T {
	if err := v.check(); err != nil {
		panic(wrap("element", err))
	}
	offset, ok := 0, len(index) == v.shape.Rank
	for k := 0; ok && k < len(index); k++ {
		ok = uint(index[k]) < uint(v.shape.Extents[k])
		offset += index[k] * v.shape.Strides[k]
	}
	switch {
	case !ok:
		panic(fmt.Sprintf("device: index %v is outside view %s", slices.Clone(index), v.String()))
	case v.data == nil:
		panic(fmt.Sprintf("device: the host cannot address view %s: use its MirrorCopy", v.String()))
	}
	return (*T)(unsafe.Add(v.data, offset*sizeOf[T]()))
}

// Native returns the backend's own handle of the memory, a host address, a
// CUdeviceptr or a cl_mem, and the first element's offset from it in bytes. The
// handle is valid while the view is reachable and not freed.
//
// mpipe cannot see what is queued with the handle. So from then on, copies and
// messages that use the allocation wait for everything on its queue.
func (v View[T, B]) Native() (handle uintptr, offset int) {
	if v.mem != nil {
		v.mem.exported.Store(true)
	}
	return v.native()
}

func (v *View[T, B]) native() (handle uintptr, offset int) {
	if v.data != nil || v.mem == nil {
		return uintptr(v.data), 0
	}
	return v.mem.block.Handle, v.offset * sizeOf[T]()
}

// Overlaps reports whether v and w share an element. It is exact: two columns
// of one matrix do not.
func (v View[T, B]) Overlaps(w View[T, B]) bool {
	a, aOffset := v.native()
	b, bOffset := w.native()
	// Only OpenCL's handles are not addresses.
	if _, opaque := any((*B)(nil)).(*OpenCL); opaque && a != b {
		return false
	}
	return strided.Overlap(a+uintptr(aOffset), (*strided.Shape)(&v.shape), v.count(),
		b+uintptr(bOffset), (*strided.Shape)(&w.shape), w.count(), sizeOf[T]())
}

func sizeOf[T any]() int {
	var x *T
	return int(unsafe.Sizeof(*x))
}
