package main

import (
	_ "embed"

	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/halo"
)

//go:generate go run -C ../../tools/ptx . -dir $PWD -o diffuse.ptx ../../device/prelude.h diffuse.cu

var (
	//go:embed diffuse.cu
	diffuseSource string
	//go:embed diffuse.ptx
	diffusePTX string

	diffuseKernel = device.Program{Source: diffuseSource, PTX: diffusePTX}.Kernel("diffuse")
)

// diffuse sets a box of next to a weighted mean of each cell of now and its six
// neighbours. The weights are powers of two, so every backend rounds alike. The
// host runs the function, and a device the kernel in diffuse.cu.
func diffuse[B device.Backend](next, now device.View[float64, B], box halo.Box) error {
	plane, row := now.Stride(0), now.Stride(1)
	corner, rows, cols := box.Lo[0]*plane+box.Lo[1]*row+box.Lo[2], box.Hi[1]-box.Lo[1], box.Hi[2]-box.Lo[2]
	return now.Queue().For(box.Len(), func(lo, hi int) {
		u, out := now.Data(), next.Data()
		for e := lo; e < hi; e++ {
			c := corner + e/cols/rows*plane + e/cols%rows*row + e%cols
			out[c] = u[c]/4 + (u[c-plane]+u[c+plane]+u[c-row]+u[c+row]+u[c-1]+u[c+1])/8
		}
	}, diffuseKernel, device.Value(corner), device.Value(rows), device.Value(cols), device.Value(plane), device.Value(row), now.Arg(), next.Arg())
}
