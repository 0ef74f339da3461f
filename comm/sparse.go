package comm

import (
	"context"
	"slices"

	"github.com/samber/lo"

	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/mem/elem"
	"github.com/mpipe-go/mpipe/internal/transport"
	"github.com/mpipe-go/mpipe/pipe"
)

var sparseForm = newForm("AlltoallSparse", transport.Barrier)

// AlltoallSparse sends each slice to the rank that is its key, and returns what
// this rank gets, by sender. Empty slices are not sent. No rank need know who
// will send to it, and the cost follows the number of partners, plus the
// logarithm of the number of ranks: the ranks receive what has arrived, and
// count the messages still under way in a reduction, until there are none.
func AlltoallSparse[T any](c *Comm, send map[int][]T) (map[int][]T, error) {
	k := c.collective(sparseForm, 0)
	defer k.release()
	k.Terms.Elem = elem.Of[T]()
	k.Terms.Bad = job.Argument(k.Terms.Elem.Err)
	for to := range send {
		if k.comm != nil && uint(to) >= uint(c.size) {
			k.Terms.Bad = badArgument("the key %d is no rank: the communicator has ranks 0 to %d", to, c.size-1)
		}
	}
	// This is compound.Run's choice. Run itself would not do: its body has no way to
	// keep a communicator from one call to the next.
	if !k.Terms.Private {
		k.action = openPrivate
		if err := k.do(); err != nil {
			return nil, err
		}
		return exchangeSparse(c.private, send)
	}

	// The exchange may outlive the caller, so it sends copies.
	copied := lo.MapValues(send, func(s []T, _ int) []T { return slices.Clone(s) })
	var got map[int][]T
	err := k.doWithBody(func(who *caller) (err error) {
		if err = openPrivate(k); err == nil {
			got, err = exchangeSparse(who.inner(c.private.link), copied)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return got, nil
}

// exchangeSparse begins once all the ranks are in the call, and so are done with
// the last exchange. It can therefore neither wait long nor meet a stray message.
func exchangeSparse[T any](private *Comm, send map[int][]T) (map[int][]T, error) {
	reqs := make([]*Request, 0, 2*len(send))
	for to, s := range send {
		if len(s) > 0 {
			reqs = append(reqs, Isend(private, pipe.Of(s), to, 0))
		}
	}
	got, sent := map[int][]T{}, len(reqs)
	for underWay := 1; underWay != 0; {
		// The reduction does the waiting. To yield after each probe as well would make
		// the exchange several times slower where ranks share cores.
		status, found, err := private.probeOnce(elem.Of[T](), AnySource, 0, false)
		if found {
			got[status.Source] = make([]T, status.Count)
			reqs = append(reqs, Irecv(private, pipe.Of(got[status.Source]), status.Source, 0))
		} else if err == nil {
			underWay, err = AllreduceValue(private, sent-len(got), Sum)
		}
		if err != nil {
			return nil, err
		}
	}
	return got, WaitAll(reqs...)
}

// openPrivate makes the communicator for sparse exchanges, if there is none. It
// returns only once all ranks have called it, which unchecked ranks need a
// barrier for.
func openPrivate(k *collective) error {
	c := k.comm
	if c.private != nil {
		if c.checked {
			return nil
		}
		return c.link.Collective(&k.runner, &k.Collective)
	}
	_, err := c.privateLink(&k.runner)
	return err
}

// privateLink returns the link of c.private. If there is none it makes one, which all the
// ranks must then do in the same collective.
func (c *Comm) privateLink(w *job.Waiter) (transport.Link, error) {
	if c.private == nil {
		link, err := c.link.Dup(w)
		if err != nil {
			return nil, err
		}
		c.private = c.WithContext(context.Background()).derive(link)
	}
	return c.private.link, nil
}
