package mpi

import (
	"runtime"
	"unsafe"

	"github.com/mpipe-go/mpipe/internal/libmpi/regcache"
	"github.com/mpipe-go/mpipe/internal/mem"
)

// MPI may register any memory that it sends or receives with a network card. So
// every such address comes from address, or lies in an object made by newBuffers.

// at returns the address of a field of an object on the heap.
func at[T any](p *T) uintptr { return uintptr(unsafe.Pointer(p)) }

// newBuffers returns a new T whose fields MPI may send and receive.
func newBuffers[T any]() *T {
	p := new(T)
	regcache.Refresh(unsafe.Pointer(p), int(unsafe.Sizeof(*p)))
	return p
}

// address readies a region for MPI, and returns where it starts. That is zero
// for an empty region, whose pointer might equal the other side's. Open MPI would
// take that to mean in place.
func address(r *mem.Region) uintptr {
	switch {
	case r.Len == 0:
		return 0
	case r.Device != nil:
		return r.Device.Address() + uintptr(r.Offset)
	}
	regcache.Refresh(r.Ptr, r.Reach())
	return uintptr(r.Ptr)
}

// borrow begins MPI's use of one of the program's buffers, and giveBack ends it.
func (e *engine) borrow(r *mem.Region) {
	if r.Device != nil {
		e.gpuMu.Lock()
		e.gpu = r.Device
		e.gpuMu.Unlock()
		e.gpuUsers.Add(1)
	}
}

func (e *engine) giveBack(r *mem.Region) {
	if r.Device != nil {
		e.gpuUsers.Add(-1)
	} else if r.Len > 0 {
		regcache.Release(r.Ptr, r.Reach())
	}
}

// pin is for memory that MPI keeps past a call.
func pin(pinner *runtime.Pinner, r *mem.Region) {
	if r.Ptr != nil {
		pinner.Pin(r.Ptr)
	}
}
