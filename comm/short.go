package comm

import (
	"github.com/mpipe-go/mpipe/internal/bind"
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/mem/elem"
)

// collect completes a short form whose result is a slice.
func collect[T any](k *collective, dst []T) ([]T, error) {
	bind.Growable(&k.recv, dst)
	if err := k.do(); err != nil || !k.receives {
		return dst[:0], err
	}
	return bind.Grown(&k.recv, dst, nil), nil
}

// single completes a short form whose result is one value.
func single[T any](k *collective) (T, error) {
	bind.Value(&k.recv, *new(T))
	err := k.do()
	return bind.ValueOf[T](&k.recv, err), err
}

func reduceValue[T any](c *Comm, f *form, x T, op Op[T], root int) (T, error) {
	k := c.collective(f, root)
	defer k.release()
	k.Op = op.resolve()
	bind.Value(&k.send, x)
	return single[T](k)
}

// bindBuckets binds a send buffer with a block for each bucket.
func bindBuckets[T any](k *collective, buckets [][]T) {
	t := elem.Of[T]()
	if k.send.Empty(t); !k.sends || t.Err != nil {
		return
	}
	if len(buckets) != k.comm.size {
		k.send.Err = badArgument("there are %d buckets for %d ranks", len(buckets), k.comm.size)
		return
	}
	k.ints[4] = k.ints[4][:0]
	for _, bucket := range buckets {
		k.ints[4] = append(k.ints[4], len(bucket))
	}
	k.send.User, k.send.Partition().Counts = mem.Join(buckets), k.ints[4]
}
