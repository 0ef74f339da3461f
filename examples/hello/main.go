// Hello is the README's program.
package main

import (
	"fmt"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/pipe"
	"github.com/mpipe-go/mpipe/views"
)

func main() {
	comm.Main(func(world *comm.Comm) error {
		r := float64(world.Rank())
		column := device.ViewOf([]float64{0, r, 0, 10 * r}, 2, 2).Index(1, 1) // strided
		all := views.Auto[float64]()                                          // sizes itself
		err := comm.Gather(world, pipe.Pipe(column, views.Kokkos()), all, 0)
		if err == nil && world.Rank() == 0 {
			fmt.Println(all.Underlying()) // [0 0 1 10 2 20] on 3 ranks
		}
		return err
	})
}
