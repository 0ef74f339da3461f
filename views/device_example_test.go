package views_test

import (
	"errors"
	"fmt"
	"log"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/pipe"
	"github.com/mpipe-go/mpipe/views"
)

// backend could as well be device.CUDA or device.OpenCL.
type backend = device.Host

// onTwoDevices runs two ranks, each with a queue.
func onTwoDevices(rank func(world *comm.Comm, q *device.Queue[backend]) error) {
	err := comm.Run(func(world *comm.Comm) error {
		q, err := device.Open[backend](device.ForRank(world))
		if err != nil {
			return err
		}
		return errors.Join(rank(world, q), q.Close())
	}, comm.Ranks(2))
	if err != nil {
		log.Fatal(err)
	}
}

func ExampleKokkos() {
	onTwoDevices(func(world *comm.Comm, q *device.Queue[backend]) error {
		grid, err := device.Clone(q, device.ViewOf([]int32{1, 2, 3, 4, 5, 6}, 2, 3))
		if err != nil {
			return err
		}
		if world.Rank() == 0 {
			return comm.Send(world, grid.Index(1, 2).Then(views.Kokkos()), 1, 0)
		}
		_, err = comm.Recv(world, grid.Index(1, 0).Then(views.Kokkos()), 0, 0)
		fmt.Println(grid.ToSlice())
		return err
	})
	// Output: [3 2 3 6 5 6] <nil>
}

func ExampleAutoKokkosLabeled() {
	onTwoDevices(func(world *comm.Comm, q *device.Queue[backend]) error {
		if world.Rank() == 0 {
			return comm.Send(world, pipe.Of([]float64{1, 2, 3}), 1, 0)
		}
		in := views.AutoKokkosLabeled[float64](q, "inbox")
		_, err := comm.Recv(world, in, comm.AnySource, 0)
		fmt.Println(in.Underlying())
		return err
	})
	// Output: "inbox" [3]float64 on host
}

func ExampleThrust() {
	onTwoDevices(func(world *comm.Comm, q *device.Queue[backend]) error {
		vec, err := device.VectorOf(q, []int32{1, 2, 3}[:1+2*world.Rank()])
		if err != nil {
			return err
		}
		err = comm.Bcast(world, pipe.Pipe(vec, views.Thrust(), views.Resize()), 1)
		if world.Rank() == 0 {
			fmt.Println(vec.ToSlice())
		}
		return err
	})
	// Output: [1 2 3] <nil>
}

func ExampleSYCL() {
	onTwoDevices(func(world *comm.Comm, q *device.Queue[backend]) error {
		buf, err := device.BufferOf(q, []int32{int32(7 - world.Rank()), 8})
		if err != nil {
			return err
		}
		if world.Rank() == 0 {
			q.Submit(func(h *device.Handler[backend]) {
				acc := buf.Read(h)
				h.HostTask(func(ih device.Interop) error {
					return comm.Send(world, acc.Then(views.SYCL(ih)), 1, 0)
				})
			})
			return q.Wait()
		}
		acc, err := buf.HostReadWrite()
		if err != nil {
			return err
		}
		defer acc.Release()
		if _, err := comm.Recv(world, acc.Then(views.SYCLHost()), 0, 0); err != nil {
			return err
		}
		v, err := acc.View()
		fmt.Println(v.Data())
		return err
	})
	// Output: [7 8]
}
