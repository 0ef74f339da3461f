// Kernels runs one kernel of each kind on a small field, and then makes a mistake.
//
//	kernels -backend cuda
package main

import (
	"cmp"
	"fmt"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/examples/internal/cli"
	"github.com/mpipe-go/mpipe/kernel"
)

func main() {
	cli.Main("kernels runs loops, reductions, scans and teams.", cli.Backend(run[device.Host], run[device.CUDA], run[device.OpenCL]))
}

func run[B device.Backend](world *comm.Comm) error {
	q, err := device.Open[B]()
	if err != nil || world.Rank() != 0 {
		return err
	}
	world.AtShutdown(q.Close)
	field, errField := device.NewView[float64](q, 4, 100)
	numbers, errNumbers := device.NewView[float64](q, 4)
	bins, errBins := device.NewView[int32](q, 5)
	if err := cmp.Or(errField, errNumbers, errBins); err != nil {
		return err
	}

	box := kernel.Range(field.Extents()...)
	if err := runWave(q, box, field, 3); err != nil {
		return err
	}
	total, peak, err := runEnergy(q, box, field)
	if err != nil {
		return err
	}
	fmt.Printf("total=%.3f peak=%.3f\n", total, peak)

	totalView, peakView := numbers.Index(0, 0), numbers.Index(0, 1)
	err = cmp.Or(
		runEnergyInto(q, box, field, totalView, peakView),
		runNormalize(q, box, field, peakView),
		runHistogram(q, box, field, bins),
		runCumulative(q, kernel.Range(bins.Len()), bins, bins),
		runRowPeaks(q, kernel.Teams{League: field.Extent(0)}, field, numbers),
	)
	counts, errCounts := bins.ToSlice()
	peaks, errPeaks := numbers.ToSlice()
	if err := cmp.Or(err, errCounts, errPeaks); err != nil {
		return err
	}
	fmt.Printf("cumulative=%v peaks=%.3f\n", counts, peaks)

	_, err = fmt.Println(runWave(q, kernel.Range(4, 101), field, 3))
	return err
}
