package comm

import (
	"cmp"
	"context"

	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/transport"
)

// create completes a collective call that makes a communicator. makeLink returns
// nil on a rank that is not to be a member.
func (k *collective) create(makeLink func(transport.Link, *job.Waiter) (transport.Link, error)) (*Comm, error) {
	defer k.release()
	c := k.comm
	var made *Comm
	err := k.doWithBody(func(who *caller) error {
		link, err := makeLink(c.link, &k.runner)
		if err == nil && link != nil {
			made, err = who.deliver(link)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return made, nil
}

// deliver returns the communicator of a new link, for the caller.
//
// A member that gave up never gets the communicator, so it could join none of its
// collectives, not even Free. The members therefore ask each other whether all
// are still there, and otherwise free the link at once. Unchecked ranks may not
// ask, so there the one that gave up frees its own end only.
func (who *caller) deliver(link transport.Link) (*Comm, error) {
	made, present := who.comm.derive(link), who.stay()
	firstAbsent := made.size
	if !present {
		firstAbsent = made.rank
	}
	if made.checked {
		var err error
		if firstAbsent, err = AllreduceValue(who.inner(link), firstAbsent, Min); err != nil {
			return nil, err
		}
	}
	if firstAbsent == made.size {
		return made, nil
	}
	why := job.Errorf(ErrClosed, "the communicator cannot be used: world rank %d gave up on the call that made it, as its context ended",
		link.WorldRank(firstAbsent))
	if err := made.WithContext(context.Background()).Free(); err != nil || !present {
		return nil, cmp.Or(err, who.Context.Err())
	}
	return who.comm.refusing(made.rank, made.size, why), nil
}

// refusing returns a communicator of c's job that fails every call with err. It
// does so by having a process of its own, which has stopped.
func (c *Comm) refusing(rank, size int, err error) *Comm {
	stopped := &job.Process{Rank: c.process.Rank, Engine: c.process.Engine}
	stopped.Stop(err)
	return &Comm{core: &core{link: c.World().link, process: stopped, world: c.world, rank: rank, size: size}, ctx: c.ctx}
}
