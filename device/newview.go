package device

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"unsafe"

	"github.com/mpipe-go/mpipe/internal/gpu/driver"
	"github.com/mpipe-go/mpipe/internal/mem/elem"
)

// NewView returns a zeroed row-major view. With no extents it has rank 0 and
// one element. T is any type without pointers.
func NewView[T any, B Backend](q *Queue[B], extents ...int) (View[T, B], error) {
	shape, err := rowMajor(extents)
	if err != nil {
		return View[T, B]{}, wrap("NewView", err)
	}
	return newView[T](q, "NewView", shape)
}

// NewColumnMajor returns a zeroed view whose first axis is the contiguous one.
func NewColumnMajor[T any, B Backend](q *Queue[B], extents ...int) (View[T, B], error) {
	reversed := slices.Clone(extents)
	slices.Reverse(reversed)
	v, err := NewView[T](q, reversed...)
	return v.Transpose(), err
}

// NewStrided returns a zeroed view with the given strides, in elements.
func NewStrided[T any, B Backend](q *Queue[B], extents, strides []int) (View[T, B], error) {
	shape, err := withStrides(extents, strides)
	if err != nil {
		return View[T, B]{}, wrap("NewStrided", err)
	}
	return newView[T](q, "NewStrided", shape)
}

// Empty returns a view of rank 1 with no elements, for a receive to resize.
func Empty[T any, B Backend](q *Queue[B]) View[T, B] {
	return View[T, B]{mem: &q.empty, shape: Shape{Rank: 1, Strides: [MaxRank]int{1}}}
}

var errNilQueue = errors.New("the queue is nil: make one with Open")

func newView[T any, B Backend](q *Queue[B], op string, shape Shape) (View[T, B], error) {
	v, t, n := View[T, B]{shape: shape}, elem.Of[T](), shape.Reach()
	var err error
	switch {
	case q == nil:
		err = errNilQueue
	case t.Err != nil:
		err = t.Err
	case q.core.closed.Load():
		err = ErrClosed
	case n == 0:
		v.mem = &q.empty
	case n > maxElements/t.Size || IsHost[B]() && hostMemory() > 0 && int64(n*t.Size) > hostMemory():
		err = fmt.Errorf("%d %s: %w", n, t.Name, ErrOutOfMemory)
	case IsHost[B]():
		v.mem, v.data = &memory{newAllocation(q.core, driver.Block{}), q}, unsafe.Pointer(&make([]T, n)[0])
		adviseHugePages(v.data, n*t.Size)
	default:
		v.mem, err = q.allocate(n * t.Size)
	}
	if err != nil {
		return View[T, B]{}, wrap(op, err)
	}
	return v, nil
}

// ViewOf returns the start of data as a row-major view, with no copy. With no
// extents it returns all of data at rank 1. It panics if data is too short.
func ViewOf[T any](data []T, extents ...int) View[T, Host] {
	if len(extents) == 0 {
		extents = []int{len(data)}
	}
	shape, err := rowMajor(extents)
	return viewOf(data, "ViewOf", shape, err)
}

// StridedViewOf is [ViewOf] with strides, in elements.
func StridedViewOf[T any](data []T, extents, strides []int) View[T, Host] {
	shape, err := withStrides(extents, strides)
	return viewOf(data, "StridedViewOf", shape, err)
}

func viewOf[T any](data []T, op string, shape Shape, err error) View[T, Host] {
	if err == nil && shape.Reach() > len(data) {
		err = fmt.Errorf("extents %v need %d elements, but the slice has %d", slices.Clone(shape.Extents[:shape.Rank]), shape.Reach(), len(data))
	}
	if err != nil {
		panic(wrap(op, err))
	}
	return View[T, Host]{data: unsafe.Pointer(unsafe.SliceData(data)), shape: shape}
}

// ViewAt returns another library's memory as a row-major view, with no copy.
// The memory must be on q's device and outlive the view: Free only ends the
// view. Work on it that is not on q's stream is the caller's to wait for.
func ViewAt[T any](q *Queue[CUDA], address uintptr, extents ...int) (View[T, CUDA], error) {
	shape, err := rowMajor(extents)
	t := elem.Of[T]()
	switch {
	case err != nil:
	case q == nil:
		err = errNilQueue
	case t.Err != nil:
		err = t.Err
	case shape.Len() > math.MaxInt/t.Size:
		err = ErrOutOfMemory
	case address == 0 && shape.Len() > 0 || address%unsafe.Alignof(*new(T)) != 0:
		err = fmt.Errorf("%#x is not the address of a %s", address, t.Name)
	}
	if err != nil {
		return View[T, CUDA]{}, wrap("ViewAt", err)
	}
	block := driver.Block{Handle: address, Size: shape.Len() * t.Size}
	m := &memory{newAllocation(q.core, block), q}
	m.exported.Store(true)
	return View[T, CUDA]{mem: m, shape: shape}, nil
}
