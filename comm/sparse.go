package comm

import (
	"context"

	"github.com/mpipe-go/mpipe/internal/elem"
	"github.com/mpipe-go/mpipe/internal/transport"
	"github.com/mpipe-go/mpipe/pipe"
)

var sparseForm = newForm("AlltoallSparse", transport.Barrier)

// AlltoallSparse sends each slice to the rank that is its key, and returns what
// this rank gets, by sender. Empty slices are not sent. No rank need know who
// will send to it, and the cost follows the number of partners, plus the
// logarithm of the number of ranks. It is the NBX algorithm of Hoefler, Siebert
// and Lumsdaine.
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
	sends := make([]*Request, 0, len(send))
	for to, s := range send {
		if len(s) > 0 {
			sends = append(sends, Issend(private, pipe.Of(s), to, 0))
		}
	}
	got := map[int][]T{}
	var in fresh[T]
	var barrier *Request
	for over := false; !over; {
		recv := Irecv(private, &in, AnySource, 0)
		for recv.op != nil && !over {
			// A rank enters the barrier once its sends have all been matched.
			if len(sends) == 0 && barrier == nil {
				barrier = Ibarrier(private)
			}
			next := barrier
			if len(sends) > 0 {
				next = sends[0]
			}
			i, _, err := WaitAny(recv, next)
			if err != nil {
				return nil, err
			}
			if over = i == 1 && next == barrier; i == 1 && !over {
				sends = sends[1:]
			}
		}
		if over && recv.op != nil && !recv.op.(*transfer).withdraw() {
			recv.op.release()
			break
		}
		status, err := recv.Wait()
		if err != nil {
			return nil, err
		}
		got[status.Source] = in.Slice
	}
	return got, nil
}

// fresh receives each message into a new slice.
type fresh[T any] struct{ pipe.Slice[T] }

func (*fresh[T]) Deferred() bool { return true }

func (f *fresh[T]) SetRecvCount(n int) { f.Slice = make([]T, n) }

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
