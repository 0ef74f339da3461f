package mpitest

import (
	"testing"

	"github.com/mpipe-go/mpipe/device"
)

// NeedBackend skips a test if the machine lacks backend B. CI must have OpenCL.
func NeedBackend[B device.Backend](t *testing.T) {
	t.Helper()
	_, err := device.Devices[B]()
	if err == nil {
		return
	}
	if _, opencl := any(*new(B)).(device.OpenCL); opencl {
		Missing(t, "OpenCL", err)
	}
	t.Skip(err)
}
