//go:build unix

package main

import (
	"embed"
	"fmt"
	"log"
	"math"
	"os"
	"time"

	"github.com/mpipe-go/mpipe/bench/internal/measure"
	"github.com/mpipe-go/mpipe/bench/internal/peer"
)

//go:embed peers
var sources embed.FS

func startCereal(dir string) (*peer.Process, error) {
	program, err := peer.Compile(dir, sources, "g++", "peers/cereal.cpp", "-std=c++20", "-DNDEBUG")
	if err != nil {
		return nil, err
	}
	return peer.Start(program)
}

// mean returns the mean time of f over a long run. The best of short samples would
// fall between garbage collections, and leave out their cost.
func (c valueCase) mean(f roundTrip) func() (float64, error) {
	return func() (float64, error) {
		if f == nil {
			return math.NaN(), nil
		}
		tally, err := f()
		start, calls := time.Now(), 0
		for err == nil && (calls == 0 || time.Since(start) < *budget) {
			for batch := calls/4 + 1; batch > 0 && err == nil; batch, calls = batch-1, calls+1 {
				tally, err = f()
			}
		}
		return time.Since(start).Seconds() / float64(calls), c.verify(tally, err)
	}
}

func (c valueCase) verify(tally float64, err error) error {
	if err == nil && tally != c.tally {
		return fmt.Errorf("%s: a contestant's tally is %v, not %v", c.name, tally, c.tally)
	}
	return err
}

func encodingTable() error {
	dir, err := os.MkdirTemp("", "values")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	cereal, err := startCereal(dir)
	if err != nil {
		log.Printf("leaving out cereal, which needs g++ and libcereal-dev: %v", err)
	} else {
		defer cereal.Close()
	}

	fmt.Print("Encoding plus decoding, mean µs. The piped column builds both pipes each time, and copies the message once.\n",
		"Copying alone is what any codec must do: fill a new map from the old, or copy the floats twice, into a new slice.\n\n")
	table := measure.NewTable(os.Stdout, "value", "ser", "ser, piped", "ser/portable MessagePack",
		"cereal, new stream", "cereal, reused buffer", "copying alone", "ser vs new stream", "ser vs reused buffer")
	var overNew, overReused []float64
	for i, c := range valueCases() {
		ask := func(reuse int) func() (float64, error) {
			return func() (seconds float64, err error) {
				if cereal == nil {
					return math.NaN(), nil
				}
				var tally float64
				err = cereal.Ask(fmt.Sprint(i, reuse, budget.Seconds()), &seconds, &tally)
				return seconds, c.verify(tally, err)
			}
		}
		t, err := measure.Alternate(*rounds, c.mean(c.exact), c.mean(c.piped), c.mean(c.msgpacked), ask(0), ask(1), c.mean(c.floor))
		if err != nil {
			return err
		}
		overNew, overReused = append(overNew, t[3]/t[0]), append(overReused, t[4]/t[0])
		row := []string{c.name}
		for _, seconds := range t {
			row = append(row, measure.Micros(seconds))
		}
		table.Row(append(row, measure.Ratio(overNew[i]), measure.Ratio(overReused[i]))...)
	}
	table.Row("geometric mean", "", "", "", "", "", "", measure.Ratio(measure.GeoMean(overNew)), measure.Ratio(measure.GeoMean(overReused)))
	return nil
}
