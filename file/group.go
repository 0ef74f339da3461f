package file

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"syscall"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/internal/compound"
	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/job/site"
	"github.com/mpipe-go/mpipe/internal/transport"
)

// A group is the ranks that use a file, on a communicator of their own whose context never ends.
// Each of its methods is collective, and fails alike on all ranks.
type group struct{ *comm.Comm }

// newGroup is the step of a call at which a rank may give up, if the others are late.
func newGroup(c *comm.Comm) (group, error) {
	// An unchecked Dup does not tell the other ranks that one has given up on it.
	if compound.Err(c) == nil && !compound.Impl.Link(c).(transport.Link).Info().Checked {
		patient := group{c.WithContext(context.Background())}
		if err := patient.arrive(c.Context()); err != nil {
			return group{}, atCaller(err)
		}
		c = patient.Comm
	}
	own, err := c.Dup()
	if err != nil {
		return group{}, err
	}
	return group{own.WithContext(context.Background())}, nil
}

// inGroup runs a whole call, whose terms all ranks must have in common, in a new group.
func inGroup(c *comm.Comm, terms string, call func(group) error) error {
	g, err := newGroup(c)
	if err != nil {
		return err
	}
	if err = g.compare(terms); err == nil {
		err = call(g)
	}
	return atCaller(cmp.Or(err, g.Free()))
}

// atCaller gives an error the name and line of the user's call, unless it has them.
func atCaller(err error) error {
	if _, has := errors.AsType[*comm.Error](err); has || err == nil {
		return err
	}
	call, line := site.Here()
	return &comm.Error{Call: call, Line: line, Err: err}
}

// arrive waits for the other ranks for as long as a context allows. If one gives up, the call
// fails on all, so that none needs that rank's part in it.
func (g group) arrive(ctx context.Context) error {
	if err := comm.Barrier(g.WithContext(ctx)); err != nil {
		// This call gives up at once too, and is completed in the background.
		_, _ = comm.AllreduceValue(g.WithContext(ctx), g.Rank(), comm.Min)
		return err
	}
	rank, err := comm.AllreduceValue(g.Comm, g.Size(), comm.Min)
	if err == nil && rank < g.Size() {
		err = job.Errorf(job.ErrCanceled, "rank %d gave up on the call, since its context ended", rank)
	}
	return err
}

// compare fails unless all ranks describe their call in the same words.
func (g group) compare(terms string) error {
	first, err := comm.BcastSlice(g.Comm, []byte(terms), 0)
	if err != nil {
		return err
	}
	if string(first) != terms {
		err = job.Errorf(job.ErrMismatch, "it has %.300s, but rank 0 has %.300s", terms, first)
	}
	return g.firstError(err)
}

// causes are what errors.Is finds in an error, in a form that can be sent.
type causes struct {
	classes byte
	errno   syscall.Errno
	isCut   bool
}

// firstError returns nil if own is nil on all ranks, and otherwise the lowest rank's error.
func (g group) firstError(own error) error {
	rank, found := g.Size(), causes{classes: job.ClassOf(own), isCut: errors.Is(own, io.ErrUnexpectedEOF)}
	if found.errno, _ = errors.AsType[syscall.Errno](own); own != nil {
		rank = g.Rank()
	}
	rank, err := comm.AllreduceValue(g.Comm, rank, comm.Min)
	if err != nil || rank == g.Size() {
		return err
	}
	found, errCauses := comm.BcastValue(g.Comm, found, rank)
	text, errText := comm.BcastSlice(g.Comm, fmt.Append(nil, own), rank)
	if err := cmp.Or(errCauses, errText); err != nil {
		return err
	}
	err = job.WithClass(found.classes, fmt.Errorf("on rank %d, %s", rank, text))
	if found.errno != 0 {
		err = job.Errorf(found.errno, "%w", err)
	}
	if found.isCut {
		err = job.Errorf(io.ErrUnexpectedEOF, "%w", err)
	}
	return err
}

// onRoot has rank 0 do something while the others wait.
func (g group) onRoot(f func() error) (err error) {
	if g.Rank() == 0 {
		err = f()
	}
	return g.firstError(err)
}

func badArgument(format string, args ...any) error {
	return job.Errorf(job.ErrArgument, format, args...)
}
