// Command refs manages sub-communicators and device views by reference.
//
// In each round the ranks form teams, and each team sums a field that lives on
// a device. A field holds its team's reference, rank 0 keeps each field one
// round longer than the others, and nothing is freed by hand: every field and
// team is destroyed on all ranks together once the last one has let go.
package main

import (
	"errors"
	"fmt"

	"github.com/mpipe-go/mpipe/assert"
	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/dist"
	"github.com/mpipe-go/mpipe/examples/internal/cli"
	"github.com/mpipe-go/mpipe/pipe"
	"github.com/mpipe-go/mpipe/views"
)

type logger func(format string, args ...any)

type team struct {
	comm  *comm.Comm
	round int
	log   logger
}

func (t *team) Destroy() error {
	t.log("destroy team %d", t.round)
	return t.comm.Free()
}

type field[B device.Backend] struct {
	view  device.View[float64, B]
	team  *dist.Ref[*team]
	round int
	log   logger
}

func (f *field[B]) Destroy() error {
	f.log("destroy field %d", f.round)
	f.team.Release()
	return f.view.Free()
}

// sum leaves in each element the number of ranks in the team.
func (f *field[B]) sum() error {
	if err := f.view.Fill(1); err != nil {
		return err
	}
	return f.team.Use(func(t *team) error {
		buf := pipe.Pipe(f.view, views.Kokkos())
		if err := comm.Allreduce(t.comm, buf, buf, comm.Sum); err != nil {
			return err
		}
		same, err := assert.Uniform(t.comm, f.view)
		assert.That(t.comm, err == nil && same)
		sums, err := f.view.ToSlice()
		if err == nil {
			f.log("round %d: the team's sum is %v", f.round, sums[0])
		}
		return err
	})
}

func newField[B device.Backend](world *comm.Comm, q *device.Queue[B], round int, log logger) (*dist.Ref[*field[B]], error) {
	sub, err := world.Split(world.Rank()%round, world.Rank())
	if err != nil {
		return nil, err
	}
	members, err := dist.New(world, &team{sub, round, log})
	if err != nil {
		return nil, errors.Join(err, sub.Free())
	}
	view, err := device.NewView[float64](q, 1024)
	if err != nil {
		return nil, err
	}
	return dist.New(world, &field[B]{view, members, round, log})
}

func run[B device.Backend](world *comm.Comm) error {
	log := func(format string, args ...any) {
		if world.Rank() == 0 {
			fmt.Printf(format+"\n", args...)
		}
	}
	q, err := device.Open[B](device.ForRank(world))
	if err != nil {
		return err
	}
	// Hooks run newest first, so the queue outlives the surviving fields.
	world.AtShutdown(q.Close)

	var kept *dist.Ref[*field[B]]
	for round := 1; round <= 3; round++ {
		ref, err := newField(world, q, round, log)
		if err != nil {
			return err
		}
		if err := ref.Use((*field[B]).sum); err != nil {
			return err
		}
		// The other ranks leave theirs to the garbage collector.
		if world.Rank() == 0 {
			kept.Release()
			kept = ref
		}
		if err := dist.CheckAndDestroy(world); err != nil {
			return err
		}
	}
	defer kept.Release()
	log("%d objects are left for shutdown", dist.Default(world).Len())
	return nil
}

func main() {
	cli.Main("refs manages teams and their fields by reference.", cli.Backend(run[device.Host], run[device.CUDA], run[device.OpenCL]))
}
