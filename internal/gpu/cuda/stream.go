package cuda

import (
	"errors"
	"unsafe"

	"github.com/mpipe-go/mpipe/internal/gpu/driver"
)

type stream struct {
	device *device
	handle uintptr
	owned  bool
	events [driver.Marks]uintptr
}

func (d *device) NewStream(native uintptr) (driver.Stream, error) {
	if native != 0 {
		return &stream{device: d, handle: native}, nil
	}
	handle, err := d.create("cuStreamCreate", api.streamCreate, streamNonBlocking)
	return &stream{device: d, handle: handle, owned: true}, err
}

func (s *stream) Native() uintptr { return s.handle }

func (s *stream) Zero(dst uintptr, size int) error {
	return s.device.call("cuMemsetD8Async", api.memset, dst, 0, uintptr(size), s.handle)
}

func (s *stream) Write(dst uintptr, offset int, src unsafe.Pointer, size int) error {
	return s.device.call("cuMemcpyHtoDAsync", api.copyToDevice, dst+uintptr(offset), uintptr(src), uintptr(size), s.handle)
}

func (s *stream) Read(dst unsafe.Pointer, src uintptr, offset, size int) error {
	return s.device.call("cuMemcpyDtoHAsync", api.copyToHost, uintptr(dst), src+uintptr(offset), uintptr(size), s.handle)
}

// Copy also goes between GPUs, which the driver tells apart by address.
func (s *stream) Copy(dst uintptr, dstOffset int, src uintptr, srcOffset, size int) error {
	return s.device.call("cuMemcpyAsync", api.copy, dst+uintptr(dstOffset), src+uintptr(srcOffset), uintptr(size), s.handle)
}

func (s *stream) Mark(slot int) (err error) {
	if s.events[slot] == 0 {
		if s.events[slot], err = s.device.create("cuEventCreate", api.eventCreate, eventDisableTiming); err != nil {
			return err
		}
	}
	return s.device.call("cuEventRecord", api.eventRecord, s.events[slot], s.handle)
}

func (s *stream) Await(slot int) error {
	return s.device.call("cuEventSynchronize", api.eventSync, s.events[slot])
}

func (s *stream) Sync() error { return s.device.call("cuStreamSynchronize", api.streamSync, s.handle) }

// Idle implements [driver.GPU].
func (d *device) Idle(stream uintptr) (bool, error) {
	status := int32(api.streamQuery.InvokeAfter(api.setCurrent, d.context, stream))
	if status == errorNotReady {
		return false, nil
	}
	return true, check("cuStreamQuery", status)
}

func (s *stream) Close() (err error) {
	for _, event := range s.events {
		if event != 0 {
			err = errors.Join(err, s.device.call("cuEventDestroy", api.eventDestroy, event))
		}
	}
	if s.owned {
		err = errors.Join(err, s.device.call("cuStreamDestroy", api.streamDestroy, s.handle))
	}
	return err
}
