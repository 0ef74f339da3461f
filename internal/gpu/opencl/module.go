package opencl

import (
	"errors"
	"fmt"
	"unsafe"

	"github.com/mpipe-go/mpipe/internal/dl/signals"
	"github.com/mpipe-go/mpipe/internal/gpu/driver"
)

type module uintptr

func (d *device) Compile(source, _ string) (driver.Module, error) {
	defer signals.Guard()()
	text := driver.CString(source)
	program, err := create("clCreateProgramWithSource", api.createProgram, d.context, 1, uintptr(unsafe.Pointer(&text)), 0)
	if err != nil {
		return nil, err
	}
	options := "-cl-std=CL1.2 -cl-kernel-arg-info -w"
	if d.number(infoSingleConfig)&correctlyRoundedDivideSqrt != 0 {
		// Go and CUDA round these correctly, and OpenCL does only on request.
		options += " -cl-fp32-correctly-rounded-divide-sqrt"
	}
	err = check("clBuildProgram", api.build.Call(program, 1, uintptr(unsafe.Pointer(&d.handle)),
		uintptr(unsafe.Pointer(driver.CString(options))), 0, 0))
	if err == nil {
		return module(program), nil
	}
	var size int
	api.buildInfo.Call(program, d.handle, buildLog, 0, 0, uintptr(unsafe.Pointer(&size)))
	log := make([]byte, size+1)
	api.buildInfo.Call(program, d.handle, buildLog, uintptr(size), uintptr(unsafe.Pointer(&log[0])), 0)
	api.releaseProgram.Call(program)
	return nil, fmt.Errorf("the program does not compile: %w\n%s", err, driver.GoString(log))
}

type function struct {
	handle        uintptr
	params        []param
	global, local [3]int
}

// A param remembers the small value that the kernel was last given, which it
// keeps from one launch to the next.
type param struct {
	isMemory bool
	// size is zero if only the driver knows it.
	size     int
	lastSize int
	last     uint64
}

// preludeSizes has the prelude's types. pocl checks the sizes of built-in types only.
var preludeSizes = map[string]int{"i32": 4, "u32": 4, "i64": 8, "u64": 8}

func (m module) Function(name string) (driver.Function, error) {
	handle, err := create("clCreateKernel", api.createKernel, uintptr(m), uintptr(unsafe.Pointer(driver.CString(name))))
	if err != nil {
		return nil, err
	}
	var count, space uint32
	err = check("clGetKernelInfo", api.kernelInfo.Call(handle, kernelArgCount, unsafe.Sizeof(count), uintptr(unsafe.Pointer(&count)), 0))
	f := &function{handle: handle, params: make([]param, count)}
	for k := range f.params {
		err = errors.Join(err, check("clGetKernelArgInfo",
			api.argInfo.Call(handle, uintptr(k), argAddressSpace, unsafe.Sizeof(space), uintptr(unsafe.Pointer(&space)), 0)))
		typeName := make([]byte, 256)
		api.argInfo.Call(handle, uintptr(k), argTypeName, uintptr(len(typeName)), uintptr(unsafe.Pointer(&typeName[0])), 0)
		f.params[k] = param{isMemory: space != addressPrivate, size: preludeSizes[driver.GoString(typeName)]}
	}
	if err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

func (f *function) Launch(stream uintptr, c *driver.Call) error {
	if err := c.Check(len(f.params)); err != nil {
		return err
	}
	for k := range f.params {
		p, size, word := &f.params[k], c.Sizes[k], c.Word(k)
		switch {
		case c.IsMemory[k] != p.isMemory:
			// The driver would follow a number as a pointer.
			return fmt.Errorf("parameter %d: a view goes where the kernel has VIEW, and only there", k)
		case p.size != 0 && size != p.size:
			return driver.WrongSize(k, p.size, size)
		case !p.isMemory && size <= 8 && size == p.lastSize && word == p.last:
			continue
		}
		if err := call("clSetKernelArg", api.setArg, f.handle, uintptr(k), uintptr(size), c.Pointers[k]); err != nil {
			return fmt.Errorf("parameter %d, given %d bytes: %w", k, size, err)
		}
		p.lastSize, p.last = size, word
	}
	f.global, f.local = [3]int{c.Groups[0] * c.Threads[0], c.Groups[1] * c.Threads[1], c.Groups[2] * c.Threads[2]}, c.Threads
	return call("clEnqueueNDRangeKernel", api.launch, stream, f.handle, uintptr(len(f.global)), 0,
		uintptr(unsafe.Pointer(&f.global)), uintptr(unsafe.Pointer(&f.local)), 0, 0, 0)
}

func (f *function) Close() { api.releaseKernel.Call(f.handle) }
