package opencl

import (
	"errors"
	"slices"
	"unsafe"

	"github.com/mpipe-go/mpipe/internal/dl"
	"github.com/mpipe-go/mpipe/internal/dl/signals"
	"github.com/mpipe-go/mpipe/internal/gpu/driver"
)

type device struct {
	platform, handle uintptr
	context          uintptr
	// mapper is the queue that maps pinned memory.
	mapper uintptr
	info   driver.Info
}

// Devices loads the drivers and lists the devices of all their platforms, GPUs
// first. It may be called only once.
func Devices() ([]driver.Device, error) {
	// pocl and the LLVM inside it install handlers that Go cannot run on.
	defer signals.Guard()()
	if err := load(); err != nil {
		return nil, err
	}
	var gpus, others []driver.Device
	var platforms, handles [64]uintptr
	var count uint32
	api.platforms.Call(uintptr(len(platforms)), uintptr(unsafe.Pointer(&platforms)), uintptr(unsafe.Pointer(&count)))
	for _, platform := range platforms[:min(int(count), len(platforms))] {
		// A platform with no devices fails the call and leaves the count.
		count = 0
		api.devices.Call(platform, deviceTypeAll, uintptr(len(handles)), uintptr(unsafe.Pointer(&handles)), uintptr(unsafe.Pointer(&count)))
		for _, handle := range handles[:min(int(count), len(handles))] {
			switch d := describe(platform, handle); {
			case d.number(infoAddressBits) != 64:
			case d.info.GPU:
				gpus = append(gpus, d)
			default:
				others = append(others, d)
			}
		}
	}
	if len(gpus)+len(others) == 0 {
		return nil, errors.New("no platform has a 64-bit device: " + advice)
	}
	return slices.Concat(gpus, others), nil
}

func describe(platform, handle uintptr) *device {
	d := &device{platform: platform, handle: handle}
	name := make([]byte, 1024)
	api.deviceInfo.Call(handle, infoName, uintptr(len(name)), uintptr(unsafe.Pointer(&name[0])), 0)
	d.info = driver.Info{
		Name: driver.GoString(name), GPU: d.number(infoType)&deviceTypeGPU != 0,
		Multiprocessors: int(d.number(infoComputeUnits)), MaxThreads: int(d.number(infoMaxGroupSize)),
		Memory: d.number(infoMemory), Float64: d.number(infoDoubleConfig) != 0,
		Capability: int(10*d.number(infoMajorNV) + d.number(infoMinorNV)),
	}
	return d
}

// number returns a property of four or eight bytes, or zero if there is none.
func (d *device) number(which uintptr) int64 {
	var value int64
	var size uintptr
	api.deviceInfo.Call(d.handle, which, unsafe.Sizeof(value), uintptr(unsafe.Pointer(&value)), uintptr(unsafe.Pointer(&size)))
	if size == 4 {
		return int64(*(*uint32)(unsafe.Pointer(&value)))
	}
	return value
}

func (d *device) Info() driver.Info { return d.info }

func (d *device) Start() (err error) {
	defer signals.Guard()()
	properties := [...]uintptr{contextPlatform, d.platform, 0}
	d.context, err = create("clCreateContext", api.createContext, uintptr(unsafe.Pointer(&properties)), 1, uintptr(unsafe.Pointer(&d.handle)), 0, 0)
	if err == nil {
		d.mapper, err = d.newQueue()
	}
	return err
}

func (d *device) newQueue() (uintptr, error) {
	return create("clCreateCommandQueue", api.createQueue, d.context, d.handle, 0)
}

// Bind has nothing to do: an OpenCL context belongs to no thread.
func (*device) Bind() error { return nil }

func (d *device) Alloc(bytes int) (driver.Block, error) { return d.alloc(bytes, memReadWrite) }

func (d *device) alloc(bytes int, flags uintptr) (driver.Block, error) {
	handle, err := create("clCreateBuffer", api.createBuffer, d.context, flags, uintptr(bytes), 0)
	return driver.Block{Handle: handle, Size: bytes}, err
}

// AllocPinned maps a buffer that the driver keeps on the host, which is how
// OpenCL offers pinned memory.
func (d *device) AllocPinned(bytes int) (driver.Block, error) {
	b, err := d.alloc(bytes, memReadWrite|memAllocHost)
	if err != nil {
		return b, err
	}
	address, err := create("clEnqueueMapBuffer", api.mapBuffer, d.mapper, b.Handle, 1, mapReadWrite, 0, uintptr(bytes), 0, 0, 0)
	if err != nil {
		return b, errors.Join(err, d.Free(b))
	}
	b.Host = dl.Pointer(address)
	return b, nil
}

func (d *device) Free(b driver.Block) (err error) {
	if b.Host != nil {
		err = errors.Join(
			call("clEnqueueUnmapMemObject", api.unmap, d.mapper, b.Handle, uintptr(b.Host), 0, 0, 0),
			call("clFinish", api.finish, d.mapper))
	}
	return errors.Join(err, call("clReleaseMemObject", api.releaseBuffer, b.Handle))
}
