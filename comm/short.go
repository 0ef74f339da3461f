package comm

import (
	"github.com/mpipe-go/mpipe/internal/bind"
)

// collect completes a short form whose result is a slice.
func collect[T any](k *collective, dst []T) ([]T, error) {
	bind.Growable(&k.RecvBuffer.Buffer, dst)
	if err := k.do(); err != nil || !k.RecvBuffer.Used {
		return dst[:0], err
	}
	return bind.Grown(&k.RecvBuffer.Buffer, dst, nil), nil
}

// single completes a short form whose result is one value.
func single[T any](k *collective) (T, error) {
	bind.Value(&k.RecvBuffer.Buffer, *new(T))
	err := k.do()
	return bind.ValueOf[T](&k.RecvBuffer.Buffer, err), err
}

func reduceValue[T any](c *Comm, f *form, x T, op Op[T], root int) (T, error) {
	k := c.collective(f, root)
	defer k.release()
	k.Op = op.resolve()
	bind.Value(&k.SendBuffer.Buffer, x)
	return single[T](k)
}
