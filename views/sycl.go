package views

import "github.com/mpipe-go/mpipe/device"

// SYCL makes a device accessor a buffer, inside the host task whose handle is
// given. A read accessor can only be sent. Once the task has returned, starting
// an operation on the buffer is an error.
func SYCL(handle device.Interop) device.AccessorAdaptor {
	return device.AccessorAdaptor{Handle: handle}
}

// SYCLHost makes a host accessor a buffer, until the accessor's Release. It
// needs no handle.
func SYCLHost() device.HostAccessorAdaptor { return device.HostAccessorAdaptor{} }
