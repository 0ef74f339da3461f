// Package driver is what package device needs from CUDA and from OpenCL.
// Memory, modules and functions are the backend's own handles.
package driver

import (
	"errors"
	"unsafe"
)

var (
	// ErrOutOfMemory is wrapped by every failure to allocate.
	ErrOutOfMemory = errors.New("out of memory")
	// ErrUnavailable is wrapped when a driver, a device or a compiler is missing.
	ErrUnavailable = errors.New("not available")
)

// Info converts to device.Info, which documents the fields.
type Info struct {
	Name            string
	GPU             bool
	Multiprocessors int
	MaxThreads      int
	Memory          int64
	Float64         bool
	Capability      int
}

// A Device is one accelerator. Any goroutine may call its methods, and all but
// Info need Start to have succeeded.
type Device interface {
	Info() Info
	// Start makes the device's context. Package device calls it once;
	// CUDA's may have run already, for a launcher.
	Start() error
	// Bind makes the context current on the calling thread.
	Bind() error
	// NewStream makes a stream, or wraps a caller's if native is not zero.
	NewStream(native uintptr) (Stream, error)
	Alloc(bytes int) (Block, error)
	// AllocPinned returns host memory that the device can reach by itself.
	AllocPinned(bytes int) (Block, error)
	Free(Block) error
	// Compile builds a module from C source. CUDA prefers ptx, if not empty.
	Compile(source, ptx string) (Module, error)
}

// A GPU is a Device whose memory other processes and libraries can reach.
type GPU interface {
	UUID() [2]uint64
	// Idle reports whether the work on the stream with a native handle is complete.
	Idle(stream uintptr) (bool, error)
	// Export returns the handle of a block from Alloc, and Import its address in another process.
	Export(Block) ([8]uint64, error)
	Import(handle [8]uint64) (uintptr, error)
}

// A Block is device memory, or pinned memory if Host is not nil.
type Block struct {
	Handle uintptr
	Host   unsafe.Pointer
	Size   int
}

// A Module is compiled code. It lasts as long as the process.
type Module interface {
	// Function returns a kernel for use on one stream.
	Function(name string) (Function, error)
}

// A Function is a kernel. Only one goroutine at a time may call it.
type Function interface {
	// Launch queues the kernel on the stream with the native handle.
	Launch(stream uintptr, call *Call) error
	Close()
}

// Marks is the number of places in a stream that can be marked at once.
const Marks = 16

// MaxZero bounds Zero, since NVIDIA's OpenCL faults on filling several gigabytes.
const MaxZero = 1 << 30

// A Stream runs work in order. Its methods only queue work, but for Sync and
// Await. Offsets and sizes are in bytes, and host memory is pinned.
type Stream interface {
	Native() uintptr
	// Zero clears the start of a block, at most MaxZero bytes.
	Zero(dst uintptr, size int) error
	Write(dst uintptr, offset int, src unsafe.Pointer, size int) error
	Read(dst unsafe.Pointer, src uintptr, offset, size int) error
	Copy(dst uintptr, dstOffset int, src uintptr, srcOffset, size int) error
	// Mark notes the present end of the stream in a slot below Marks, and Await
	// waits for the work before that. Any number of goroutines may await a slot,
	// any number of times, but none while it is being marked.
	Mark(slot int) error
	Await(slot int) error
	Sync() error
	Close() error
}
