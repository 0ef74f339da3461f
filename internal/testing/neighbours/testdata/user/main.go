// User is the program of a module that depends on mpipe.
package main

import (
	"fmt"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/dist/algo"
)

func main() {
	comm.Main(func(world *comm.Comm) error {
		sum, err := algo.Sum(world, []float64{float64(world.Rank() + 1)})
		if world.Rank() == 0 {
			fmt.Println(sum)
		}
		return err
	})
}
