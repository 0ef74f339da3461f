package gonum_test

import (
	"fmt"
	"log"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/device/gonum"
)

func Example() {
	m := mat.NewDense(2, 3, []float64{1, 2, 3, 4, 5, 6})
	if err := gonum.Matrix(m).Index(1, 2).Fill(0); err != nil {
		log.Fatal(err)
	}
	fmt.Println(mat.Sum(m))
	// Output: 12
}

func TestSlicesShareMemory(t *testing.T) {
	m := mat.NewDense(3, 4, []float64{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11})
	block := gonum.Matrix(m.Slice(1, 3, 1, 3).(*mat.Dense))
	column := gonum.Vector(m.ColView(2).(*mat.VecDense))
	block.Set(-1, 0, 1)
	if got, _ := block.ToSlice(); !slices.Equal(got, []float64{5, -1, 9, 10}) {
		t.Errorf("block is %v", got)
	}
	if got, _ := column.ToSlice(); !slices.Equal(got, []float64{2, -1, 10}) {
		t.Errorf("column is %v", got)
	}
	dense, err := gonum.Dense(block)
	if err != nil {
		t.Fatal(err)
	}
	vector, err := gonum.VecDense(column)
	if err != nil {
		t.Fatal(err)
	}
	dense.Scale(2, dense)
	vector.SetVec(0, 20)
	if got := m.RawMatrix().Data; !slices.Equal(got, []float64{0, 1, 20, 3, 4, 10, -2, 7, 8, 18, 20, 11}) {
		t.Errorf("matrix is %v", got)
	}
	if got := gonum.ComplexMatrix(mat.NewCDense(1, 2, []complex128{1, 2i})).At(0, 1); got != 2i {
		t.Errorf("complex element is %v", got)
	}
}

func TestEmpty(t *testing.T) {
	m, err := gonum.Dense(gonum.Matrix(new(mat.Dense)))
	if err != nil || !m.IsEmpty() {
		t.Errorf("matrix: %v, %v", m, err)
	}
	v, err := gonum.VecDense(gonum.Vector(new(mat.VecDense)))
	if err != nil || !v.IsEmpty() {
		t.Errorf("vector: %v, %v", v, err)
	}
}

func TestRefusals(t *testing.T) {
	v := device.ViewOf(make([]float64, 6), 2, 3)
	for _, bad := range []device.View[float64, device.Host]{v.Transpose(), v.Index(0, 0), {}} {
		if _, err := gonum.Dense(bad); err == nil {
			t.Errorf("%v became a matrix", bad)
		}
	}
	if _, err := gonum.VecDense(v); err == nil {
		t.Error("a matrix became a vector")
	}
}
