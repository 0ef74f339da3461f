package dist_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/dist"
	"github.com/mpipe-go/mpipe/proptest"
)

type tally struct{ destroyed int }

func (t *tally) Destroy() error { t.destroyed++; return nil }

func TestAnEndedContextIsIgnored(t *testing.T) {
	proptest.Run(t, func(c *comm.Comm) error {
		if c.Rank() == 0 {
			ctx, cancel := context.WithCancel(context.Background())
			cancel()
			c = c.WithContext(ctx)
		}
		m, object := dist.NewManager(c), new(tally)
		ref, err := dist.NewIn(m, object)
		ref.Release()
		err = errors.Join(err, m.CheckAndDestroyEvery(2))
		throttled := object.destroyed
		if err = errors.Join(err, m.CheckAndDestroyEvery(2)); err != nil || throttled != 0 || object.destroyed != 1 {
			return fmt.Errorf("destroyed %d and then %d times: %w", throttled, object.destroyed, err)
		}
		return nil
	})
}

func TestANilObjectMeetsASafePoint(t *testing.T) {
	proptest.Run(t, func(c *comm.Comm) (err error) {
		var ref *dist.Ref[*tally]
		if c.Rank() == 0 {
			ref, err = dist.New[*tally](c, nil)
		} else {
			err = dist.CheckAndDestroy(c)
		}
		if !errors.Is(err, comm.ErrMismatch) || ref.ID() != -1 {
			return fmt.Errorf("got %w", err)
		}
		return nil
	}, 2, 3)
}
