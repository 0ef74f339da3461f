package opencl

import (
	"errors"
	"math/bits"
	"unsafe"

	"github.com/mpipe-go/mpipe/internal/gpu/driver"
)

type stream struct {
	handle uintptr
	events [driver.Marks]uintptr
}

func (d *device) NewStream(uintptr) (driver.Stream, error) {
	handle, err := d.newQueue()
	return &stream{handle: handle}, err
}

func (s *stream) Native() uintptr { return s.handle }

var zeros [2]uint64

// Zero uses the widest pattern that fits, as drivers store one at a time.
func (s *stream) Zero(dst uintptr, size int) error {
	pattern := uintptr(1) << bits.TrailingZeros(uint(size)|uint(unsafe.Sizeof(zeros)))
	return call("clEnqueueFillBuffer", api.fill, s.handle, dst, uintptr(unsafe.Pointer(&zeros)), pattern, 0, uintptr(size), 0, 0, 0)
}

func (s *stream) Write(dst uintptr, offset int, src unsafe.Pointer, size int) error {
	return call("clEnqueueWriteBuffer", api.write, s.handle, dst, 0, uintptr(offset), uintptr(size), uintptr(src), 0, 0, 0)
}

func (s *stream) Read(dst unsafe.Pointer, src uintptr, offset, size int) error {
	return call("clEnqueueReadBuffer", api.read, s.handle, src, 0, uintptr(offset), uintptr(size), uintptr(dst), 0, 0, 0)
}

func (s *stream) Copy(dst uintptr, dstOffset int, src uintptr, srcOffset, size int) error {
	return call("clEnqueueCopyBuffer", api.copy, s.handle, src, dst, uintptr(srcOffset), uintptr(dstOffset), uintptr(size), 0, 0, 0)
}

// Mark also flushes, or the work before it might not start until Await.
func (s *stream) Mark(slot int) error {
	return errors.Join(s.forget(slot),
		call("clEnqueueMarkerWithWaitList", api.marker, s.handle, 0, 0, uintptr(unsafe.Pointer(&s.events[slot]))),
		call("clFlush", api.flush, s.handle))
}

func (s *stream) forget(slot int) error {
	event := s.events[slot]
	if event == 0 {
		return nil
	}
	s.events[slot] = 0
	return call("clReleaseEvent", api.releaseEvent, event)
}

func (s *stream) Await(slot int) error {
	return call("clWaitForEvents", api.waitEvents, 1, uintptr(unsafe.Pointer(&s.events[slot])))
}

func (s *stream) Sync() error { return call("clFinish", api.finish, s.handle) }

func (s *stream) Close() (err error) {
	for slot := range s.events {
		err = errors.Join(err, s.forget(slot))
	}
	return errors.Join(err, call("clReleaseCommandQueue", api.releaseQueue, s.handle))
}
