package comm

import (
	"github.com/mpipe-go/mpipe/internal/compound"
	"github.com/mpipe-go/mpipe/internal/job"
)

// A plannedCall is a step of a halo or a move that passes data through shared memory. It is
// counted, traced and watched like any call.
type plannedCall struct {
	call
	on *Comm
}

func (compounds) NewCall(c compound.Comm) compound.Call { return &plannedCall{on: c.(*Comm)} }

func (x *plannedCall) Begin() (*job.Waiter, error) {
	if !x.open(x.on, x.on.admit()) {
		return nil, x.wrap(x.err)
	}
	return &x.waiter, nil
}

func (x *plannedCall) End(bytes int, err error) error {
	if x.traced {
		x.traced = false
		x.comm.world.tracer.Record(x.began, bytes)
	}
	x.leave()
	if err != nil {
		return x.wrap(err)
	}
	x.comm.process.Completed()
	return nil
}
