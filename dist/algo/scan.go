package algo

import "github.com/mpipe-go/mpipe/comm"

// Reduce returns on every rank init and the whole sequence, combined by f. f
// must be associative, and need not be commutative. init counts once, need not
// be an identity, and must be the same on all ranks.
func Reduce[T any](c *comm.Comm, part []T, init T, f func(a, b T) T) (T, error) {
	all, err := comm.AllreduceValue(c, fold(part, f), skipAbsent(f))
	return some(init).join(all, f).value, err
}

// InclusiveScan replaces each element with the combination of all up to and
// including it. f is as for [Reduce]. After an error part is as it was.
func InclusiveScan[T any](c *comm.Comm, part []T, f func(a, b T) T) error {
	sum, err := comm.ExscanValue(c, fold(part, f), skipAbsent(f))
	if err != nil {
		return err
	}
	for i, x := range part {
		sum = sum.join(some(x), f)
		part[i] = sum.value
	}
	return nil
}

// ExclusiveScan replaces each element with the combination of init and all
// before it. init and f are as for [Reduce]. After an error part is as it was.
func ExclusiveScan[T any](c *comm.Comm, part []T, init T, f func(a, b T) T) error {
	before, err := comm.ExscanValue(c, fold(part, f), skipAbsent(f))
	if err != nil {
		return err
	}
	sum := some(init).join(before, f).value
	for i, x := range part {
		part[i], sum = sum, f(sum, x)
	}
	return nil
}

// An optional lets a rank with no elements take part in a reduction that has no
// identity. Its zero value is absent, which is what Exscan gives rank 0.
type optional[T any] struct {
	value   T
	present bool
}

func some[T any](x T) optional[T] { return optional[T]{x, true} }

func (a optional[T]) join(b optional[T], f func(a, b T) T) optional[T] {
	switch {
	case !a.present:
		return b
	case !b.present:
		return a
	}
	return some(f(a.value, b.value))
}

func skipAbsent[T any](f func(a, b T) T) comm.Op[optional[T]] {
	return comm.Func(func(a, b optional[T]) optional[T] { return a.join(b, f) })
}

func fold[T any](part []T, f func(a, b T) T) optional[T] {
	if len(part) == 0 {
		return optional[T]{}
	}
	sum := part[0]
	for _, x := range part[1:] {
		sum = f(sum, x)
	}
	return some(sum)
}
