//go:build gorgonia

package gorgonia_test

import (
	"errors"
	"fmt"
	"log"
	"unsafe"

	"gorgonia.org/cu"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/device/gorgonia"
	"github.com/mpipe-go/mpipe/views"
)

// Thread i squares x[i].
const squarePTX = `
.version 6.0
.target sm_50
.address_size 64
.visible .entry square(.param .u64 x) {
	.reg .u32 %i;
	.reg .u64 %base, %at;
	.reg .f64 %value;
	ld.param.u64 %base, [x];
	mov.u32 %i, %tid.x;
	mad.wide.u32 %at, %i, 8, %base;
	ld.f64 %value, [%at];
	mul.f64 %value, %value, %value;
	st.f64 [%at], %value;
	ret;
}`

// square launches the kernel through cu, on our memory and our stream.
func square(v device.View[float64, device.CUDA]) error {
	q := v.Queue()
	ptr, err := gorgonia.Ptr(v)
	if err != nil {
		return err
	}
	return q.Do(func() error {
		module, err := cu.LoadData(squarePTX)
		if err != nil {
			return err
		}
		kernel, err := module.Function("square")
		if err != nil {
			return err
		}
		return kernel.Launch(1, 1, 1, v.Len(), 1, 1, 0, gorgonia.Stream(q), []unsafe.Pointer{unsafe.Pointer(&ptr)})
	})
}

// The send waits for cu's kernel, because that is on the vector's queue.
func squareAndSend(world *comm.Comm, q *device.Queue[device.CUDA]) error {
	if world.Rank() == 1 {
		got, _, err := comm.RecvSlice[float64](world, nil, 0, 0)
		fmt.Println(got)
		return err
	}
	vec, err := device.VectorOf(q, []float64{1, 2, 3})
	if err != nil {
		return err
	}
	if err := square(vec.View()); err != nil {
		return err
	}
	return comm.Send(world, vec.Then(views.Thrust()), 1, 0)
}

func Example() {
	err := comm.Run(func(world *comm.Comm) error {
		q, err := device.Open[device.CUDA](device.ForRank(world))
		if err != nil {
			return err
		}
		return errors.Join(squareAndSend(world, q), q.Close())
	}, comm.Ranks(2))
	if err != nil {
		log.Fatal(err)
	}
	// Output: [1 4 9]
}
