package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/mpipe-go/mpipe/bench/internal/measure"
)

// A report prints tables with two columns for each target: its time, and the share
// of its bandwidth that this amounts to.
type report struct {
	targets []target
	// bandwidth is in bytes a microsecond, the best of any backend on each model.
	bandwidth map[string]float64
}

// cached is the traffic below which a case measures launches and caches.
const cached = 64 << 20

func micros(t float64) string { return fmt.Sprintf("%.1f", t) }

func (r *report) measureLimits(bytes int) error {
	r.bandwidth = map[string]float64{}
	fmt.Print("# Batched kernels on GPUs\n\n",
		"Times are µs a call, back to back, in the best of five rounds. A share is the bytes that a call\n",
		"must read and write, over its time, against the best read bandwidth measured on the device.\n",
		"The floor is a kernel that only reads as many bytes, and writes as many results.\n\n")
	table := measure.NewTable(os.Stdout, "backend", "device", "empty launch", "read bandwidth")
	for _, c := range r.targets {
		launch, launchErr := c.emptyLaunch()
		read, err := c.floor(2*bytes, 0)
		if err := errors.Join(launchErr, err); err != nil {
			return err
		}
		rate := float64(2*bytes) / read
		r.bandwidth[c.model()] = max(r.bandwidth[c.model()], rate)
		table.Row(c.name(), c.model(), micros(launch), fmt.Sprintf("%.0f GB/s", rate/1e3))
	}
	fmt.Println()
	return nil
}

func (r *report) titles(first ...string) []string {
	for _, c := range r.targets {
		first = append(first, c.name(), "share")
	}
	return first
}

// times returns the cells of a case, and the first target's time.
func (r *report) times(c testCase) (cells []string, first float64, err error) {
	for k, target := range r.targets {
		t, err := target.time(c)
		if err != nil {
			return nil, 0, fmt.Errorf("%s: %w", target.name(), err)
		}
		share := ""
		if c.traffic() > cached {
			share = fmt.Sprintf("%.1f%%", 100*float64(c.traffic())/t/r.bandwidth[target.model()])
		}
		cells = append(cells, micros(t), share)
		if k == 0 {
			first = t
		}
	}
	return cells, first, nil
}

func (r *report) versus(cases []testCase, peers [][len(peerNames)]float64) error {
	own := append(r.titles("vectors × length"), "floor")
	titles := own
	if peers != nil {
		titles = append(titles, peerNames[:]...)
	}
	table := measure.NewTable(os.Stdout, titles...)
	// These are of the large shapes: the floor's, and then each peer's.
	ratios := make([][]float64, len(titles)-len(own)+1)
	for k, c := range cases {
		cells, ours, err := r.times(c)
		floor, floorErr := r.targets[0].floor(2*8*c.batch*c.length, c.batch)
		if err := errors.Join(err, floorErr); err != nil {
			return err
		}
		others := []float64{floor}
		if peers != nil {
			others = append(others, peers[k][:]...)
		}
		for i, t := range others {
			if cells = append(cells, fmt.Sprintf("%s (%s)", micros(t), measure.Ratio(t/ours))); c.traffic() > cached {
				ratios[i] = append(ratios[i], t/ours)
			}
		}
		table.Row(append([]string{c.shape()}, cells...)...)
	}
	cells := append([]string{"geometric mean of the large shapes"}, make([]string, 2*len(r.targets))...)
	for _, each := range ratios {
		cells = append(cells, measure.Ratio(measure.GeoMean(each)))
	}
	table.Row(cells...)
	return nil
}

func (r *report) alone(cases []testCase) error {
	table := measure.NewTable(os.Stdout, r.titles("call", "type", "mode", "vectors × length")...)
	for _, c := range cases {
		cells, _, err := r.times(c)
		if err != nil {
			return err
		}
		table.Row(append([]string{c.call, c.elem, c.mode.String(), c.shape()}, cells...)...)
	}
	return nil
}
