package portable_test

import (
	"fmt"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/pipe"
	"github.com/mpipe-go/mpipe/ser"
	"github.com/mpipe-go/mpipe/ser/portable"
)

type Result struct {
	Name     string  `json:"name"`
	Residual float64 `json:"residual"`
}

func Example() {
	err := comm.Run(func(world *comm.Comm) error {
		if world.Rank() == 1 {
			result := Result{"cg", 1e-9}
			return comm.Send(world, pipe.Pipe(ser.Value(&result), portable.MessagePack()), 0, 0)
		}
		in := ser.DeserializeAs[Result](portable.MessagePack())
		_, err := comm.Recv(world, in, 1, 0)
		fmt.Println(in.Underlying())
		return err
	}, comm.Ranks(2))
	if err != nil {
		fmt.Println(err)
	}
	// Output: {cg 1e-09}
}

func ExampleJSON() {
	data, err := ser.Append(portable.JSON(), nil, &Result{"cg", 2})
	fmt.Println(string(data), err)
	// Output: {"name":"cg","residual":2.0} <nil>
}
