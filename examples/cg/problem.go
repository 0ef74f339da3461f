package main

import (
	"errors"
	"fmt"
	"math"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/examples/internal/mtx"
)

// A part is one rank's rows, lo to hi-1, of a matrix of n.
type part struct {
	n, lo, hi int
	entries   []mtx.Entry
}

// firstRow returns where a rank's rows start. With more ranks than rows, some have none.
func firstRow(rank, ranks, n int) int { return rank * n / ranks }

// distribute loads the matrix on rank 0 and scatters its rows. If that fails,
// only rank 0 returns the error, which ends the job with that rank's message.
func distribute(world *comm.Comm, path string) (part, error) {
	var (
		n     int
		bands [][]mtx.Entry
	)
	rank, ranks := world.Rank(), world.Size()
	if rank == 0 {
		m, err := load(path)
		if err != nil {
			return part{}, err
		}
		n = m.Rows
		for r := range ranks {
			bands = append(bands, m.Band(firstRow(r, ranks, n), firstRow(r+1, ranks, n)))
		}
	}
	n, err := comm.BcastValue(world, n, 0)
	if err != nil {
		return part{}, err
	}
	entries, err := comm.ScatterSlices(world, nil, bands, 0)
	return part{n, firstRow(rank, ranks, n), firstRow(rank+1, ranks, n), entries}, err
}

func load(path string) (*mtx.Matrix, error) {
	if path == "" {
		return poisson(128), nil
	}
	m, err := mtx.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if err := check(m); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return m, nil
}

// poisson returns the five-point Laplacian on a square grid.
func poisson(side int) *mtx.Matrix {
	m := &mtx.Matrix{Rows: side * side, Cols: side * side}
	for row := range m.Rows {
		for _, col := range []int{row - side, row - 1, row, row + 1, row + side} {
			switch {
			case col == row:
				m.Entries = append(m.Entries, mtx.Entry{Row: row, Col: col, Value: 4})
			case col >= 0 && col < m.Cols && (col/side == row/side || col%side == row%side):
				m.Entries = append(m.Entries, mtx.Entry{Row: row, Col: col, Value: -1})
			}
		}
	}
	return m
}

var errIndefinite = errors.New("the matrix is not positive definite, as conjugate gradients need")

// check refuses what is plainly not symmetric and positive definite. Its
// messages count rows and columns from 1, as the file does.
func check(m *mtx.Matrix) error {
	if m.Rows != m.Cols || m.Rows == 0 {
		return fmt.Errorf("the matrix is %d × %d: it must be square, and not empty", m.Rows, m.Cols)
	}
	// In a positive definite matrix, this bounds an entry off the diagonal.
	bound := func(e mtx.Entry) float64 {
		return math.Sqrt(math.Abs(m.At(e.Row, e.Row))) * math.Sqrt(math.Abs(m.At(e.Col, e.Col)))
	}
	const rounding = 1e-10
	for _, e := range m.Entries {
		if mirror := m.At(e.Col, e.Row); math.Abs(e.Value-mirror) > rounding*max(bound(e), math.Abs(e.Value)) {
			return fmt.Errorf("the matrix is not symmetric, as conjugate gradients need: entry (%d, %d) is %g but (%[2]d, %[1]d) is %[4]g",
				e.Row+1, e.Col+1, e.Value, mirror)
		}
	}
	for i := range m.Rows {
		if d := m.At(i, i); d <= 0 {
			return fmt.Errorf("%w: diagonal entry %d is %g", errIndefinite, i+1, d)
		}
	}
	for _, e := range m.Entries {
		if e.Row != e.Col && math.Abs(e.Value) >= bound(e) {
			return fmt.Errorf("%w: entry (%d, %d) is %g, which outweighs its two diagonal entries", errIndefinite, e.Row+1, e.Col+1, e.Value)
		}
	}
	return nil
}
