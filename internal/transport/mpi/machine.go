package mpi

import (
	"cmp"

	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/transport"
	"github.com/mpipe-go/mpipe/internal/transport/node"
)

func (l *link) Offer(c *transport.Collective) transport.Remarks {
	if !l.group.Whole() {
		return transport.Declines
	}
	return l.group.Offer(c)
}

// withinMachine runs a collective of a link whose group is whole.
func (l *link) withinMachine(w *job.Waiter, c *transport.Collective) error {
	switch outcome, err := l.group.Collective(w, c); {
	case err != nil:
		return l.outOfStep(err)
	case outcome == node.Declined:
		return l.byMPI(w, c)
	case outcome == node.NeedsHost:
		return l.onHostCopies(w, c)
	}
	return nil
}

// outOfStep ends the job after a device has failed in the middle of a collective, since the other ranks
// would take this one's next call for the rest of it.
func (l *link) outOfStep(err error) error {
	if l.e.Err() == nil {
		l.e.Fail(job.Failure(l.e.Rank, 1, err))
	}
	return err
}

// onHostCopies tries a collective again, with copies of those buffers that are on a device.
func (l *link) onHostCopies(w *job.Waiter, c *transport.Collective) error {
	send, recv := c.Send.Region, c.Recv.Region
	var errSend, errRecv error
	if !send.Plain() {
		c.Send.Region, errSend = mem.HostCopy(&send)
		defer func() { c.Send.Return(); c.Send.Region = send }()
	}
	if !recv.Plain() {
		c.Recv.Region, errRecv = mem.ScratchFor(&recv, false)
		defer func() { c.Recv.Return(); c.Recv.Region = recv }()
	}
	if err := cmp.Or(errSend, errRecv); err != nil {
		return l.outOfStep(err)
	}
	c.Met = false
	err := l.withinMachine(w, c)
	blocks := 1
	if c.Kind.Gathers() {
		blocks = l.size
	}
	for i := 0; i < blocks && err == nil && !recv.Plain(); i++ {
		dst, src := recv.Sub(c.Recv.Span(i)), c.Recv.Block(i)
		err = mem.Copy(&dst, &src, src.Len)
	}
	return err
}
