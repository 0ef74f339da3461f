//go:build !race

package halo_test

import (
	"cmp"
	"fmt"
	"runtime"
	"testing"

	"github.com/samber/lo"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/halo"
	"github.com/mpipe-go/mpipe/layout"
)

func TestPlansAllocateNothing(t *testing.T) {
	onEach(t, testAllocs[device.Host], testAllocs[device.OpenCL], testAllocs[device.CUDA], 2)
}

// testAllocs has both messages and copies within a rank.
func testAllocs[B device.Backend](c *comm.Comm) error {
	q, openErr := device.Open[B](device.ForRank(c))
	grid, err := c.Cart([]int{2, 1}, []bool{true, true})
	if err := cmp.Or(openErr, err); err != nil {
		return err
	}
	c.AtShutdown(q.Close)
	field, err := device.NewView[float64](q, 20, 20)
	if err != nil {
		return err
	}
	ghosts, err := halo.New(grid, field, halo.Width(2))
	irregular := lo.Must(halo.NewIrregular(c, field.Slice(0, 0, 5), []int{c.Rank(), 2 + c.Rank()}, []int{3, 0, 2}))
	rows, columns := lo.Must(layout.Even([]int{4, 4}, 2, 1)), lo.Must(layout.Even([]int{4, 4}, 1, 2))
	move := lo.Must(layout.NewMove(c, field.Slice(0, 4, 8).Slice(1, 0, 2), columns, field.Slice(0, 0, 2).Slice(1, 0, 4), rows))
	// AllocsPerRun changes GOMAXPROCS, so two ranks of one process cannot both call it.
	const rounds = 100
	var before, after runtime.MemStats
	for round := 0; round < 2*rounds && err == nil; round++ {
		if round == rounds {
			runtime.ReadMemStats(&before)
		}
		err = cmp.Or(ghosts.Update(), ghosts.Accumulate(comm.Sum), irregular.Update(), irregular.Accumulate(comm.Sum), move.Run())
	}
	runtime.ReadMemStats(&after)
	if n := (after.Mallocs - before.Mallocs) / rounds; err == nil && n > 0 {
		err = fmt.Errorf("%d allocations", n)
	}
	return cmp.Or(comm.Barrier(c), err)
}
