// Package opencl drives any OpenCL 1.2 device through the system's ICD loader,
// loaded at run time.
package opencl

import (
	"fmt"
	"runtime"
	"unsafe"

	"github.com/mpipe-go/mpipe/internal/dl"
	"github.com/mpipe-go/mpipe/internal/gpu/driver"
)

// api is set once, by Devices.
var api struct {
	platforms, devices, deviceInfo, createContext    dl.Func
	createQueue, releaseQueue, flush, finish         dl.Func
	createBuffer, releaseBuffer, mapBuffer, unmap    dl.Func
	fill, write, read, copy                          dl.Func
	marker, waitEvents, releaseEvent                 dl.Func
	createProgram, build, buildInfo, releaseProgram  dl.Func
	createKernel, kernelInfo, argInfo, releaseKernel dl.Func
	setArg, launch                                   dl.Func
}

// Values from cl.h.
const (
	errorAllocation  = -4
	errorResources   = -5
	errorHostMemory  = -6
	errorQueue       = -36
	errorNVIDIAFault = -9999
	errorKernelName  = -46
	errorArgSize     = -51
	errorGroupSize   = -54
	errorItemSize    = -55
	errorBufferSize  = -61
	deviceTypeGPU    = 1 << 2
	deviceTypeAll    = 0xFFFFFFFF
	infoMajorNV      = 0x4000
	infoMinorNV      = 0x4001
	infoType         = 0x1000
	infoComputeUnits = 0x1002
	infoMaxGroupSize = 0x1004
	infoAddressBits  = 0x100D
	infoMemory       = 0x101F
	infoName         = 0x102B
	infoDoubleConfig = 0x1032
	infoSingleConfig = 0x101B

	correctlyRoundedDivideSqrt = 1 << 7
	contextPlatform            = 0x1084
	memReadWrite               = 1 << 0
	memAllocHost               = 1 << 4
	mapReadWrite               = 1<<0 | 1<<1
	buildLog                   = 0x1183
	kernelArgCount             = 0x1191
	argAddressSpace            = 0x1196
	argTypeName                = 0x1198
	addressPrivate             = 0x119E
)

func load() error {
	lib, err := dl.Open("libOpenCL.so.1")
	if err != nil {
		return fmt.Errorf("%w: %s", err, advice)
	}
	return lib.Bind(map[string]*dl.Func{
		"clGetPlatformIDs": &api.platforms, "clGetDeviceIDs": &api.devices, "clGetDeviceInfo": &api.deviceInfo,
		"clCreateContext": &api.createContext, "clCreateCommandQueue": &api.createQueue,
		"clReleaseCommandQueue": &api.releaseQueue, "clFlush": &api.flush, "clFinish": &api.finish,
		"clCreateBuffer": &api.createBuffer, "clReleaseMemObject": &api.releaseBuffer,
		"clEnqueueMapBuffer": &api.mapBuffer, "clEnqueueUnmapMemObject": &api.unmap,
		"clEnqueueFillBuffer": &api.fill, "clEnqueueWriteBuffer": &api.write,
		"clEnqueueReadBuffer": &api.read, "clEnqueueCopyBuffer": &api.copy,
		"clEnqueueMarkerWithWaitList": &api.marker, "clWaitForEvents": &api.waitEvents, "clReleaseEvent": &api.releaseEvent,
		"clCreateProgramWithSource": &api.createProgram, "clBuildProgram": &api.build,
		"clGetProgramBuildInfo": &api.buildInfo, "clReleaseProgram": &api.releaseProgram,
		"clCreateKernel": &api.createKernel, "clGetKernelInfo": &api.kernelInfo, "clGetKernelArgInfo": &api.argInfo,
		"clReleaseKernel": &api.releaseKernel, "clSetKernelArg": &api.setArg, "clEnqueueNDRangeKernel": &api.launch,
	})
}

const advice = "install your GPU's OpenCL driver, or pocl-opencl-icd for the CPU"

// A failure is a status other than success.
type failure struct {
	call   string
	status int32
}

var meanings = map[int32]string{
	errorAllocation: "out of memory", errorResources: "out of resources", errorHostMemory: "out of host memory",
	errorKernelName: "the program has no such kernel", errorArgSize: "the argument has another size than the parameter",
	errorGroupSize: "too many threads for this kernel", errorItemSize: "too many threads along one dimension",
	errorQueue: "the queue is invalid, as after a kernel's fault", errorNVIDIAFault: "a kernel went outside its memory",
	errorBufferSize: "out of memory for one allocation of this size",
}

func check[S int32 | uintptr](call string, status S) error {
	if int32(status) == 0 {
		return nil
	}
	return &failure{call, int32(status)}
}

func (f *failure) Error() string {
	if meaning, ok := meanings[f.status]; ok {
		return fmt.Sprintf("%s: %s (OpenCL error %d)", f.call, meaning, f.status)
	}
	return fmt.Sprintf("%s: OpenCL error %d", f.call, f.status)
}

func (f *failure) Is(target error) bool {
	return target == driver.ErrOutOfMemory && (f.status == errorAllocation || f.status == errorHostMemory || f.status == errorBufferSize)
}

// call makes a call whose pointers are as for [driver.Invoke].
func call(name string, f dl.Func, args ...uintptr) error {
	return check(name, driver.Invoke(f, args...))
}

// create makes a call that returns a handle, and its status through a last
// parameter. Pointers among args are moved to the heap and kept alive.
//
//go:uintptrescapes
func create(name string, f dl.Func, args ...uintptr) (uintptr, error) {
	var pin runtime.Pinner
	defer pin.Unpin()
	status := new(int32)
	pin.Pin(status)
	handle := f.Call(append(args, uintptr(unsafe.Pointer(status)))...)
	return handle, check(name, *status)
}
