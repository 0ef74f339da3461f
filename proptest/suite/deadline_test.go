package suite_test

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/pipe"
	"github.com/mpipe-go/mpipe/proptest"
)

// A timedMessage goes from each rank to the next.
type timedMessage struct {
	Length      int
	Synchronous bool
	// Delay comes before the send. The receive gives up after each of Deadlines in
	// turn, and then waits for as long as it takes. All are in microseconds.
	Delay     int
	Deadlines []int
	// Probes says that the receive asks for the length first.
	Probes bool
}

func (m timedMessage) send(c *comm.Comm, tag comm.Tag[int64], data []int64) error {
	time.Sleep(time.Duration(m.Delay) * time.Microsecond)
	to := (c.Rank() + 1) % c.Size()
	if m.Synchronous {
		return comm.Ssend(c, pipe.Of(data), to, tag)
	}
	return comm.SendSlice(c, data, to, tag)
}

func (m timedMessage) receive(c *comm.Comm, from int, tag comm.Tag[int64]) ([]int64, error) {
	attempt := func(c *comm.Comm) ([]int64, error) {
		if !m.Probes {
			got, _, err := comm.RecvSlice(c, nil, from, tag)
			return got, err
		}
		status, err := comm.Probe(c, comm.AnySource, tag)
		got := make([]int64, status.Count)
		if err == nil {
			_, err = comm.Recv(c, pipe.Of(got), status.Source, tag)
		}
		return got, err
	}
	for _, deadline := range m.Deadlines {
		ctx, cancel := context.WithTimeout(context.Background(), time.Duration(deadline)*time.Microsecond)
		got, err := attempt(c.WithContext(ctx))
		if cancel(); !errors.Is(err, context.DeadlineExceeded) {
			return got, err
		}
	}
	return attempt(c)
}

// Each tag has a goroutine that sends its messages, and one that receives them.
func TestDeadlinesLoseNoMessageAmongManyGoroutines(t *testing.T) {
	effort(t, 0.5, 0.2)
	message := rapid.Custom(func(t *rapid.T) timedMessage {
		return timedMessage{
			length(t, 8), oneIn(t, "synchronous", 3), pick(t, "delay", 0, 0, 50, 1000),
			rapid.SliceOfN(rapid.IntRange(0, 300), 0, 3).Draw(t, "deadlines"), oneIn(t, "probes", 3),
		}
	})
	proptest.Check(t, func(t *rapid.T, _ int) [][]timedMessage {
		tags := pick(t, "tags", 1, 3, 40)
		return rapid.SliceOfN(rapid.SliceOfN(message, 1, 3), tags, tags).Draw(t, "messages")
	}, func(c *comm.Comm, streams [][]timedMessage) error {
		from, errs := (c.Rank()+c.Size()-1)%c.Size(), make([]error, 2*len(streams))
		var wg sync.WaitGroup
		for tag, stream := range streams {
			wg.Go(func() {
				for i, m := range stream {
					errs[2*tag] = cmp.Or(errs[2*tag], m.send(c, comm.Tag[int64](tag), generate(m.Length, integer[int64], c.Rank(), tag, i)))
				}
			})
			wg.Go(func() {
				for i, m := range stream {
					got, err := m.receive(c, from, comm.Tag[int64](tag))
					errs[2*tag+1] = cmp.Or(errs[2*tag+1], err, compare("the message", got, generate(m.Length, integer[int64], from, tag, i)))
				}
			})
		}
		wg.Wait()
		return cmp.Or(errs...)
	})
}
