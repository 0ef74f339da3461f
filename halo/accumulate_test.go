package halo_test

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/samber/lo"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/halo"
	"github.com/mpipe-go/mpipe/internal/testing/mpitest"
	"github.com/mpipe-go/mpipe/proptest"
)

// checkAccumulate starts from the values that an update gives, which name the cells. A cell
// then gains its own value once for each of its ghosts, on any rank.
func checkAccumulate[B device.Backend](grid *comm.Cart, s setup, field device.View[int32, B], ghosts *halo.Exchange[int32, B]) error {
	mirrors := map[int32]int32{}
	for rank := range grid.Size() {
		_, before, after := s.cells(grid.Coords(rank), 0)
		for i, value := range after {
			if value != before[i] {
				mirrors[value]++
			}
		}
	}
	extents, before, after := s.cells(grid.Coords(grid.Rank()), 0)
	want := lo.Map(after, func(value int32, i int) int32 { return value + lo.Ternary(value == before[i], value*mirrors[value], 0) })
	if err := cmp.Or(device.Copy(field, device.ViewOf(after, extents...)), ghosts.Accumulate(comm.Sum)); err != nil {
		return err
	}
	if got, err := field.ToSlice(); err != nil || !slices.Equal(got, want) {
		return errors.Join(err, fmt.Errorf("accumulated %v\nwant %v", got, want))
	}
	return nil
}

func TestRanksMayHaveDifferentBackends(t *testing.T) {
	mpitest.NeedBackend[device.OpenCL](t)
	proptest.Run(t, func(c *comm.Comm) error {
		if c.Rank() == 0 {
			return mixedRank[device.OpenCL](c)
		}
		return mixedRank[device.Host](c)
	}, 2)
}

func mixedRank[B device.Backend](c *comm.Comm) error {
	q := lo.Must(device.Open[B]())
	s := setup{lengths: [][]int{{4, 3}, {5}}, widths: []int{1, 2}, periodic: []bool{true, true}}
	return cmp.Or(checkSetup(c, q, s, []int{2, 1}), checkMesh(c, q, drawMesh(1, 2, 30)), q.Close())
}
