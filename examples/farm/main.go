// Farm deals tasks of uneven cost to whichever rank is free, from a counter in a window.
//
//	farm -tasks 1000 -ranks 4
//	mpiexec -n 4 farm
//
// No rank is set aside to hand out the work. The last line of output has the number of tasks
// that were done, and the sum of their numbers.
package main

import (
	"fmt"
	"math"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/examples/internal/cli"
	"github.com/mpipe-go/mpipe/window"
)

var tasks = cli.Int("tasks", 1000, 0, math.MaxInt32, "how many tasks there are")

func main() { cli.Main("farm deals out tasks from a shared counter.", run) }

// work counts the steps in which some numbers reach 1 by the Collatz rule. Some tasks have a
// hundred times as many numbers as others.
func work(task int) (steps int) {
	for i := range 1 + task*task%101 {
		for n := task + i + 1; n != 1; steps++ {
			if n%2 == 0 {
				n /= 2
			} else {
				n = 3*n + 1
			}
		}
	}
	return steps
}

func run(world *comm.Comm) error {
	counter, err := window.New[int](world, 1)
	if err != nil {
		return err
	}
	var done, sum, steps int
	err = counter.LockAll(func(e window.Epoch[int]) error {
		for {
			task, err := e.FetchAndOp(1, 0, 0, comm.Sum) // adds 1 to rank 0's element 0
			if err != nil || task >= *tasks {
				return err
			}
			done, sum, steps = done+1, sum+task, steps+work(task)
		}
	})
	if err != nil {
		return err
	}
	totals, err := comm.ReduceValue(world, [3]int{steps, done, sum}, comm.Each[[3]int](comm.Sum[int]), 0)
	if err == nil && world.Rank() == 0 {
		_, err = fmt.Printf("steps=%d\ntasks=%d sum=%d\n", totals[0], totals[1], totals[2])
	}
	return err
}
