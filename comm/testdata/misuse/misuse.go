package misuse

import (
	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/pipe"
	"github.com/mpipe-go/mpipe/views"
)

const halo comm.Tag[float64] = 7

func _(c *comm.Comm, floats pipe.Slice[float64], ints pipe.Slice[int], v device.View[float64, device.Host]) {
	_ = comm.Send(c, floats, 0, halo)
	_ = comm.Send(c, ints, 0, halo)      // misuse
	_ = comm.Send(c, []float64{1}, 0, 0) // misuse
	_ = comm.Send(c, views.Flatten([][]int{}), 0, 0)
	_, _ = comm.Recv(c, views.Flatten([][]int{}), 0, 0)     // misuse
	_ = comm.Bcast(c, views.FlattenMap(map[int][]int{}), 0) // misuse
	_ = comm.Allgather(c, floats, ints)                     // misuse
	_ = comm.Allreduce(c, ints, ints, comm.BitOr)
	_ = comm.Allreduce(c, floats, floats, comm.BitOr)  // misuse
	_ = comm.Allreduce(c, ints, ints, comm.And)        // misuse
	_ = comm.Allreduce(c, floats, floats, comm.MinLoc) // misuse
	_, _ = comm.AllreduceValue(c, 1i, comm.Max)        // misuse
	_, _ = comm.AllreduceValue(c, [2]int{}, comm.Sum)  // misuse
	var _ device.View[float64, device.Host] = pipe.Pipe(v, views.Kokkos(), views.Resize()).Underlying()
	_ = pipe.Pipe(v, views.Resize())                             // misuse
	_ = pipe.Pipe(v, views.Thrust())                             // misuse
	_ = pipe.Pipe(floats, views.Kokkos())                        // misuse
	var _ []int = pipe.Pipe(floats, views.Resize()).Underlying() // misuse
}

func stages(c *comm.Comm, floats pipe.Slice[float64], pairs pipe.Slice[[2]int]) {
	positive := floats.Filter(func(x float64) bool { return x > 0 })
	_ = comm.Send(c, positive, 0, 0)
	_, _ = comm.Recv(c, positive, 0, 0)                                          // misuse
	_, _ = comm.Recv(c, floats.Map(func(x float64) int { return 0 }), 0, 0)      // misuse
	_, _ = comm.Recv(c, floats.Route(func(float64) int { return 0 }), 0, 0)      // misuse
	_ = positive.Accumulate(comm.Sum)                                            // misuse
	_ = floats.Accumulate(comm.BitOr)                                            // misuse
	_ = floats.Filter(func(int) bool { return true })                            // misuse
	_ = views.Convert[float32](pairs)                                            // misuse
	_ = floats.Field(func(p *[2]int) *int { return &p[0] })                      // misuse
	_ = views.Concat(floats, pairs)                                              // misuse
	_ = comm.Allreduce(c, views.Convert[pipe.Float16](floats), floats, comm.Sum) // misuse
	_, _ = comm.AllreduceValue(c, pipe.Float16{}, comm.BitXor)                   // misuse
}
