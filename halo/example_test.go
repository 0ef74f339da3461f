package halo_test

import (
	"cmp"
	"fmt"
	"log"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/halo"
)

// onRing gives three ranks four cells each, between two ghosts.
func onRing(rank func(grid *comm.Cart, field device.View[int, device.Host]) error) {
	err := comm.Run(func(world *comm.Comm) error {
		grid, err := world.Cart([]int{0}, []bool{true})
		if err != nil {
			return err
		}
		first := 4 * grid.Rank()
		return rank(grid, device.ViewOf([]int{0, first + 1, first + 2, first + 3, first + 4, 0}))
	}, comm.Ranks(3))
	if err != nil {
		log.Fatal(err)
	}
}

func Example() {
	onRing(func(grid *comm.Cart, field device.View[int, device.Host]) error {
		ghosts, err := halo.New(grid, field, halo.Width(1))
		if err != nil {
			return err
		}
		err = ghosts.Update()
		if grid.Rank() == 0 {
			fmt.Println(field.Data())
		}
		return err
	})
	// Output: [12 1 2 3 4 5]
}

func ExampleExchange_Start() {
	onRing(func(grid *comm.Cart, field device.View[int, device.Host]) error {
		ghosts, err := halo.New(grid, field)
		if err != nil {
			return err
		}
		sums := make([]int, field.Len())
		stencil := func(box halo.Box) {
			for i := box.Lo[0]; i < box.Hi[0]; i++ {
				sums[i] = field.At(i-1) + field.At(i+1)
			}
		}

		if err := ghosts.Start(); err != nil {
			return err
		}
		stencil(ghosts.Core())
		if err := ghosts.Wait(); err != nil {
			return err
		}
		for _, box := range ghosts.Rim() {
			stencil(box)
		}

		if grid.Rank() == 0 {
			fmt.Println(sums[1:5])
		}
		return nil
	})
	// Output: [14 4 6 8]
}

func ExampleNewIrregular() {
	err := comm.Run(func(world *comm.Comm) error {
		owned, needed := [][]int{{10, 30}, {20, 40}}[world.Rank()], [][]int{{40}, {10}}[world.Rank()]
		nodes := device.ViewOf([]float64{float64(owned[0]), float64(owned[1]), 0})

		ghosts, err := halo.NewIrregular(world, nodes, owned, needed)
		if err != nil {
			return err
		}
		errUpdate := ghosts.Update()          // from the owners
		errSum := ghosts.Accumulate(comm.Sum) // and back to them

		if world.Rank() == 0 {
			fmt.Println(nodes.Data())
		}
		return cmp.Or(errUpdate, errSum)
	}, comm.Ranks(2))
	fmt.Println(err)
	// Output:
	// [20 30 40]
	// <nil>
}
