// Package bridge lets mpipe's packages reach what package pipe keeps private, so
// that the public API needs no names for it. Package bridge/view does the same
// for device.View.
//
// The conversions are casts, because they lie on the path of every message. Each
// public type is a struct whose only field is the internal value, so the garbage
// collector sees the same pointers on both sides. The tests check the layouts.
package bridge

import (
	"unsafe"

	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/mem/elem"
	"github.com/mpipe-go/mpipe/internal/reduce"
	"github.com/mpipe-go/mpipe/pipe"
)

// Region returns the memory that r describes.
func Region(r pipe.Region) mem.Region { return *(*mem.Region)(unsafe.Pointer(&r)) }

// Span returns r as a span. The elements of r must be of type T.
func Span[T any](r mem.Region) pipe.Span[T] { return *(*pipe.Span[T])(unsafe.Pointer(&r)) }

// Elem returns the element type that t stands for.
func Elem(t pipe.Type) *elem.Type { return *(**elem.Type)(unsafe.Pointer(&t)) }

// Reduction returns op as a reduction on T.
func Reduction[T any](op *reduce.Op) pipe.Reduction[T] {
	return *(*pipe.Reduction[T])(unsafe.Pointer(&op))
}

// Op returns what r stands for.
func Op[T any](r pipe.Reduction[T]) *reduce.Op { return *(**reduce.Op)(unsafe.Pointer(&r)) }

// Allocation returns the handle of the allocation that a device.View points to,
// and whether it may still be used. Package device sets it, and package
// bridge/view calls it.
var Allocation func(memory unsafe.Pointer) (handle uintptr, usable bool)

// Package device sets these too, for generated kernels. Each unsafe.Pointer points to
// the type of package device that its name says, which this package cannot import.
var (
	// Prelude is the C text that comes before every device.Program.
	Prelude string
	// GeneratedKernel sets a kernel to one whose arguments need no checking.
	GeneratedKernel func(kernel unsafe.Pointer, source, ptx, name string)
	// WordsArg sets an argument to pass what the words hold at each launch, as one struct.
	WordsArg func(arg unsafe.Pointer, words []uint64)
	// MemoryArg makes an argument that is zero, or passes a view, pass the memory that
	// another view points to, from an element on.
	MemoryArg func(arg, memory unsafe.Pointer, offset int)
	// FaultRecordArg sets an argument to pass the address of the queue's fault.Record.
	// It must be a kernel's first.
	FaultRecordArg func(arg unsafe.Pointer)
	// DeviceOf returns what a view on a device points to, as its region's device. MemoryOf is
	// the reverse, and returns nil unless the memory belongs to the *device.Queue.
	DeviceOf func(memory unsafe.Pointer) mem.Device
	MemoryOf func(d mem.Device, queue any) unsafe.Pointer
	// Locate returns what a view of some device memory would point to, whichever queue that belongs to. It also
	// returns the device's backend, and its ordinal there. The pointer is nil for other memory.
	Locate func(d mem.Device) (memory unsafe.Pointer, backend string, ordinal int)
	// WorkspaceMemory returns what a view of a workspace would point to.
	WorkspaceMemory func(workspace unsafe.Pointer) unsafe.Pointer
)
