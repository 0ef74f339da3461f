//go:build !race

package views_test

import (
	"cmp"
	"slices"
	"testing"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/internal/testing/particles"
	"github.com/mpipe-go/mpipe/pipe"
	"github.com/mpipe-go/mpipe/views"
)

func allocatesNothing[B device.Backend](r rank[B]) {
	x, atoms, indices := pipeOf(r, make([]float64, 9)), pipeOf(r, make([]particles.Particle, 3)), []int{8, 1, 1}
	mass := func(p *particles.Particle) *float64 { return &p.Mass }
	twice, kept := func(x float64) float64 { return 2 * x }, func(float64) bool { return true }
	sums, into := x.Select(indices).Accumulate(comm.Sum), views.Auto[float64]()
	shift := func(send pipe.SendBuffer[float64], recv pipe.RecvBuffer[float64]) func() error {
		return func() error { return deliver(r.c, send, recv) }
	}
	spread := func(send pipe.SendBuffer[float64]) func() error {
		return func() error { return comm.Alltoallv(r.c, send, into) }
	}
	for name, run := range map[string]func() error{
		"Select":       shift(x.Select(indices), sums),
		"Convert":      shift(views.Convert[float64](views.Convert[pipe.Float16](x.Select(indices))), views.Convert[float64](views.Convert[float32](sums))),
		"Concat":       shift(views.Concat(atoms.Field(mass), views.Seq(slices.Values([]float64{1}))), views.Concat(sums, x)),
		"Map":          shift(x.Map(twice).Filter(kept), x.Accumulate(comm.Func(func(a, b float64) float64 { return a - b }))),
		"MapKernel":    shift(views.MapKernel(atoms, r.q, particles.RunWeight), x),
		"FilterKernel": shift(views.FilterKernel(atoms, r.q, particles.RunEven).Field(mass), x),
		"Route":        spread(x.Route(func(float64) int { return 0 })),
		"RouteKernel":  spread(views.RouteKernel(atoms, r.q, particles.RunHome).Field(mass)),
	} {
		var err error
		if n := testing.AllocsPerRun(50, func() { err = cmp.Or(err, run()) }); n > 0 || err != nil {
			r.Errorf("%s: %v allocations, %v", name, n, err)
		}
	}
}

func TestStagesAllocateNothing(t *testing.T) {
	on(t, allocatesNothing[device.Host])
	on(t, allocatesNothing[device.OpenCL])
	on(t, allocatesNothing[device.CUDA])
}
