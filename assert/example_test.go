package assert_test

import (
	"fmt"

	"github.com/mpipe-go/mpipe/assert"
	"github.com/mpipe-go/mpipe/comm"
)

func Example() {
	err := comm.Run(func(world *comm.Comm) error {
		settings := map[string]float64{"dt": 0.01, "tol": 1e-8}
		same, err := assert.Uniform(world, settings)
		assert.That(world, err == nil && same, "the ranks read different settings")
		assert.That(world, settings["dt"] > 0)

		diverged, err := assert.Any(world, world.Rank() == 2)
		if world.Rank() == 0 {
			fmt.Println(same, diverged)
		}
		return err
	}, comm.Ranks(3))
	if err != nil {
		fmt.Println(err)
	}
	// Output: true true
}

func ExampleCheck() {
	err := comm.Run(func(world *comm.Comm) error {
		rows := 2 - world.Rank()
		if err := assert.Check(world, rows > 0); world.Rank() == 0 {
			fmt.Println(err)
		}
		return nil
	}, comm.Ranks(4))
	if err != nil {
		fmt.Println(err)
	}
	// Output: assert: false on ranks 2, 3: assertion failed at example_test.go:32: rows > 0
}

func ExampleDiffering() {
	err := comm.Run(func(world *comm.Comm) error {
		version := []string{"1.1", "1.2", "1.2", "1.2"}[world.Rank()]
		odd, err := assert.Differing(world, version)
		if world.Rank() == 3 {
			fmt.Println(odd)
		}
		return err
	}, comm.Ranks(4))
	if err != nil {
		fmt.Println(err)
	}
	// Output: [0]
}
