package device_test

import (
	"fmt"
	"log"

	"github.com/mpipe-go/mpipe/device"
)

func Example() {
	q, err := device.Open[device.Host]() // or device.CUDA, or device.OpenCL
	if err != nil {
		log.Fatal(err)
	}
	grid, err := device.NewView[float64](q, 3, 4)
	if err != nil {
		log.Fatal(err)
	}
	column := grid.Index(1, 2)
	if err := device.Copy(column, device.ViewOf([]float64{1, 2, 3})); err != nil {
		log.Fatal(err)
	}
	fmt.Println(grid.Step(0, 2).ToSlice())
	fmt.Println(q.Close())
	// Output:
	// [0 0 1 0 0 0 3 0] <nil>
	// <nil>
}

var scaleKernel = device.Program{Source: `
KERNEL scale(i64 n, double a, VIEW(double, x), i64 stride) {
	FOR_EACH(i, n) DATA(x)[i * stride] *= a;
}`}.Kernel("scale")

// scale multiplies a view of rank 1 by a, on any backend.
func scale[B device.Backend](a float64, v device.View[float64, B]) error {
	x, stride := v.Data(), v.Stride(0)
	onHost := func(lo, hi int) {
		for i := lo; i < hi; i++ {
			x[i*stride] *= a
		}
	}
	return v.Queue().For(v.Len(), onHost, scaleKernel, device.Value(a), v.Arg(), device.Value(stride))
}

func ExampleQueue_For() {
	data := []float64{1, 2, 3, 4}
	if err := scale(10, device.ViewOf(data).Step(0, 2)); err != nil {
		log.Fatal(err)
	}
	fmt.Println(data)
	// Output: [10 2 30 4]
}

func ExampleQueue_Submit() {
	q, err := device.Open[device.Host]()
	if err != nil {
		log.Fatal(err)
	}
	data := []float64{1, 2}
	buf, err := device.BufferOf(q, data)
	if err != nil {
		log.Fatal(err)
	}
	for _, a := range []float64{2, 5} {
		q.Submit(func(h *device.Handler[device.Host]) {
			acc := buf.ReadWrite(h)
			h.HostTask(func(ih device.Interop) error {
				v, err := acc.View(ih)
				if err != nil {
					return err
				}
				return scale(a, v)
			})
		})
	}
	err = buf.Close()
	fmt.Println(data, err)
	// Output: [10 20] <nil>
}

func ExampleDevices() {
	infos, err := device.Devices[device.CUDA]()
	if err != nil {
		log.Print(err)
	}
	for _, info := range infos {
		log.Printf("%s has %d GiB", info.Name, info.Memory>>30)
	}
}
