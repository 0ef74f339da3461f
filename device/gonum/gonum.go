// Package gonum shares memory between Gonum's matrices and vectors and Host
// views, so that they can be sent, received, copied to a GPU or given to
// package batch. Nothing is copied: a write through either shows in the other.
package gonum

import (
	"fmt"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/mat"

	"github.com/mpipe-go/mpipe/device"
)

// Matrix returns m, a *mat.Dense for instance, as a view of rank 2. A slice of a
// larger matrix gives a strided view.
func Matrix(m mat.RawMatrixer) device.View[float64, device.Host] {
	raw := m.RawMatrix()
	return device.StridedViewOf(raw.Data, []int{raw.Rows, raw.Cols}, []int{raw.Stride, 1})
}

// ComplexMatrix returns m, a *mat.CDense for instance, as a view of rank 2.
func ComplexMatrix(m mat.RawCMatrixer) device.View[complex128, device.Host] {
	raw := m.RawCMatrix()
	return device.StridedViewOf(raw.Data, []int{raw.Rows, raw.Cols}, []int{raw.Stride, 1})
}

// Vector returns v, a *mat.VecDense for instance, as a view of rank 1.
func Vector(v mat.RawVectorer) device.View[float64, device.Host] {
	raw := v.RawVector()
	return device.StridedViewOf(raw.Data, []int{raw.N}, []int{raw.Inc})
}

// Dense returns a view of rank 2 as a matrix. Gonum needs each row contiguous,
// so for a column-major view take the T of the Dense of its Transpose.
func Dense(v device.View[float64, device.Host]) (*mat.Dense, error) {
	m := new(mat.Dense)
	if err := check("Dense", v, 2); err != nil {
		return nil, err
	}
	if v.Len() == 0 {
		return m, nil
	}
	rows, cols := v.Extent(0), v.Extent(1)
	if cols > 1 && v.Stride(1) != 1 {
		return nil, fmt.Errorf("gonum: Dense: the rows of view %v are not contiguous: copy it to a row-major view", v)
	}
	m.SetRawMatrix(blas64.General{Rows: rows, Cols: cols, Stride: max(v.Stride(0), cols), Data: v.Data()})
	return m, nil
}

// VecDense returns a view of rank 1 as a vector.
func VecDense(v device.View[float64, device.Host]) (*mat.VecDense, error) {
	x := new(mat.VecDense)
	if err := check("VecDense", v, 1); err != nil {
		return nil, err
	}
	if v.Len() > 0 {
		x.SetRawVector(blas64.Vector{N: v.Len(), Inc: max(v.Stride(0), 1), Data: v.Data()})
	}
	return x, nil
}

func check(op string, v device.View[float64, device.Host], rank int) error {
	if err := v.Err(); err != nil {
		return fmt.Errorf("gonum: %s: %w", op, err)
	}
	if v.Rank() != rank {
		return fmt.Errorf("gonum: %s: view %v has rank %d, not %d", op, v, v.Rank(), rank)
	}
	return nil
}
