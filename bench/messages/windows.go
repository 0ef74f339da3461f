//go:build linux

package main

import (
	"cmp"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/window"
)

// timeWindow times an access of n elements to the next rank, in one long epoch or in one of its own.
func timeWindow(c *comm.Comm, name string, n int, budget float64) (seconds float64, err error) {
	w, err := window.New[float64](c, n)
	if err != nil {
		return 0, err
	}
	values, next := numbers(n), (c.Rank()+1)%c.Size()
	put := func(e window.Epoch[float64]) error { return e.Put(values, next, 0) }
	switch name {
	case "WindowLockedPut":
		seconds, err = best(c, func(int) error { return w.Lock(next, put) }, nil, budget)
	case "WindowFencedPut":
		seconds, err = best(c, func(int) error { return w.Fence(put) }, nil, budget)
	default:
		err = w.LockAll(func(e window.Epoch[float64]) (err error) {
			seconds, err = best(c, map[string]call{
				"WindowPut":        func(int) error { return put(e) },
				"WindowGet":        func(int) error { return e.Get(values, next, 0) },
				"WindowAccumulate": func(int) error { return e.Accumulate(values, next, 0, comm.Sum) },
				"WindowFetchAndOp": func(int) error { return drop(e.FetchAndOp(1, next, 0, comm.Sum)) },
			}[name], nil, budget)
			return err
		})
	}
	return seconds, cmp.Or(err, w.Free())
}
