//go:build unix

package main

import (
	"cmp"

	"github.com/samber/lo"

	"github.com/mpipe-go/mpipe/bench/internal/measure"
	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/kernel"
)

// bins is the length of the histogram.
const bins = 1024

// prepare makes a case's inputs. It returns its launch, and what sums up the result of one.
func prepare[B device.Backend](q *device.Queue[B], name string, n int) (launch func() error, result func() (float64, error)) {
	input := func(length, first int) device.View[float64, B] {
		x := lo.Must(device.NewView[float64](q, length))
		lo.Must0(runFill(q, kernel.Range(length), x, first))
		return x
	}
	box := kernel.Range(n)
	var out device.View[float64, B]
	result = func() (float64, error) { return runChecksum(q, kernel.Range(out.Len()), out) }
	switch name {
	case "triad":
		out = input(n, 0)
		b, c := input(n, 1), input(n, 2)
		launch = func() error { return runTriad(q, box, out, b, c, 3) }
	case "stencil":
		out, box = input(n*n*n, 0), kernel.Box{Lo: []int{1, 1, 1}, Hi: []int{n - 1, n - 1, n - 1}}
		next, now := out.Reshape(n, n, n), input(n*n*n, 1).Reshape(n, n, n)
		launch = func() error { return runStencil(q, box, next, now, [4]float64{0.4, 0.05, 0.02, 0.0075}) }
	case "sparse":
		out = input(n, 0)
		x, values := input(n, 1), input(9*n+4, 2)
		starts, cols := lo.Must(device.NewView[int](q, n+1)), lo.Must(device.NewView[int32](q, 9*n+4))
		lo.Must0(runFillMatrix(q, box, starts, cols))
		launch = func() error { return runSparse(q, box, out, x, values, starts, cols) }
	case "histogram":
		x, counts := input(n, 1), lo.Must(device.NewView[int32](q, bins))
		launch = func() error { return runHistogram(q, box, counts, x) }
		result = func() (float64, error) { return runChecksum(q, kernel.Range(bins), counts) }
	case "dot":
		out = input(1, 0)
		x, y := input(n, 1), input(n, 2)
		launch = func() error { return runDotInto(q, box, x, y, out) }
	}
	return launch, result
}

// timer returns what gives the seconds for a launch, from a run of them and one fence.
func timer[B device.Backend](q *device.Queue[B], launch func() error, calls int) func() (float64, error) {
	return func() (float64, error) {
		var err error
		seconds := measure.Best(*turn, func() {
			for range calls {
				err = cmp.Or(err, launch())
			}
			err = cmp.Or(err, q.Fence())
		})
		return seconds / float64(calls), err
	}
}
