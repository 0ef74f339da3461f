// Package cuda drives NVIDIA GPUs through the driver API, loaded at run time.
// It uses each device's primary context, which the CUDA runtime and
// CUDA-aware MPI libraries use too.
package cuda

import (
	"fmt"
	"unsafe"

	"github.com/mpipe-go/mpipe/internal/dl"
	"github.com/mpipe-go/mpipe/internal/gpu/driver"
)

// api is set once, by Devices.
var api struct {
	init, errorString                                 dl.Func
	deviceCount, device, name, attribute, totalMem    dl.Func
	retainPrimary, setCurrent                         dl.Func
	alloc, free, hostAlloc, freeHost                  dl.Func
	memset, copyToDevice, copyToHost, copy            dl.Func
	streamCreate, streamSync, streamDestroy           dl.Func
	eventCreate, eventRecord, eventSync, eventDestroy dl.Func
	moduleLoad, moduleFunction, launch                dl.Func
	ipcGet, ipcOpen, uuid, streamQuery                dl.Func
	// launchEx is zero before release 11.8.
	launchEx dl.Func
}

// Values from cuda.h.
const (
	errorOutOfMemory = 2
	errorNotReady    = 600

	attributeMaxThreads      = 1
	attributeMultiprocessors = 16
	attributeMajor           = 75
	attributeMinor           = 76

	attributeProgrammaticSerialization = 6

	streamNonBlocking  = 1
	eventDisableTiming = 2
	hostAllocPortable  = 1

	jitErrorLog     = 5
	jitErrorLogSize = 6
)

func load() error {
	lib, err := dl.Open("libcuda.so.1")
	if err != nil {
		return fmt.Errorf("%w: install NVIDIA's driver", err)
	}
	err = lib.Bind(map[string]*dl.Func{
		"cuInit": &api.init, "cuGetErrorString": &api.errorString,
		"cuDeviceGetCount": &api.deviceCount, "cuDeviceGet": &api.device, "cuDeviceGetName": &api.name,
		"cuDeviceGetAttribute": &api.attribute, "cuDeviceTotalMem_v2": &api.totalMem,
		"cuDevicePrimaryCtxRetain": &api.retainPrimary, "cuCtxSetCurrent": &api.setCurrent,
		"cuMemAlloc_v2": &api.alloc, "cuMemFree_v2": &api.free,
		"cuMemHostAlloc": &api.hostAlloc, "cuMemFreeHost": &api.freeHost,
		"cuMemsetD8Async": &api.memset, "cuMemcpyHtoDAsync_v2": &api.copyToDevice,
		"cuMemcpyDtoHAsync_v2": &api.copyToHost, "cuMemcpyAsync": &api.copy,
		"cuStreamCreate": &api.streamCreate, "cuStreamSynchronize": &api.streamSync, "cuStreamDestroy_v2": &api.streamDestroy,
		"cuEventCreate": &api.eventCreate, "cuEventRecord": &api.eventRecord,
		"cuEventSynchronize": &api.eventSync, "cuEventDestroy_v2": &api.eventDestroy,
		"cuDeviceGetUuid": &api.uuid, "cuStreamQuery": &api.streamQuery,
		"cuIpcGetMemHandle": &api.ipcGet, "cuIpcOpenMemHandle_v2": &api.ipcOpen,
		"cuModuleLoadDataEx": &api.moduleLoad, "cuModuleGetFunction": &api.moduleFunction, "cuLaunchKernel": &api.launch,
	})
	if err != nil {
		return err
	}
	api.launchEx = dl.Func(lib.Symbol("cuLaunchKernelEx"))
	return check("cuInit", api.init.Call(0))
}

// A failure is a CUresult other than success.
type failure struct {
	call   string
	status int32
}

func check[S int32 | uintptr](call string, status S) error {
	if int32(status) == 0 {
		return nil
	}
	return &failure{call, int32(status)}
}

func (f *failure) Error() string {
	var text uintptr
	api.errorString.Call(uintptr(f.status), uintptr(unsafe.Pointer(&text)))
	return fmt.Sprintf("%s: %s (CUDA error %d)", f.call, dl.String(text), f.status)
}

func (f *failure) Is(target error) bool {
	return target == driver.ErrOutOfMemory && f.status == errorOutOfMemory
}
