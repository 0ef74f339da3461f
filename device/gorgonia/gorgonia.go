//go:build gorgonia

package gorgonia

import (
	"fmt"
	"unsafe"

	"gorgonia.org/cu"

	"github.com/mpipe-go/mpipe/device"
)

// A cu.Stream is a CUstream and nothing else, but cu cannot make one from a
// handle. The driver owns what it points to.
var _ [unsafe.Sizeof(cu.Stream{})]byte = [unsafe.Sizeof(uintptr(0))]byte{}

// legacyStream is CU_STREAM_LEGACY, the handle of the stream that cu.NoStream means.
const legacyStream = 1

// Queue returns a queue whose work goes on s, so that copies and messages wait
// for what cu launches there. The stream must outlive the queue.
func Queue(s cu.Stream, opts ...device.Option) (*device.Queue[device.CUDA], error) {
	handle := max(*(*uintptr)(unsafe.Pointer(&s)), legacyStream)
	return device.Open[device.CUDA](append([]device.Option{device.OnStream(handle)}, opts...)...)
}

// Stream returns q's stream, for cu to launch kernels on in q's order. Do not
// destroy it.
func Stream(q *device.Queue[device.CUDA]) cu.Stream {
	handle := q.Native()
	if handle == legacyStream {
		return cu.NoStream
	}
	return *(*cu.Stream)(unsafe.Pointer(&handle))
}

// View returns cu's memory as a row-major view. The memory stays the caller's
// to free, after the view's last use.
func View[T any](q *device.Queue[device.CUDA], ptr cu.DevicePtr, extents ...int) (device.View[T, device.CUDA], error) {
	v, err := device.ViewAt[T](q, uintptr(ptr), extents...)
	if err != nil || v.Len() == 0 {
		return v, err
	}
	err = q.Do(func() error {
		size, base, err := ptr.AddressRange()
		if need := int64(v.Len()) * int64(unsafe.Sizeof(*new(T))); err == nil && need > size-int64(ptr-base) {
			return fmt.Errorf("only %d of its %d bytes are allocated", size-int64(ptr-base), need)
		}
		return err
	})
	if err != nil {
		return device.View[T, device.CUDA]{}, fmt.Errorf("gorgonia: view %v at %v: %w", v, ptr, err)
	}
	return v, nil
}

// Vector returns n elements of cu's memory as a vector. If it grows it moves to
// memory of its own.
func Vector[T any](q *device.Queue[device.CUDA], ptr cu.DevicePtr, n int) (*device.Vector[T, device.CUDA], error) {
	v, err := View[T](q, ptr, n)
	if err != nil {
		return nil, err
	}
	return device.VectorOver(v)
}

// Ptr returns the address of v's first element. It is valid while v is
// reachable and not freed.
func Ptr[T any](v device.View[T, device.CUDA]) (cu.DevicePtr, error) {
	if err := v.Err(); err != nil {
		return 0, fmt.Errorf("gorgonia: %w", err)
	}
	handle, offset := v.Native()
	return cu.DevicePtr(handle + uintptr(offset)), nil
}
