//go:build linux

package main

import (
	"fmt"
	"math"
	"runtime/debug"
	"strconv"
	"strings"
	"time"

	"github.com/mpipe-go/mpipe/bench/internal/measure"
	"github.com/mpipe-go/mpipe/comm"
)

// timeCases is one rank of our own contestant. args are the seconds to spend on
// a case, and then the cases as name:size.
func timeCases(c *comm.Comm, args []string) error {
	budget, err := strconv.ParseFloat(args[0], 64)
	if err != nil {
		return err
	}
	// The system takes a moment to spread unbound ranks over the cores.
	if _, err := best(c, func(int) error { return comm.Barrier(c) }, nil, 0.1); err != nil {
		return err
	}
	for _, arg := range args[1:] {
		name, size, _ := strings.Cut(arg, ":")
		n, err := strconv.Atoi(size)
		if err != nil {
			return err
		}
		seconds, err := timeCase(c, name, n, budget)
		if err != nil {
			return err
		}
		if c.Rank() == 0 && seconds > 0 {
			fmt.Println(arg, seconds)
		}
	}
	return nil
}

// timeCase returns zero for a case that is only a peer's.
func timeCase(c *comm.Comm, name string, n int, budget float64) (float64, error) {
	if strings.HasPrefix(name, "Window") {
		return timeWindow(c, name, n, budget)
	}
	run, sent, err := prepare(c, name, n)
	if err != nil || run == nil {
		return 0, err
	}
	return best(c, run, sent, budget)
}

// best returns the slowest rank's time for a call, in the best sample. The root
// moves on with each call, so that calls cannot pile up behind one another. sent is
// rewritten before each call, as a program would, and that is not timed.
func best(c *comm.Comm, run call, sent []float64, budget float64) (float64, error) {
	debug.FreeOSMemory() // so that the last case's arrays are not collected and released during this one
	least, spent := math.Inf(1), 0.0
	for reps, samples := 2, 0; samples < 2 || spent < budget; {
		if err := comm.Barrier(c); err != nil {
			return 0, err
		}
		start, rewriting := time.Now(), time.Duration(0)
		for i := range reps {
			if len(sent) > 0 {
				rewriting -= time.Since(start)
				clear(sent)
				rewriting += time.Since(start)
			}
			if err := run(i % c.Size()); err != nil {
				return 0, err
			}
		}
		took, err := comm.AllreduceValue(c, (time.Since(start) - rewriting).Seconds(), comm.Max)
		if err != nil {
			return 0, err
		}
		if spent += took; took < measure.Sample.Seconds() {
			reps *= 2
		} else {
			least, samples = min(least, took/float64(reps)), samples+1
		}
	}
	return least, nil
}
