package device

import (
	"errors"
	"fmt"
	"unsafe"

	"github.com/mpipe-go/mpipe/internal/mem/elem"
	"github.com/mpipe-go/mpipe/internal/mem/strided"
)

// Copy sets each element of dst to that of src, between any layouts and
// backends. Their extents must be equal. They may overlap.
//
// Between two views of one queue the copy is queued like a kernel. Any other
// waits for the work queued on both views, and is complete when Copy returns.
func Copy[T any, D, S Backend](dst View[T, D], src View[T, S]) error {
	if err := errors.Join(dst.usable(), src.usable()); err != nil {
		return wrap("Copy", err)
	}
	if dst.shape.Rank != src.shape.Rank || dst.shape.Extents != src.shape.Extents {
		return fmt.Errorf("device: Copy: destination %s and source %s differ in shape", dst.String(), src.String())
	}
	if same, ok := any(&src).(*View[T, D]); ok && dst.Overlaps(*same) {
		return copyOverlapping(dst, *same)
	}
	// Any order will do, and in dst's own, two alike layouts are one run.
	order := memoryOrder(&dst.shape)
	to, from := dst.site(order[:]), src.site(order[:])
	return wrap("Copy", copySites(&to, &from, dst.count(), sizeOf[T]()))
}

func copyOverlapping[T any, B Backend](dst, src View[T, B]) error {
	if dst.data == src.data && dst.mem == src.mem && dst.offset == src.offset && dst.shape == src.shape {
		return nil
	}
	spare, err := Clone(src.Queue(), src)
	if err != nil {
		return err
	}
	return errors.Join(Copy(dst, spare), spare.Free())
}

func (v *View[T, B]) usable() error {
	if err := elem.Of[T]().Err; err != nil {
		return err
	}
	return v.check()
}

// site describes the elements with the axes in the given order.
func (v *View[T, B]) site(order []int) site {
	s := site{host: v.data, offset: v.offset * sizeOf[T](), shape: permuted(&v.shape, order)}
	s.strided = !s.shape.Contiguous()
	if !IsHost[B]() {
		s.mem = v.mem
	}
	return s
}

func copySites(dst, src *site, n, size int) error {
	if n == 0 {
		return nil
	}
	if dst.mem != nil && src.mem != nil && dst.mem.queue == src.mem.queue {
		q := dst.mem.queue
		return q.enqueue(func() error { return q.move(dst, src, 0, n*size, size) }, dst.mem, src.mem)
	}
	if dst.mem != nil {
		if err := dst.mem.Hold(); err != nil {
			return err
		}
		defer dst.mem.Release()
	}
	if src.mem != nil {
		if err := src.mem.Hold(); err != nil {
			return err
		}
		defer src.mem.Release()
	}
	return transferSites(dst, src, n, size)
}

// Fill sets every element to value. On a device it is queued like a kernel.
func (v View[T, B]) Fill(value T) error {
	if err := v.usable(); err != nil || v.count() == 0 {
		return wrap("Fill", err)
	}
	order := memoryOrder(&v.shape)
	dst := v.site(order[:])
	if dst.mem != nil {
		return wrap("Fill", fill(&dst, v.count(), unsafe.Slice((*byte)(unsafe.Pointer(&value)), sizeOf[T]())))
	}
	if dst.strided {
		same := strided.Shape{Rank: 1, Extents: [MaxRank]int{v.count()}}
		strided.Copy(v.data, dst.hostShape(), unsafe.Pointer(&value), &same, v.count(), sizeOf[T]())
		return nil
	}
	fillSlice(v.Data(), value)
	return nil
}

// fillSlice doubles value into a row that stays in the cache, and copies that
// to the rest.
func fillSlice[T any](data []T, value T) {
	row := min(len(data), max(1, 16<<10/sizeOf[T]()))
	data[0] = value
	for done := 1; done < row; {
		done += copy(data[done:row], data[:done])
	}
	rows := len(data) / row
	copy(data[rows*row:], data[:row])
	if rows > 1 {
		same := Shape{Rank: 2, Extents: [MaxRank]int{rows - 1, row}, Strides: [MaxRank]int{0, 1}}
		copyOnHost(&site{host: unsafe.Pointer(&data[row])}, &site{host: unsafe.Pointer(&data[0]), strided: true, shape: same}, same.Len(), sizeOf[T]())
	}
}

// Clone returns a copy of v on q, with v's label and order of axes in memory
// but no gaps.
func Clone[T any, D, S Backend](q *Queue[D], v View[T, S]) (View[T, D], error) {
	clone, err := newLike(q, "Clone", &v)
	if err != nil {
		return clone, err
	}
	if err := Copy(clone, v); err != nil {
		return View[T, D]{}, errors.Join(err, clone.Free())
	}
	return clone, nil
}

func newLike[T any, D, S Backend](q *Queue[D], op string, v *View[T, S]) (View[T, D], error) {
	if err := v.check(); err != nil {
		return View[T, D]{}, wrap(op, err)
	}
	like, err := newView[T](q, op, packed(v.shape))
	like.label = v.label
	return like, err
}

// Mirror returns a Host view to copy v to and from: v itself on Host, where
// those copies then cost nothing, and otherwise a zeroed view like it.
func (v View[T, B]) Mirror() (View[T, Host], error) {
	if host, ok := any(&v).(*View[T, Host]); ok {
		return *host, wrap("Mirror", v.check())
	}
	return newLike(hostQueue, "Mirror", &v)
}

// MirrorCopy returns a [View.Mirror] that holds v's elements.
func (v View[T, B]) MirrorCopy() (View[T, Host], error) {
	mirror, err := v.Mirror()
	if err == nil {
		err = Copy(mirror, v)
	}
	return mirror, err
}

// ToSlice returns a copy of the elements in logical order.
func (v View[T, B]) ToSlice() ([]T, error) {
	shape, _ := rowMajor(v.shape.Extents[:v.shape.Rank])
	host, err := newView[T](hostQueue, "ToSlice", shape)
	if err == nil {
		err = Copy(host, v)
	}
	if err != nil {
		return nil, err
	}
	return host.Data(), nil
}
