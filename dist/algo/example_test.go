package algo_test

import (
	"fmt"
	"log"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/dist/algo"
)

// show gives each rank one of parts, and prints what f returns on each.
func show[T any](parts [][]T, f func(world *comm.Comm, part []T) ([]T, error)) {
	err := comm.Run(func(world *comm.Comm) (err error) {
		parts[world.Rank()], err = f(world, parts[world.Rank()])
		return err
	}, comm.Ranks(len(parts)))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(parts)
}

func ExampleSort() {
	show([][]int{{5, 1, 4, 1, 9}, {}, {2}}, func(world *comm.Comm, part []int) ([]int, error) {
		part, err := algo.Sort(world, part)
		if err != nil {
			return nil, err
		}
		return algo.Rebalance(world, part)
	})
	// Output: [[1 1] [2 4] [5 9]]
}

func ExampleExclusiveScan() {
	show([][]int{{3, 1}, {}, {4, 1}}, func(world *comm.Comm, lengths []int) ([]int, error) {
		err := algo.ExclusiveScan(world, lengths, 0, func(a, b int) int { return a + b })
		return lengths, err
	})
	// Output: [[0 3] [] [4 8]]
}

func ExampleShift() {
	show([][]int{{1, 2}, {}, {3, 4}}, func(world *comm.Comm, part []int) ([]int, error) {
		return algo.Shift(world, part, 1, -1)
	})
	// Output: [[-1 1] [] [2 3]]
}

func ExampleSum() {
	show([][]float64{{1e100, 0.25}, {-1e100, 0.5}}, func(world *comm.Comm, part []float64) ([]float64, error) {
		total, err := algo.Sum(world, part)
		return []float64{total}, err
	})
	// Output: [[0.75] [0.75]]
}
