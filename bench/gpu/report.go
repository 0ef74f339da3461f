package main

import (
	"fmt"
	"math"
	"strings"
)

// A report prints tables with two columns for each card: its time, and the share
// of its bandwidth that this amounts to.
type report struct {
	cards []card
	// bandwidth is in bytes a microsecond, the best of any backend on each model.
	bandwidth map[string]float64
}

// cached is the traffic below which a case measures launches and caches.
const cached = 64 << 20

func row(cells ...string) { fmt.Println("|", strings.Join(cells, " | "), "|") }

func header(cells ...string) {
	row(cells...)
	fmt.Println(strings.Repeat("|---", len(cells)) + "|")
}

func micros(t float64) string { return fmt.Sprintf("%.1f", t) }

func (r *report) measureLimits(bytes int) error {
	r.bandwidth = map[string]float64{}
	fmt.Print("# Batched kernels on GPUs\n\n",
		"Times are µs a call, back to back, in the best of five rounds. A share is the bytes that a call\n",
		"must read and write, over its time, against the best read bandwidth measured on the device.\n",
		"It can pass 100% when the results stay in the cache.\n\n")
	header("backend", "device", "empty launch", "read bandwidth")
	for _, c := range r.cards {
		launch, read, err := c.limits(2 * bytes)
		if err != nil {
			return err
		}
		rate := float64(2*bytes) / read
		r.bandwidth[c.model()] = max(r.bandwidth[c.model()], rate)
		row(c.name(), c.model(), micros(launch), fmt.Sprintf("%.0f GB/s", rate/1e3))
	}
	fmt.Println()
	return nil
}

func (r *report) titles(first ...string) []string {
	for _, c := range r.cards {
		first = append(first, c.name(), "share")
	}
	return first
}

// measure returns the cells of a case, and the first card's time.
func (r *report) measure(c testCase) (cells []string, first float64, err error) {
	for k, card := range r.cards {
		t, err := card.time(c)
		if err != nil {
			return nil, 0, fmt.Errorf("%s: %w", card.name(), err)
		}
		share := ""
		if c.traffic() > cached {
			share = fmt.Sprintf("%.1f%%", 100*float64(c.traffic())/t/r.bandwidth[card.model()])
		}
		cells = append(cells, micros(t), share)
		if k == 0 {
			first = t
		}
	}
	return cells, first, nil
}

func (r *report) versus(cases []testCase, peers [][len(peerNames)]float64) error {
	titles := r.titles("vectors × length")
	if peers != nil {
		titles = append(titles, peerNames[:]...)
	}
	header(titles...)
	var logs [len(peerNames)]float64
	large := 0
	for k, c := range cases {
		cells, ours, err := r.measure(c)
		if err != nil {
			return err
		}
		if peers != nil {
			for p, t := range peers[k] {
				cells = append(cells, fmt.Sprintf("%s (%.2f×)", micros(t), t/ours))
				if c.traffic() > cached {
					logs[p] += math.Log(t / ours)
				}
			}
			if c.traffic() > cached {
				large++
			}
		}
		row(append([]string{c.shape()}, cells...)...)
	}
	if large > 0 {
		cells := append([]string{"geometric mean of the large shapes"}, make([]string, 2*len(r.cards))...)
		for _, sum := range logs {
			cells = append(cells, fmt.Sprintf("%.2f×", math.Exp(sum/float64(large))))
		}
		row(cells...)
	}
	return nil
}

func (r *report) alone(cases []testCase) error {
	header(r.titles("call", "type", "mode", "vectors × length")...)
	for _, c := range cases {
		cells, _, err := r.measure(c)
		if err != nil {
			return err
		}
		row(append([]string{c.call, c.elem, c.mode.String(), c.shape()}, cells...)...)
	}
	return nil
}
