// Tour visits every adaptor and stage, and then the examples that KaMPIng,
// Kokkos Kernels and SafeMPI give for themselves.
//
//	tour -ranks 3
//	mpiexec -n 2 tour -backend cuda
//
// The ranks form a ring. In most steps each passes something to the next, and rank
// 0 prints what reaches it.
package main

import (
	"fmt"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/examples/internal/cli"
	"github.com/mpipe-go/mpipe/pipe"
)

func main() {
	cli.Main("tour shows each adaptor at work.", cli.Backend(run[device.Host], run[device.CUDA], run[device.OpenCL]))
}

// A tour is one rank's place in the ring. Each of its steps returns the text to
// print.
type tour[B device.Backend] struct {
	world          *comm.Comm
	q              *device.Queue[B]
	me, prev, next int
}

func run[B device.Backend](world *comm.Comm) error {
	q, err := device.Open[B](device.ForRank(world))
	if err != nil {
		return err
	}
	world.AtShutdown(q.Close)
	me, n := world.Rank(), world.Size()
	t := tour[B]{world, q, me, (me + n - 1) % n, (me + 1) % n}
	for _, step := range []struct {
		name string
		run  func() (string, error)
	}{
		{"Resize", t.resize}, {"Value, As, Count", t.retype}, {"AutoCounts, AutoDispls", t.inferCounts},
		{"Counts, Displs", t.giveCounts}, {"Flatten", t.flatten}, {"FlattenMap", t.flattenMap},
		{"Kokkos", t.kokkos}, {"Kokkos, Resize", t.kokkosResize}, {"AutoKokkos", t.autoKokkos},
		{"Thrust", t.thrust}, {"SYCL", t.sycl}, {"Gonum", t.gonum},
		{"Serialize", t.serialize}, {"Deserialize", t.deserialize}, {"JSON", t.json},
		{"Dot", t.dot}, {"Dot in regions", dotInRegions}, {"assert", t.assertions}, {"dist", t.references},
	} {
		seen, err := step.run()
		if err != nil {
			return fmt.Errorf("%s: %w", step.name, err)
		}
		if me == 0 {
			fmt.Printf("%-23s %s\n", step.name, seen)
		}
	}
	return nil
}

// pass sends out to the next rank, and receives in from the one before.
func pass[T any, S pipe.SendBuffer[T], R pipe.RecvBuffer[T], B device.Backend](t tour[B], out S, in R) error {
	_, err := comm.Sendrecv(t.world, out, t.next, 0, in, t.prev, 0)
	return err
}
