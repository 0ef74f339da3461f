//go:build !race

package window_test

import (
	"cmp"
	"testing"

	"github.com/samber/lo"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/pipe"
	"github.com/mpipe-go/mpipe/window"
)

func TestAccessesAllocateNothing(t *testing.T) {
	err := comm.Run(func(c *comm.Comm) (err error) {
		w, values := lo.Must(window.New[int](c, 4)), make([]int, 4)
		access := func(e epoch) error {
			_, errFetch := e.FetchAndOp(1, 0, 0, comm.Sum)
			_, errSwap := e.CompareAndSwap(1, 2, 0, 0)
			return cmp.Or(errFetch, errSwap, e.Put(pipe.Of(values), 0, 0), e.Get(pipe.Of(values), 0, 0), e.Accumulate(pipe.Of(values), 0, 0, comm.Sum))
		}
		n := testing.AllocsPerRun(100, func() { err = cmp.Or(err, w.Fence(access), w.Lock(0, access), w.LockAll(access)) })
		return cmp.Or(err, equal("allocations", n, 0))
	}, comm.Ranks(1))
	if err != nil {
		t.Error(err)
	}
}
