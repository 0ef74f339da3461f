package batch_test

import (
	"cmp"
	"fmt"
	"log"

	"github.com/mpipe-go/mpipe/batch"
	"github.com/mpipe-go/mpipe/device"
)

// A group of threads takes each pair of rows, inside a kernel of your own. The
// example needs an OpenCL device, and prints [768 768 768].
func ExampleDeviceSource() {
	products := device.Program{Source: batch.DeviceSource[float32]() + `
		KERNEL products(i64 length, VIEW(Scalar, x), VIEW(Scalar, y), VIEW(Scalar, out)) {
			TEAM(team);
			Matrix X = RowMajor(DATA(x), GROUPS, length), Y = RowMajor(DATA(y), GROUPS, length);
			i64 i = GROUP_ID;
			TeamDot(team, NoTranspose, Rows(X, i, i + 1), Rows(Y, i, i + 1), DATA(out) + i);
		}`}.Kernel("products")

	q, err := device.Open[device.OpenCL]()
	if err != nil {
		log.Fatal(err)
	}
	x, xErr := device.NewView[float32](q, 3, 128)
	y, yErr := device.NewView[float32](q, 3, 128)
	out, outErr := device.NewView[float32](q, 3)
	if err := cmp.Or(xErr, yErr, outErr, x.Fill(2), y.Fill(3)); err != nil {
		log.Fatal(err)
	}
	if err := q.Launch(products, device.Grid{Groups: 3, Threads: 64}, device.Value(128), x.Arg(), y.Arg(), out.Arg()); err != nil {
		log.Fatal(err)
	}
	dots, err := out.ToSlice()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(dots)
}
