package mpi

import (
	"cmp"

	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/transport"
	"github.com/mpipe-go/mpipe/internal/transport/node"
)

// A collective takes the first of these ways that can serve it: NCCL, the shared memory of one
// machine, the leaders of several, and MPI's own call.

func (l *link) Offer(c *transport.Collective) transport.Remarks {
	if !l.group.Whole() {
		return transport.Declines | c.Whereabouts()
	}
	return l.group.Offer(c)
}

func (l *link) Collective(w *job.Waiter, c *transport.Collective) error {
	bytes := 0
	if c.Kind != transport.Barrier {
		bytes = c.Send.Size() + c.Recv.Size()
	}
	l.pace.step(bytes)
	if c.Met && c.Remarks&(transport.HasDevice|transport.HostOnly) == transport.HasDevice {
		if served, err := l.byNCCL(w, c); served || err != nil {
			return err
		}
	}
	switch {
	case l.group.Whole():
		return l.withinMachine(w, c)
	case l.takes(c, &c.Send.Region) && l.takes(c, &c.Recv.Region):
		return l.betweenMachines(w, c)
	}
	return l.onHostCopies(w, c, l.betweenMachines)
}

func (l *link) betweenMachines(w *job.Waiter, c *transport.Collective) error {
	if l.hierarchy.serves(c) {
		return l.byLeaders(w, c)
	}
	return l.byMPI(w, c)
}

// withinMachine runs a collective of a link whose group is whole.
func (l *link) withinMachine(w *job.Waiter, c *transport.Collective) error {
	switch outcome, err := l.group.Collective(w, c); {
	case err != nil:
		return l.outOfStep(err)
	case outcome == node.Declined:
		return l.onHostCopies(w, c, l.byMPI)
	case outcome == node.NeedsHost:
		c.Met = false
		return l.onHostCopies(w, c, l.withinMachine)
	}
	return nil
}

// outOfStep ends the job after any failure in the middle of a collective, since the other ranks
// would take this one's next call for the rest of it.
func (l *link) outOfStep(err error) error {
	if err != nil && l.e.Err() == nil {
		l.e.Fail(job.Failure(l.e.Rank, 1, err))
	}
	return err
}

// onHostCopies runs a collective with copies of those buffers that are not plain.
func (l *link) onHostCopies(w *job.Waiter, c *transport.Collective, run func(*job.Waiter, *transport.Collective) error) error {
	send, recv := c.Send.Region, c.Recv.Region
	var errSend, errRecv error
	if !send.Plain() {
		if c.Send.Region, errSend = mem.ScratchFor(&send, false); errSend == nil {
			errSend = mem.Copy(&c.Send.Region, &send, send.Len)
		}
		defer func() { c.Send.Return(); c.Send.Region = send }()
	}
	if !recv.Plain() {
		c.Recv.Region, errRecv = mem.ScratchFor(&recv, false)
		defer func() { c.Recv.Return(); c.Recv.Region = recv }()
	}
	if err := cmp.Or(errSend, errRecv); err != nil {
		return l.outOfStep(err)
	}
	err := run(w, c)
	if err != nil && l.e.Err() != nil {
		// MPI may still be using the copies.
		c.Send.Loan, c.Recv.Loan = nil, nil
	}
	blocks := 1
	if c.Kind.Gathers() {
		blocks = l.size
	}
	for i := 0; i < blocks && err == nil && !recv.Plain(); i++ {
		lo, n := c.Recv.Span(i)
		// Blocks that follow one another take one copy.
		for ; i+1 < blocks && (c.Recv.Counts == nil || c.Recv.Displs[i+1] == lo+n); i++ {
			n += c.Recv.BlockLen(i + 1)
		}
		dst, src := recv.Sub(lo, n), c.Recv.Sub(lo, n)
		err = mem.Copy(&dst, &src, n)
	}
	return err
}
