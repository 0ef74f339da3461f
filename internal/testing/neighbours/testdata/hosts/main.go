// Hosts is the job of twohosts.sh. It exchanges long messages among all its
// ranks, once or, with any argument, until it is killed.
package main

import (
	"cmp"
	"fmt"
	"os"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/pipe"
)

const block = 1 << 17

func main() {
	comm.Main(func(world *comm.Comm) error {
		node, err := world.SplitShared()
		if err != nil {
			return err
		}
		hosts, err := comm.AllreduceValue(world, 1-min(1, node.Rank()), comm.Sum)
		if err = cmp.Or(err, exchange(world)); err == nil && world.Rank() == 0 {
			fmt.Printf("hosts=%d ranks=%d\n", hosts, world.Size())
		}
		for err == nil && len(os.Args) > 1 {
			err = exchange(world)
		}
		return err
	})
}

func exchange(world *comm.Comm) error {
	data := make([]int, world.Size()*block)
	for i := range data {
		data[i] = world.Rank()*len(data) + i
	}
	if err := comm.Alltoall(world, pipe.Of(data), pipe.Of(data)); err != nil {
		return err
	}
	for i, got := range data {
		if want := i/block*len(data) + world.Rank()*block + i%block; got != want {
			return fmt.Errorf("element %d is %d, want %d", i, got, want)
		}
	}
	return nil
}
