package pipe_test

import (
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/device"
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

// Checksum is a stage that stores the CRC-32 of each message in *sum.
func Checksum(sum *uint32) pipe.Stage {
	return func(inner pipe.Layer) pipe.Layer { return &checksum{Layer: inner, sum: sum} }
}

type checksum struct {
	pipe.Layer
	sum       *uint32
	receiving pipe.Region
}

func (c *checksum) store(data []byte) error {
	*c.sum = crc32.ChecksumIEEE(data)
	return nil
}

func (c *checksum) SendRegion() (pipe.Region, error) {
	r, err := c.Layer.SendRegion()
	if err != nil {
		return r, err
	}
	if err := pipe.Read(r, c.store); err != nil {
		r.Release()
		return pipe.Region{}, err
	}
	return r, nil
}

func (c *checksum) RecvRegion() (r pipe.Region, err error) {
	c.receiving, err = c.Layer.RecvRegion()
	return c.receiving, err
}

func (c *checksum) Commit(n int) error {
	arrived, err := c.receiving.Prefix(n)
	if err == nil {
		err = pipe.Read(arrived, c.store)
	}
	if err != nil {
		return err
	}
	return c.Layer.Commit(n)
}

func ExampleRead() {
	var sent, received uint32
	err := comm.Run(func(world *comm.Comm) error {
		if world.Rank() == 0 {
			column := device.ViewOf([]byte("1.2.3.4.5.6.7.8.9."), 9, 2).Index(1, 0)
			return comm.Send(world, pipe.Pipe(column, views.Kokkos(), Checksum(&sent)), 1, 0)
		}
		_, err := comm.Recv(world, pipe.Pipe(pipe.Of(make([]byte, 100)), Checksum(&received)), 0, 0)
		return err
	}, comm.Ranks(2))
	fmt.Printf("%x %x %v\n", sent, received, err)
	// Output: cbf43926 cbf43926 <nil>
}

func ExampleBuffer_Materialize() {
	in := pipe.Pipe(pipe.Of[int](nil), views.Resize(), NonEmpty())
	in.SetRecvCount(3)
	fmt.Println(in.Materialize(), in.Underlying())
	// Output: <nil> [0 0 0]
}
