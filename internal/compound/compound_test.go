package compound_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/internal/compound"
	"github.com/mpipe-go/mpipe/internal/mem/elem"
	"github.com/mpipe-go/mpipe/internal/testing/mpitest"
	"github.com/mpipe-go/mpipe/proptest"
)

func TestMain(m *testing.M) { proptest.Main(m) }

func TestUnderMPI(t *testing.T) { mpitest.Relaunch(t, "^Test", 2, 3) }

type body[R any] func(c *comm.Comm, all compound.Summary) (R, error)

func (b body[R]) Run(c *comm.Comm, all compound.Summary) (R, error) { return b(c, all) }

func run[R any](c *comm.Comm, opening compound.Opening, b body[R]) (R, error) {
	return compound.Run(c, opening, b)
}

// onRank0 gives rank 0 a context that can end, and the others none.
func onRank0(c *comm.Comm) (*comm.Comm, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.Background())
	if c.Rank() == 0 {
		c = c.WithContext(ctx)
	}
	return c, cancel
}

// whileOthersWait has rank 0 make a call before any other rank does.
func whileOthersWait(c *comm.Comm, call func()) error {
	if c.Rank() != 0 {
		_, _, err := comm.RecvValue[int](c, 0, 0)
		call()
		return err
	}
	call()
	var err error
	for rank := 1; rank < c.Size(); rank++ {
		err = cmp.Or(err, comm.SendValue(c, 0, rank, 0))
	}
	return err
}

func wantError(err, class error, phrases ...string) error {
	if !errors.Is(err, class) || slices.ContainsFunc(phrases, func(p string) bool { return !strings.Contains(err.Error(), p) }) {
		return fmt.Errorf("got %q, want %q with %q", fmt.Sprint(err), class.Error(), phrases)
	}
	return nil
}

func TestAnAbandonedBodyRunsBeforeLaterCollectives(t *testing.T) {
	proptest.Run(t, func(c *comm.Comm) error {
		timed, cancel := onRank0(c)
		cancel()
		var got []int
		var err error
		orderErr := whileOthersWait(c, func() {
			own := []int{c.Rank() + 1}
			input := compound.Input(timed, own)
			got, err = run(timed, compound.Opening{Name: "f"}, func(c *comm.Comm, _ compound.Summary) ([]int, error) {
				if err := comm.Barrier(c); err != nil {
					return nil, err
				}
				return comm.AllgatherSlice(c, nil, input)
			})
			own[0] = -1
		})
		if c.Rank() == 0 {
			err = wantError(err, context.Canceled, "compound_test.go:")
		} else if err == nil && !slices.Equal(got, []int{1, 2, 3}[:c.Size()]) {
			err = fmt.Errorf("got %v", got)
		}
		return cmp.Or(comm.Barrier(c), orderErr, err)
	}, 2, 3)
}

func TestSummariesAreMerged(t *testing.T) {
	proptest.Run(t, func(c *comm.Comm) error {
		timed, cancel := onRank0(c)
		defer cancel()
		for _, onLast := range []compound.Summary{{}, {Failed: true}, {Hash: [2]uint64{0, 1}}} {
			opening := compound.Opening{Name: "f"}
			if c.Rank() == c.Size()-1 {
				opening.Summary = onLast
			}
			got, err := run(timed, opening, func(_ *comm.Comm, all compound.Summary) (compound.Summary, error) { return all, nil })
			if err != nil || got.Failed != onLast.Failed || got.Differ != (onLast.Hash[1] != 0) {
				return errors.Join(err, fmt.Errorf("%+v gave %+v", onLast, got))
			}
		}
		return nil
	}, 2, 3)
}

func TestErrorsNameTheCallersLine(t *testing.T) {
	proptest.Run(t, func(c *comm.Comm) error {
		timed, cancel := onRank0(c)
		defer cancel()
		errOwn := errors.New("own")
		fail := func(*comm.Comm, compound.Summary) (int, error) { return 0, errOwn }
		_, own := run(timed, compound.Opening{Name: "f"}, fail)
		if own != errOwn { //nolint:errorlint // it must not be wrapped
			return errors.Join(errors.New("the body's error changed"), own)
		}
		_, inner := run(timed, compound.Opening{Name: "f"}, func(c *comm.Comm, _ compound.Summary) (int, error) {
			return 0, comm.SendValue(c, 0, c.Size(), 0)
		})
		_, names := run(timed, compound.Opening{Name: fmt.Sprint("f", c.Rank())}, fail)
		_, types := run(timed, compound.Opening{Name: "f", Elem: []*elem.Type{elem.Of[int8](), elem.Of[uint8]()}[c.Rank()]}, fail)
		return cmp.Or(
			wantError(inner, comm.ErrArgument, "compound_test.go:"),
			wantError(names, comm.ErrMismatch, "f0 (compound_test.go:", "f1 (compound_test.go:"),
			wantError(types, comm.ErrMismatch, " int8 (compound_test.go:", "uint8 (compound_test.go:"))
	}, 2)
}

func TestAnAbandonedDupLeavesNothing(t *testing.T) {
	rounds := 1100 // more than MPICH has communicators
	if testing.Short() {
		rounds = 10
	}
	proptest.Run(t, func(c *comm.Comm) error {
		timed, cancel := onRank0(c)
		cancel()
		for range rounds {
			var dup *comm.Comm
			var err error
			orderErr := whileOthersWait(c, func() { dup, err = timed.Dup() })
			if c.Rank() == 0 {
				err = wantError(err, context.Canceled, "Dup (compound_test.go:")
			} else if err == nil {
				err = cmp.Or(
					wantError(comm.Barrier(dup), comm.ErrClosed, "Barrier (compound_test.go:", "world rank 0 gave up"),
					wantError(compound.Err(dup), comm.ErrClosed))
				if freeErr := dup.Free(); freeErr != nil {
					err = cmp.Or(err, wantError(freeErr, comm.ErrClosed, "world rank 0 gave up"))
				}
			}
			if err = cmp.Or(orderErr, err); err != nil {
				return err
			}
		}
		return comm.Barrier(c)
	}, 2)
}

func TestErr(t *testing.T) {
	proptest.Run(t, func(c *comm.Comm) error {
		dup, err := c.Dup()
		if err != nil {
			return err
		}
		return cmp.Or(compound.Err(dup), dup.Free(), wantError(compound.Err(dup), comm.ErrClosed, "freed"))
	}, 2)
}
