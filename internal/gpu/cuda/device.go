package cuda

import (
	"errors"
	"runtime"
	"sync"
	"unsafe"

	"github.com/mpipe-go/mpipe/internal/dl"
	"github.com/mpipe-go/mpipe/internal/gpu/driver"
	"github.com/mpipe-go/mpipe/internal/libmpi/launcher"
)

type device struct {
	handle  uintptr
	context uintptr
	info    driver.Info
	uuid    [2]uint64
}

func init() { launcher.BindGPU = bindRankGPU }

// bindRankGPU makes the GPU that the rank gets by default current on this
// thread. A program that goes on to use it hears of any failure then.
func bindRankGPU() {
	if devices, err := Devices(); err == nil {
		if d := devices[launcher.NodeRank()%len(devices)].(*device); d.Start() == nil {
			_ = d.Bind()
		}
	}
}

// Devices loads the driver and lists its GPUs.
var Devices = sync.OnceValues(devices)

func devices() ([]driver.Device, error) {
	if err := load(); err != nil {
		return nil, err
	}
	var count int32
	if err := check("cuDeviceGetCount", api.deviceCount.Call(uintptr(unsafe.Pointer(&count)))); err != nil {
		return nil, err
	}
	if count == 0 {
		return nil, errors.New("the driver sees no GPU: check CUDA_VISIBLE_DEVICES")
	}
	all := make([]driver.Device, count)
	for i := range all {
		d, err := describe(i)
		if err != nil {
			return nil, err
		}
		all[i] = d
	}
	return all, nil
}

func describe(ordinal int) (*device, error) {
	var handle int32
	err := check("cuDeviceGet", api.device.Call(uintptr(unsafe.Pointer(&handle)), uintptr(ordinal)))
	d := &device{handle: uintptr(handle)}
	attribute := func(which uintptr) int {
		var value int32
		err = errors.Join(err, check("cuDeviceGetAttribute", api.attribute.Call(uintptr(unsafe.Pointer(&value)), which, d.handle)))
		return int(value)
	}
	d.info = driver.Info{GPU: true, Float64: true, Multiprocessors: attribute(attributeMultiprocessors), MaxThreads: attribute(attributeMaxThreads)}
	d.info.Capability = 10*attribute(attributeMajor) + attribute(attributeMinor)
	name := make([]byte, 256)
	err = errors.Join(err,
		check("cuDeviceGetName", api.name.Call(uintptr(unsafe.Pointer(&name[0])), uintptr(len(name)), d.handle)),
		check("cuDeviceGetUuid", api.uuid.Call(uintptr(unsafe.Pointer(&d.uuid)), d.handle)),
		check("cuDeviceTotalMem", api.totalMem.Call(uintptr(unsafe.Pointer(&d.info.Memory)), d.handle)))
	d.info.Name = driver.GoString(name)
	return d, err
}

func (d *device) Info() driver.Info { return d.info }

// UUID implements [driver.GPU].
func (d *device) UUID() [2]uint64 { return d.uuid }

func (d *device) Start() error {
	if d.context != 0 {
		return nil
	}
	return check("cuDevicePrimaryCtxRetain", api.retainPrimary.Call(uintptr(unsafe.Pointer(&d.context)), d.handle))
}

func (d *device) Bind() error {
	return check("cuCtxSetCurrent", driver.Invoke(api.setCurrent, d.context))
}

// call makes a driver call in the device's context, which belongs to the thread.
// Pointers among args are as for [driver.Invoke].
func (d *device) call(name string, f dl.Func, args ...uintptr) error {
	return check(name, f.InvokeAfter(api.setCurrent, d.context, args...))
}

// create makes a call whose first parameter receives a new handle. Other
// pointers are moved to the heap and kept alive.
//
//go:uintptrescapes
func (d *device) create(name string, f dl.Func, args ...uintptr) (uintptr, error) {
	var pin runtime.Pinner
	defer pin.Unpin()
	handle := new(uintptr)
	pin.Pin(handle)
	err := d.call(name, f, append([]uintptr{uintptr(unsafe.Pointer(handle))}, args...)...)
	return *handle, err
}

func (d *device) Alloc(bytes int) (driver.Block, error) {
	address, err := d.create("cuMemAlloc", api.alloc, uintptr(bytes))
	return driver.Block{Handle: address, Size: bytes}, err
}

func (d *device) AllocPinned(bytes int) (driver.Block, error) {
	address, err := d.create("cuMemHostAlloc", api.hostAlloc, uintptr(bytes), hostAllocPortable)
	return driver.Block{Handle: address, Host: dl.Pointer(address), Size: bytes}, err
}

func (d *device) Free(b driver.Block) error {
	if b.Host != nil {
		return d.call("cuMemFreeHost", api.freeHost, b.Handle)
	}
	return d.call("cuMemFree", api.free, b.Handle)
}
