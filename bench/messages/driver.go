//go:build linux

package main

import (
	"fmt"
	"unsafe"

	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/internal/dl"
)

// driverCopies returns CUDA's own blocking copies between v and host, which the
// functions keep alive.
func driverCopies(v device.View[float64, device.CUDA], host []float64) (out, in func() error, err error) {
	var toHost, toDevice dl.Func
	lib, err := dl.Open("libcuda.so.1")
	if err == nil {
		err = lib.Bind(map[string]*dl.Func{"cuMemcpyDtoH_v2": &toHost, "cuMemcpyHtoD_v2": &toDevice})
	}
	address, _ := v.Native()
	copier := func(copy func(host, bytes uintptr) uintptr) func() error {
		return func() error {
			return v.Queue().Do(func() error {
				if status := int32(copy(uintptr(unsafe.Pointer(&host[0])), uintptr(8*len(host)))); status != 0 {
					return fmt.Errorf("cuMemcpy: status %d", status)
				}
				return nil
			})
		}
	}
	return copier(func(host, bytes uintptr) uintptr { return toHost.Invoke(host, address, bytes) }),
		copier(func(host, bytes uintptr) uintptr { return toDevice.Invoke(address, host, bytes) }), err
}
