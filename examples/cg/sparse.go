package main

import (
	"cmp"
	_ "embed"

	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/examples/internal/mtx"
)

//go:generate go run -C ../../tools/ptx . -dir $PWD -o sparse.ptx ../../device/prelude.h sparse.cu

var (
	//go:embed sparse.cu
	sparseSource string
	//go:embed sparse.ptx
	sparsePTX string

	multiplyKernel = device.Program{Source: sparseSource, PTX: sparsePTX}.Kernel("multiply")
)

// A block has a row for each unknown and a column for each right-hand side.
type block[B device.Backend] = device.View[float64, B]

// A sparse is a matrix in compressed rows.
type sparse[B device.Backend] struct {
	starts device.View[int64, B]
	cols   device.View[int32, B]
	values device.View[float64, B]
}

// newSparse takes entries in order of row.
func newSparse[B device.Backend](q *device.Queue[B], rows int, entries []mtx.Entry) (a sparse[B], err error) {
	starts, cols, values := make([]int64, rows+1), make([]int32, len(entries)), make([]float64, len(entries))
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

// multiply sets y to a·x, both contiguous. The host runs the function, and a
// device the kernel in sparse.cu.
func (a *sparse[B]) multiply(x, y block[B]) error {
	k := x.Extent(1)
	return y.Queue().For(y.Len(), func(lo, hi int) {
		starts, cols, values, x, y := a.starts.Data(), a.cols.Data(), a.values.Data(), x.Data(), y.Data()
		for e := lo; e < hi; e++ {
			row, system, sum := e/k, e%k, 0.0
			for j := starts[row]; j < starts[row+1]; j++ {
				sum += values[j] * x[int(cols[j])*k+system]
			}
			y[e] = sum
		}
	}, multiplyKernel, device.Value(k), a.starts.Arg(), a.cols.Arg(), a.values.Arg(), x.Arg(), y.Arg())
}
