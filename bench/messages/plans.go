//go:build linux

package main

import (
	"cmp"

	"github.com/samber/lo"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/halo"
	"github.com/mpipe-go/mpipe/layout"
	"github.com/mpipe-go/mpipe/pipe"
)

// prepareHalo returns an exchange in which each rank owns 8n rows, and has n of the next rank's as ghosts.
func prepareHalo(c *comm.Comm, name string, n int) (call, error) {
	rows := scattered(n)
	if name == "HaloOfARun" {
		rows = lo.Range(n)
	}
	ghosts := lo.Map(rows, func(row, _ int) int { return (c.Rank()+1)%c.Size()*8*n + row })
	e, err := halo.NewIrregular(c, device.ViewOf(numbers(9*n)), lo.RangeFrom(c.Rank()*8*n, 8*n), ghosts)
	if name == "HaloAndBack" {
		return func(int) error { return cmp.Or(e.Update(), e.Accumulate(comm.Sum)) }, err
	}
	return func(int) error { return e.Update() }, err
}

// prepareGPUHalo returns the update of a periodic cube of side n, which is cut in two.
func prepareGPUHalo(c *comm.Comm, q *device.Queue[device.CUDA], name string, n int) (call, error) {
	grid := lo.Must(c.Cart([]int{0, 1, 1}, []bool{true, true, true}))
	field := lo.Must(halo.NewField[float64](q, 1, n/c.Size(), n, n))
	e, err := halo.New(grid, field, lo.Ternary(name == "GPUHaloFaces", []halo.Option{halo.FacesOnly()}, nil)...)
	return func(int) error { return e.Update() }, err
}

// prepareMove returns the move of a cube of side n from slabs across its first axis to slabs
// across another, and back.
func prepareMove(c *comm.Comm, name string, n int) (call, error) {
	parts := []int{1, 1, 1}
	parts[map[string]int{"CubeToAxis1": 1, "CubeToAxis2": 2}[name]] = c.Size()
	from, to := lo.Must(layout.Even([]int{n, n, n}, c.Size(), 1, 1)), lo.Must(layout.Even([]int{n, n, n}, parts...))
	block := func(l layout.Layout) device.View[float64, device.Host] {
		return device.ViewOf(numbers(lo.Product(l.Local(c.Rank()))), l.Local(c.Rank())...)
	}
	a, b := block(from), block(to)
	there, errThere := layout.NewMove(c, b, to, a, from)
	back, errBack := layout.NewMove(c, a, from, b, to)
	return func(int) error { return cmp.Or(there.Run(), back.Run()) }, cmp.Or(errThere, errBack)
}

// prepareNeighbors returns an all-to-all on a ring, with half of the elements for each side.
func prepareNeighbors(c *comm.Comm, in, out pipe.Slice[float64]) (call, error) {
	ring, err := c.Cart([]int{0}, []bool{true})
	return func(int) error { return comm.NeighborAlltoall(ring, in, out) }, err
}

// preparePlanned returns a start of a plan, and the wait for it.
func preparePlanned(c *comm.Comm, name string, n int, in, out pipe.Slice[float64]) (call, error) {
	var plan *comm.Plan
	var err error
	switch name {
	case "PlannedSendrecv":
		recv := lo.Must(comm.RecvInit(c, out[:n], (c.Rank()+c.Size()-1)%c.Size(), 0))
		plan, err = comm.SendInit(c, in[:n], (c.Rank()+1)%c.Size(), 0)
		return func(int) error { return comm.WaitAll(recv.Start(), plan.Start()) }, err
	case "PlannedAllreduce":
		plan, err = comm.AllreduceInit(c, in[:n], out[:n], comm.Sum)
	case "PlannedAlltoall":
		plan, err = comm.AlltoallInit(c, in[:n*c.Size()], out[:n*c.Size()])
	default:
		plan, err = comm.NeighborAlltoallInit(lo.Must(c.Cart([]int{0}, []bool{true})), in[:2*n], out[:2*n])
	}
	return func(int) error { return drop(plan.Run()) }, err
}
