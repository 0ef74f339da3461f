package comm_test

import (
	"fmt"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/pipe"
	"github.com/mpipe-go/mpipe/views"
)

// example runs a job on three ranks.
func example(rank func(world *comm.Comm) error) {
	if err := comm.Run(rank, comm.Ranks(3)); err != nil {
		fmt.Println(err)
	}
}

func Example() {
	err := comm.Run(func(world *comm.Comm) error {
		sum, err := comm.AllreduceValue(world, world.Rank()+1, comm.Sum)
		if world.Rank() == 0 {
			fmt.Println(sum)
		}
		return err
	}, comm.Ranks(4))
	fmt.Println(err)
	// Output:
	// 10
	// <nil>
}

func ExampleRecv() {
	example(func(world *comm.Comm) error {
		const readings comm.Tag[float64] = 7
		switch world.Rank() {
		case 1:
			return comm.SendSlice(world, []float64{1.5, 2.5}, 0, readings)
		case 0:
			in := pipe.Pipe(pipe.Of[float64](nil), views.Resize())
			status, err := comm.Recv(world, in, comm.AnySource, readings)
			fmt.Println(in.Underlying(), "from rank", status.Source)
			return err
		}
		return nil
	})
	// Output: [1.5 2.5] from rank 1
}

func ExampleWaitAll() {
	example(func(world *comm.Comm) error {
		next, previous := (world.Rank()+1)%3, (world.Rank()+2)%3
		out, in := []int{world.Rank()}, make([]int, 1)
		err := comm.WaitAll(
			comm.Irecv(world, pipe.Of(in), previous, 0),
			comm.Isend(world, pipe.Of(out), next, 0),
		)
		if world.Rank() == 0 {
			fmt.Println(in)
		}
		return err
	})
	// Output: [2]
}

func ExampleAllgatherv() {
	example(func(world *comm.Comm) error {
		mine := make([]int, world.Rank())
		var counts []int
		all := pipe.Pipe(pipe.Of[int](nil), views.Resize(), views.AutoCounts(&counts))
		err := comm.Allgatherv(world, pipe.Of(mine), all)
		if world.Rank() == 0 {
			fmt.Println(len(all.Underlying()), counts)
		}
		return err
	})
	// Output: 3 [0 1 2]
}

func ExampleFunc() {
	type span struct{ Lo, Hi float64 }
	hull := comm.Func(func(a, b span) span { return span{min(a.Lo, b.Lo), max(a.Hi, b.Hi)} })
	example(func(world *comm.Comm) error {
		x := float64(world.Rank())
		all, err := comm.AllreduceValue(world, span{x, x + 0.5}, hull)
		if world.Rank() == 0 {
			fmt.Println(all)
		}
		return err
	})
	// Output: {0 2.5}
}

func ExampleAlltoallSparse() {
	example(func(world *comm.Comm) error {
		got, err := comm.AlltoallSparse(world, map[int][]int{world.Rank() / 2: {world.Rank() * 10}})
		if world.Rank() == 0 {
			fmt.Println(got)
		}
		return err
	})
	// Output: map[0:[0] 1:[10]]
}

func ExampleComm_Cart() {
	example(func(world *comm.Comm) error {
		ring, err := world.Cart([]int{0}, []bool{true})
		if err != nil {
			return err
		}
		from, to := ring.Shift(0, 1)
		x := world.Rank()
		_, err = comm.Sendrecv(ring.Comm, views.Value(&x), to, 0, views.Value(&x), from, 0)
		if world.Rank() == 0 {
			fmt.Println(x)
		}
		return err
	})
	// Output: 2
}

func ExampleAllreduceInit() {
	example(func(world *comm.Comm) error {
		residual := []float64{1}

		sum, err := comm.AllreduceInit(world, pipe.Of(residual), pipe.Of(residual), comm.Sum)
		for step := 0; step < 2 && err == nil; step++ {
			_, err = sum.Run()
		}

		if world.Rank() == 0 {
			fmt.Println(residual)
		}
		return err
	})
	// Output: [9]
}

func ExampleEach() {
	err := comm.Run(func(world *comm.Comm) error {
		px, py, pz := 1.0, float64(world.Rank()), 0.5
		momentum, err := comm.AllreduceValue(world, [3]float64{px, py, pz}, comm.Each[[3]float64](comm.Sum[float64]))
		if world.Rank() == 0 {
			fmt.Println(momentum)
		}
		return err
	}, comm.Ranks(4))
	if err != nil {
		fmt.Println(err)
	}
	// Output: [4 6 2]
}

func ExampleComm_Graph() {
	example(func(world *comm.Comm) error {
		destinations, mine := [][]int{{1, 2}, {2}, {}}[world.Rank()], []int{10 * world.Rank()}

		graph, err := world.Graph(nil, destinations)
		if err != nil {
			return err
		}
		theirs := views.Auto[int]()
		err = comm.NeighborAllgatherv(graph, pipe.Of(mine), theirs)

		if world.Rank() == 2 {
			fmt.Println(theirs.Underlying())
		}
		return err
	})
	// Output: [0 10]
}
