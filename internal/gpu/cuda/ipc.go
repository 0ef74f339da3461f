package cuda

import (
	"runtime"
	"unsafe"

	"github.com/mpipe-go/mpipe/internal/gpu/driver"
)

// Export implements [driver.GPU].
func (d *device) Export(b driver.Block) ([8]uint64, error) {
	var pin runtime.Pinner
	defer pin.Unpin()
	handle := new([8]uint64)
	pin.Pin(handle)
	err := d.call("cuIpcGetMemHandle", api.ipcGet, uintptr(unsafe.Pointer(handle)), b.Handle)
	return *handle, err
}

// Import implements [driver.GPU]. The driver takes the handle by value. On arm64 that means a
// pointer to a copy. On amd64 it goes on the stack, as do any arguments after the sixth.
func (d *device) Import(h [8]uint64) (address uintptr, err error) {
	const lazyEnablePeerAccess = 1
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := d.Bind(); err != nil {
		return 0, err
	}
	var status uintptr
	if runtime.GOARCH == "amd64" {
		status = api.ipcOpen.Call(uintptr(unsafe.Pointer(&address)), lazyEnablePeerAccess, 0, 0, 0, 0,
			uintptr(h[0]), uintptr(h[1]), uintptr(h[2]), uintptr(h[3]), uintptr(h[4]), uintptr(h[5]), uintptr(h[6]), uintptr(h[7]))
	} else {
		status = api.ipcOpen.Call(uintptr(unsafe.Pointer(&address)), uintptr(unsafe.Pointer(&h)), lazyEnablePeerAccess)
	}
	return address, check("cuIpcOpenMemHandle", status)
}
