package layout_test

import (
	"cmp"
	"fmt"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/layout"
)

func Example() {
	err := comm.Run(func(world *comm.Comm) error {
		r := 10 * world.Rank()
		in, out := device.ViewOf([]int{r, r + 1, r + 2, r + 3}, 1, 4), device.ViewOf(make([]int, 4), 2, 2)

		rows, errRows := layout.Even([]int{2, 4}, world.Size(), 1)
		columns, errColumns := layout.Even([]int{2, 4}, 1, world.Size())
		move, errMove := layout.NewMove(world, out, columns, in, rows)
		if err := cmp.Or(errRows, errColumns, errMove); err != nil {
			return err
		}
		err := move.Run() // as often as needed

		if world.Rank() == 1 {
			fmt.Println(out.Data())
		}
		return err
	}, comm.Ranks(2))
	fmt.Println(err)
	// Output:
	// [2 3 12 13]
	// <nil>
}
