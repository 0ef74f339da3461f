package dist_test

import (
	"fmt"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/dist"
)

type Grid struct{ comm *comm.Comm }

func (g *Grid) Step() error { return comm.Barrier(g.comm) }

func (g *Grid) Destroy() error {
	if g.comm.Rank() == 0 {
		fmt.Println("destroyed")
	}
	return g.comm.Free()
}

func Example() {
	err := comm.Run(func(world *comm.Comm) error {
		own, err := world.Dup()
		if err != nil {
			return err
		}
		ref, err := dist.New(world, &Grid{own})
		if err != nil {
			return err
		}
		if err := ref.Use(func(g *Grid) error { return g.Step() }); err != nil {
			return err
		}
		ref.Release()
		return dist.CheckAndDestroy(world)
	}, comm.Ranks(3))
	if err != nil {
		fmt.Println(err)
	}
	// Output: destroyed
}
