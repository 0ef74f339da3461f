//go:build unix

package main

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"time"

	"github.com/mpipe-go/mpipe/assert"
	"github.com/mpipe-go/mpipe/bench/internal/measure"
	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/dist"
)

// A contestant returns the call that one rank repeats.
type contestant func(c *comm.Comm) func() error

// timed returns the mean time of a call on embedded ranks. Batches are whole
// tens, so that each has its share of safe points.
func timed(prepare contestant) func() (float64, error) {
	return func() (seconds float64, err error) {
		err = comm.Run(func(c *comm.Comm) error {
			call := prepare(c)
			if err := comm.Barrier(c); err != nil {
				return err
			}
			start, calls := time.Now(), 0
			for over := false; !over; {
				var err error
				for batch := calls/40*10 + 10; batch > 0 && err == nil; batch, calls = batch-1, calls+1 {
					err = call()
				}
				if err == nil {
					over, err = assert.Any(c, time.Since(start) >= *budget)
				}
				if err != nil {
					return err
				}
			}
			if c.Rank() == 0 {
				seconds = time.Since(start).Seconds() / float64(calls)
			}
			return nil
		}, comm.Ranks(*ranks))
		return seconds, err
	}
}

func uniform(check func(c *comm.Comm, v []float64, buffer *[]byte) (bool, error)) contestant {
	return func(c *comm.Comm) func() error {
		v, buffer := make([]float64, 1_000_000), []byte(nil)
		for i := range v {
			v[i] = float64(i)
		}
		return func() error {
			same, err := check(c, v, &buffer)
			if err == nil && !same {
				err = errors.New("equal values were found to differ")
			}
			return err
		}
	}
}

type object struct{ _ [4]int }

func (*object) Destroy() error { return nil }

func references(release bool) contestant {
	return func(c *comm.Comm) func() error {
		return func() error {
			ref, err := dist.New(c, new(object))
			if release {
				ref.Release()
			}
			return err
		}
	}
}

func safeReferences(c *comm.Comm) func() error {
	m := new(safeManager)
	return func() error {
		_, err := m.create(c)
		return err
	}
}

// liveHeap returns a live heap of 1 KiB nodes, an eighth of each being pointers.
func liveHeap(mebibytes int) any {
	type node struct {
		links [16]*node
		_     [896]byte
	}
	nodes := make([]*node, mebibytes<<10)
	for i := range nodes {
		nodes[i] = new(node)
		nodes[i].links[0] = nodes[i/2]
	}
	return nodes
}

func collectiveTable() error {
	fmt.Printf("\nMean µs a call on %d embedded ranks, beside SafeMPI's algorithms in Go.\n\n", *ranks)
	table := measure.NewTable(os.Stdout, "call", "mpipe", "SafeMPI's way", "ratio")
	row := func(name string, ours, theirs float64) {
		table.Row(name, measure.Micros(ours), measure.Micros(theirs), measure.Ratio(theirs/ours))
	}
	t, err := measure.Alternate(*rounds,
		timed(uniform(func(c *comm.Comm, v []float64, _ *[]byte) (bool, error) { return assert.Uniform(c, v) })),
		timed(uniform(safeUniform[[]float64])))
	if err != nil {
		return err
	}
	row("Uniform on 8 MB", t[0], t[1])

	for _, mebibytes := range []int{0, *heap} {
		live := liveHeap(mebibytes)
		runtime.GC()
		t, err := measure.Alternate(*rounds, timed(references(true)), timed(references(false)), timed(safeReferences))
		if err != nil {
			return err
		}
		runtime.KeepAlive(live)
		row(fmt.Sprintf("New and Release, %d MiB live", mebibytes), t[0], t[2])
		row(fmt.Sprintf("New and drop, %d MiB live", mebibytes), t[1], t[2])
	}
	return nil
}
