package ser_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/pipe"
	"github.com/mpipe-go/mpipe/ser"
)

type Config struct {
	Name   string
	Limits map[string]float64
	OnDone func()
}

func Example() {
	err := comm.Run(func(world *comm.Comm) error {
		var cfg Config
		if world.Rank() == 0 {
			cfg = Config{Name: "heat", Limits: map[string]float64{"dt": 0.01}}
		}
		err := comm.Bcast(world, pipe.Pipe(ser.Value(&cfg), ser.Serialize()), 0)
		if world.Rank() == 2 {
			fmt.Println(cfg.Name, cfg.Limits)
		}
		return err
	}, comm.Ranks(3))
	if err != nil {
		fmt.Println(err)
	}
	// Output: heat map[dt:0.01]
}

func ExampleDeserialize() {
	err := comm.Run(func(world *comm.Comm) error {
		if world.Rank() == 1 {
			return comm.Send(world, pipe.Pipe(ser.Const([]string{"a", "b"}), ser.Serialize()), 0, 0)
		}
		in := ser.Deserialize[[]string]()
		_, err := comm.Recv(world, in, comm.AnySource, 0)
		fmt.Println(in.Underlying())
		return err
	}, comm.Ranks(2))
	if err != nil {
		fmt.Println(err)
	}
	// Output: [a b]
}

func ExampleDeserializeEach() {
	err := comm.Run(func(world *comm.Comm) error {
		name := fmt.Sprint("node", world.Rank())
		names := ser.DeserializeEach[string]()
		err := comm.Allgatherv(world, pipe.Pipe(ser.Value(&name), ser.Serialize()), names)
		if world.Rank() == 0 {
			fmt.Println(names.Underlying())
		}
		return err
	}, comm.Ranks(3))
	if err != nil {
		fmt.Println(err)
	}
	// Output: [node0 node1 node2]
}

func ExampleEach() {
	err := comm.Run(func(world *comm.Comm) error {
		files := [][]string{{"a.mtx"}, {"b.mtx", "c.mtx"}}
		mine := ser.Deserialize[[]string]()
		err := comm.Scatterv(world, pipe.Pipe(ser.Each(files), ser.Serialize()), mine, 0)
		if world.Rank() == 1 {
			fmt.Println(mine.Underlying())
		}
		return err
	}, comm.Ranks(2))
	if err != nil {
		fmt.Println(err)
	}
	// Output: [b.mtx c.mtx]
}

type Point struct{ X, Y int }

func ExampleRegister() {
	ser.Register[Point]()

	sent, got := []any{1, "two", &Point{3, 4}}, []any(nil)
	data, err := ser.Append(ser.Serialize(), nil, &sent)
	if err == nil {
		err = ser.Decode(ser.Serialize(), data, &got)
	}
	fmt.Println(got[0], got[1], got[2], err)
	// Output: 1 two &{3 4} <nil>
}

func ExampleAppend() {
	_, err := ser.Append(ser.Serialize(), nil, &[]Config{{}, {OnDone: func() {}}})
	fmt.Printf("%.66s\n", err)
	// Output: ser: []ser_test.Config[1].OnDone cannot travel: it is a function,
}

func Example_errors() {
	_ = comm.Run(func(world *comm.Comm) error {
		var failure error
		if world.Rank() == 0 {
			_, failure = os.Stat("input.dat")
		}
		err := comm.Bcast(world, pipe.Pipe(ser.Value(&failure), ser.Serialize()), 0)
		missing := errors.Is(failure, fs.ErrNotExist) // the same on every rank
		if world.Rank() == 1 {
			fmt.Println(missing, err)
		}
		return err
	}, comm.Ranks(2))
	// Output: true <nil>
}
