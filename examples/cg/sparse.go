package main

import (
	"cmp"

	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/examples/internal/mtx"
	"github.com/mpipe-go/mpipe/kernel"
)

// A block has a row for each unknown and a column for each right-hand side.
type block[B device.Backend] = device.View[float64, B]

// A sparse is a matrix in compressed rows.
type sparse[B device.Backend] struct {
	starts device.View[int, B]
	cols   device.View[int32, B]
	values device.View[float64, B]
}

// newSparse takes entries in order of row.
func newSparse[B device.Backend](q *device.Queue[B], rows int, entries []mtx.Entry) (a sparse[B], err error) {
	starts, cols, values := make([]int, rows+1), make([]int32, len(entries)), make([]float64, len(entries))
	for j, e := range entries {
		starts[e.Row+1]++
		cols[j], values[j] = int32(e.Col), e.Value
	}
	for row := range rows {
		starts[row+1] += starts[row]
	}
	var errs [3]error
	a.starts, errs[0] = device.Clone(q, device.ViewOf(starts))
	a.cols, errs[1] = device.Clone(q, device.ViewOf(cols))
	a.values, errs[2] = device.Clone(q, device.ViewOf(values))
	return a, cmp.Or(errs[:]...)
}

// multiply sets y to a·x.
func (a *sparse[B]) multiply(x, y block[B]) error {
	return runProduct(y.Queue(), kernel.Range(y.Extent(0), y.Extent(1)), a.starts, a.cols, a.values, x, y)
}
