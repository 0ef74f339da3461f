package main

import (
	_ "embed"

	"github.com/mpipe-go/mpipe/device"
)

//go:generate go run -C ../../tools/ptx . -dir $PWD -o gemv.ptx ../../device/prelude.h gemv.cu

var (
	//go:embed gemv.cu
	gemvSource string
	//go:embed gemv.ptx
	gemvPTX string

	gemvKernel = device.Program{Source: gemvSource, PTX: gemvPTX}.Kernel("gemv")
)

// gemv sets y to alpha·a·x + beta·y, for contiguous x and y. The host runs the
// function, and a device the kernel in gemv.cu.
func gemv[B device.Backend](alpha float64, a, x device.View[float64, B], beta float64, y device.View[float64, B]) error {
	cols, down, across := a.Extent(1), a.Stride(0), a.Stride(1)
	return y.Queue().For(y.Len(), func(lo, hi int) {
		a, x, y := a.Data(), x.Data(), y.Data()
		for i := lo; i < hi; i++ {
			sum := 0.0
			for j := range cols {
				sum += a[i*down+j*across] * x[j]
			}
			y[i] = alpha*sum + beta*y[i]
		}
	}, gemvKernel, device.Value(cols), device.Value(down), device.Value(across),
		device.Value(alpha), a.Arg(), x.Arg(), device.Value(beta), y.Arg())
}
