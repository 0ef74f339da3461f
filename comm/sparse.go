package comm

import (
	"context"

	"github.com/mpipe-go/mpipe/internal/mem/elem"
	"github.com/mpipe-go/mpipe/internal/transport"
	"github.com/mpipe-go/mpipe/pipe"
)

var sparseForm = newForm("AlltoallSparse", transport.Barrier)

// AlltoallSparse sends each slice to the rank that is its key, and returns what
// this rank gets, by sender. Empty slices are not sent. No rank need know who
// will send to it, and the cost follows the number of partners, plus the
// logarithm of the number of ranks: the ranks take what has come, and sum what
// is still under way, until that is nothing.
func AlltoallSparse[T any](c *Comm, send map[int][]T) (map[int][]T, error) {
	k := c.collective(sparseForm, 0)
	defer k.release()
	k.elem, k.action = elem.Of[T](), openPrivate
	k.bad = argument(k.elem.Err)
	for to := range send {
		if k.comm != nil && uint(to) >= uint(c.size) {
			k.bad = badArgument("the key %d is no rank: the communicator has ranks 0 to %d", to, c.size-1)
		}
	}
	if err := k.do(); err != nil {
		return nil, err
	}

	// All the ranks are here, and done with the last exchange, so nothing below
	// can wait for long or meet a stray message.
	private := c.private
	reqs := make([]*Request, 0, 2*len(send))
	for to, s := range send {
		if len(s) > 0 {
			reqs = append(reqs, Isend(private, pipe.Of(s), to, 0))
		}
	}
	got, sent := map[int][]T{}, len(reqs)
	for underWay := 1; underWay != 0; {
		status, found, err := peek[T](private, AnySource, 0)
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

// openPrivate makes the communicator for sparse exchanges, if there is none.
func openPrivate(k *collective) error {
	c := k.comm
	if c.private != nil {
		if c.checked {
			return nil
		}
		return c.link.Collective(&k.runner, &k.Collective)
	}
	link, err := c.link.Dup(&k.runner)
	if err == nil {
		c.private = c.WithContext(context.Background()).derive(link)
	}
	return err
}
