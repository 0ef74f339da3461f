//go:build unix

package main

import (
	"fmt"
	"math"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/mpipe-go/mpipe/bench/internal/measure"
	"github.com/mpipe-go/mpipe/bench/internal/peer"
)

// compareHeat times the example as users run it: on two ranks of Open MPI beside peers/heat.c,
// or on one rank with a GPU beside plain CUDA. A step's time is the difference between a long
// run and a short one.
func compareHeat(dir string, p *peer.Process, table measure.Table) (err error) {
	if *heat == "" {
		*heat = filepath.Join(dir, "heat")
		if out, err := exec.Command("go", "build", "-o", *heat, "github.com/mpipe-go/mpipe/examples/heat").CombinedOutput(); err != nil {
			return fmt.Errorf("building heat: %w\n%s", err, out)
		}
	}
	launcher, backend, sides := []string{"mpiexec.openmpi", "-n", "2"}, "host", [][2]int{{64, 10_000}, {256, 150}}
	var inC string
	if *gpu {
		launcher, backend, sides = nil, "cuda", [][2]int{{128, 200_000}, {512, 5000}}
	} else if inC, err = peer.Compile(dir, peers, "mpicc.openmpi", "peers/heat.c", hostFlags()...); err != nil {
		return err
	}
	for _, side := range sides {
		n, steps := side[0], side[1]
		whole := func(steps int) func() (float64, error) {
			return func() (float64, error) {
				start := time.Now()
				_, err := output(launcher, *heat, "-ranks=1", "-backend", backend, "-o", filepath.Join(dir, "heat.png"), fmt.Sprint("-n=", n), fmt.Sprint("-steps=", steps))
				return time.Since(start).Seconds(), err
			}
		}
		theirs := func() (seconds float64, err error) {
			text, err := output(launcher, inC, fmt.Sprint(n), fmt.Sprint(steps))
			if err == nil {
				_, err = fmt.Sscan(text, &seconds)
			}
			return seconds, err
		}
		turns := *rounds
		if *gpu {
			if err := p.Ask(fmt.Sprint("prepare heat ", n+2), new(float64)); err != nil {
				return err
			}
			theirs, turns = peerTimer(p, 200), int(math.Ceil(float64(turns)/4))
		}
		best, err := measure.Alternate(turns, whole(2), whole(2+steps), theirs)
		if err != nil {
			return err
		}
		ours := (best[1] - best[0]) / float64(steps)
		table.Row(fmt.Sprintf("heat %d³", n), measure.Micros(ours), measure.Micros(best[2]), measure.Ratio(best[2]/ours))
	}
	return nil
}

func output(launcher []string, command ...string) (string, error) {
	words := slices.Concat([]string{"timeout", "300"}, launcher, command)
	out, err := exec.Command(words[0], words[1:]...).CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%v: %w\n%s", words, err, out)
	}
	return string(out), err
}
