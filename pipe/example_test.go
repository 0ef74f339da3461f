package pipe_test

import (
	"errors"
	"fmt"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/pipe"
	"github.com/mpipe-go/mpipe/views"
)

// A Signal is a container of our own. Resize makes views.Resize work on it.
type Signal struct{ samples []float32 }

func (s *Signal) SendSpan() (pipe.Span[float32], error) { return pipe.SpanOf(s.samples), nil }
func (s *Signal) RecvSpan() (pipe.Span[float32], error) { return pipe.SpanOf(s.samples), nil }
func (s *Signal) Underlying() *Signal                   { return s }
func (s *Signal) Resize(n int) error                    { s.samples = make([]float32, n); return nil }

// NonEmpty is a stage of our own, which refuses an empty message.
func NonEmpty() pipe.Stage {
	return func(inner pipe.Layer) pipe.Layer { return nonEmpty{inner} }
}

type nonEmpty struct{ pipe.Layer }

func (l nonEmpty) Commit(n int) error {
	if n == 0 {
		return errors.New("nothing arrived")
	}
	return l.Layer.Commit(n)
}

func Example_ownContainerAndStage() {
	err := comm.Run(func(world *comm.Comm) error {
		if world.Rank() == 1 {
			return errors.Join(comm.Send(world, &Signal{[]float32{1, 2, 3}}, 0, 0), comm.Send(world, &Signal{}, 0, 0))
		}
		in := pipe.Pipe(pipe.New(&Signal{}), views.Resize(), NonEmpty())
		for range 2 {
			_, err := comm.Recv(world, in, 1, 0)
			fmt.Println(in.Underlying().samples, errors.Unwrap(err))
		}
		return nil
	}, comm.Ranks(2))
	fmt.Println(err)
	// Output:
	// [1 2 3] <nil>
	// [] nothing arrived
	// <nil>
}

func ExampleBuffer_Materialize() {
	in := pipe.Pipe(pipe.Of[int](nil), views.Resize(), NonEmpty())
	in.SetRecvCount(3)
	fmt.Println(in.Materialize(), in.Underlying())
	// Output: <nil> [0 0 0]
}
