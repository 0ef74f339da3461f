package comm

import (
	"github.com/mpipe-go/mpipe/internal/compound"
	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/transport"
)

// A task is the operation of a request whose work another package does, such as writing a file.
type task struct {
	call
	work compound.Task
	done job.Event
}

func (compounds) Go(c compound.Comm, work compound.Task) any {
	on, t := c.(*Comm), &task{work: work}
	t.operation = t
	t.open(on, on.admit())
	t.waiter.Peer, t.waiter.Passive = transport.Nobody, true
	t.remember()
	go func() {
		work.Run()
		on.process.Signal(&t.done)
	}()
	return &Request{op: t.detach()}
}

func (t *task) ready() bool           { return t.comm == nil || t.done.Happened() }
func (t *task) events() [2]*job.Event { return [2]*job.Event{&t.done} }
func (t *task) await() error          { return t.waitUntilReady() }
func (t *task) bytes() int            { return t.work.Bytes() }
func (t *task) drop()                 { t.release() }

func (t *task) finish() (Status, error) {
	if t.err != nil {
		return Status{}, t.err
	}
	t.comm.process.Completed()
	n, err := t.work.Finish()
	return Status{Count: n}, withoutSite(err)
}

func (t *task) release() {
	t.close()
	t.leave()
}
