package comm

import (
	"github.com/mpipe-go/mpipe/internal/compound"
	"github.com/mpipe-go/mpipe/internal/job"
)

// An outerCall is a call of another package's, such as a step of a halo that passes data through
// shared memory. It is counted, traced and watched like any call.
type outerCall struct {
	call
	on *Comm
}

func (compounds) NewCall(c compound.Comm) compound.Call { return &outerCall{on: c.(*Comm)} }

func (compounds) AtShutdown(c compound.Comm, hook func() error) (remove func()) {
	w := c.(*Comm).world
	w.addHook(&hook)
	return func() { w.removeHook(&hook) }
}

func (x *outerCall) Begin() (*job.Waiter, error) {
	if !x.open(x.on, x.on.admit()) {
		return nil, x.wrap(x.err)
	}
	return &x.waiter, nil
}

func (x *outerCall) End(bytes int, err error) error {
	if x.traced {
		x.traced = false
		x.comm.world.tracer.Record(x.began, bytes)
	}
	x.leave()
	if err != nil {
		return x.wrap(withoutSite(err))
	}
	x.comm.process.Completed()
	return nil
}

// withoutSite returns the cause of an inner call's error, to which the outer call adds its own name and line.
func withoutSite(err error) error {
	if e, ok := err.(*Error); ok && e.Ranks == nil { //nolint:errorlint // a wrapped one is another rank's failure
		return e.Err
	}
	return err
}
