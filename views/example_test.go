package views_test

import (
	"fmt"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/pipe"
	"github.com/mpipe-go/mpipe/views"
)

// Two ranks share some nodes of a mesh, and add their forces on those.
func ExampleConvert() {
	err := comm.Run(func(world *comm.Comm) error {
		forces, shared, other := []float64{1, 2, 4, 8}, []int{3, 0}, 1-world.Rank()

		nodes := pipe.Of(forces).Select(shared)
		out, in := views.Convert[float32](nodes), views.Convert[float32](nodes.Accumulate(comm.Sum))
		_, err := comm.Sendrecv(world, out, other, 0, in, other, 0)

		if world.Rank() == 0 {
			fmt.Println(forces)
		}
		return err
	}, comm.Ranks(2))
	fmt.Println(err)
	// Output:
	// [2 2 4 16]
	// <nil>
}

func Example_route() {
	type particle struct{ X, V float64 }
	err := comm.Run(func(world *comm.Comm) error {
		v := float64(world.Rank())
		particles := []particle{{0.5, v}, {1.5, v}}
		owner := func(p particle) int { return int(p.X) }

		arrived := views.Auto[particle]()
		err := comm.Alltoallv(world, pipe.Of(particles).Route(owner), arrived)

		if world.Rank() == 1 {
			fmt.Println(arrived.Underlying())
		}
		return err
	}, comm.Ranks(2))
	fmt.Println(err)
	// Output:
	// [{1.5 0} {1.5 1}]
	// <nil>
}
