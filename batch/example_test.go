package batch_test

import (
	"errors"
	"fmt"
	"log"
	"slices"

	"github.com/mpipe-go/mpipe/batch"
	"github.com/mpipe-go/mpipe/device"
)

func ExampleDot() {
	x := device.ViewOf([]float64{1, 2, 3, 4, 5, 6}, 2, 3)
	y := device.ViewOf([]float64{1, 1, 1, 2, 2, 2}, 2, 3)
	rows, columns := make([]float64, 2), make([]float64, 3)

	if err := batch.Dot(x, y, device.ViewOf(rows)); err != nil {
		log.Fatal(err)
	}
	if err := batch.Dot(x, y, device.ViewOf(columns), batch.Transpose); err != nil {
		log.Fatal(err)
	}
	fmt.Println(rows, columns) // [6 30] [9 12 15]

	fmt.Println(batch.Dot(x, y, device.ViewOf(columns)))
	// Output:
	// [6 30] [9 12 15]
	// batch: Dot: shape mismatch: out is [3]float64 on host but x is [2 3]float64 on host: it needs extents [2], an element for each row
}

// A thousand vectors of ones against 1 to 128, from each kind of parallel region.
func Example_regions() {
	const count, length = 1000, 128
	x := device.ViewOf(slices.Repeat([]float64{1}, count*length), count, length)
	y := device.ViewOf(make([]float64, count*length), count, length)
	for i := range count {
		for j := range length {
			y.Set(float64(j+1), i, j)
		}
	}
	out := device.ViewOf(make([]float64, count))
	report := func(err error) {
		fmt.Println(slices.Min(out.Data()), slices.Max(out.Data()), err)
		clear(out.Data())
	}

	err := device.RangePolicy{End: count}.For(func(i int) error {
		return batch.SerialDot(x.Index(0, i), y.Index(0, i), out.Index(0, i))
	})
	report(err)

	err = device.TeamPolicy{League: count}.For(func(m *device.Member) error {
		i := m.LeagueRank()
		return batch.TeamDot(m, x.Index(0, i), y.Index(0, i), out.Index(0, i))
	})
	report(err)

	err = device.TeamPolicy{League: count, TeamSize: 2}.For(func(m *device.Member) error {
		i := m.LeagueRank()
		return batch.TeamVectorDot(m, x.Index(0, i), y.Index(0, i), out.Index(0, i))
	})
	report(err)
	// Output:
	// 8256 8256 <nil>
	// 8256 8256 <nil>
	// 8256 8256 <nil>
}

func ExampleNorm() {
	x := device.ViewOf([]float32{3, 4, 3e30, 4e30, 3e-30, 4e-30}, 3, 2)
	norms := make([]float32, 3)
	if err := batch.Norm(x, device.ViewOf(norms)); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.3g\n", norms)
	// Output: [5 5e+30 5e-30]
}

// One step of Gram–Schmidt for each column: y loses its component along x.
func ExampleAxpy() {
	x := device.ViewOf([]float64{1, 0, 1, 0}, 2, 2)
	y := device.ViewOf([]float64{3, 7, 1, 8}, 2, 2)
	xy, xx := device.ViewOf(make([]float64, 2)), device.ViewOf(make([]float64, 2))

	err := errors.Join(
		batch.Dot(x, y, xy, batch.Transpose),
		batch.Dot(x, x, xx, batch.Transpose),
		batch.DivOrZero(xy, xx, xy),
		batch.Axpy(xy, x, y, batch.Transpose, batch.Subtract),
	)
	fmt.Println(y.Data(), err)
	// Output: [1 7 -1 8] <nil>
}

func ExampleMax() {
	const n, dt = 2, 0.5
	q, _ := device.Open[device.Host]()
	u, _ := device.NewView[float64](q, n+2, n+2, n+2)
	change := device.ViewOf([]float64{1, 2, 3, 4, 5, 6, 7, -8}, n, n, n)
	peak, _ := device.NewView[float64](q)

	inner := u.Slice(0, 1, n+1).Slice(1, 1, n+1).Slice(2, 1, n+1) // without its ghost cells
	err := errors.Join(
		batch.Axpy(dt, change, inner), // dt is a float64
		batch.Scale(2, inner, inner),
		batch.Max(inner, peak), // peak is from device.NewView[float64](q)
	)
	fmt.Println(peak.At(), err)
	// Output: 7 <nil>
}
