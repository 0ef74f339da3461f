package collective

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/reduce"
	"github.com/mpipe-go/mpipe/internal/transport"
	"github.com/mpipe-go/mpipe/internal/transport/embedded"
	"github.com/mpipe-go/mpipe/pipe"
)

// countingLink counts the collectives that reach the transport.
type countingLink struct {
	transport.Link
	collectives int
}

func (l *countingLink) Collective(w *job.Waiter, c *transport.Collective) error {
	l.collectives++
	return l.Link.Collective(w, c)
}

// allreduce takes a Part through all its steps.
func allreduce(p *Part, link transport.Link, s pipe.Slice[int]) error {
	defer p.Release()
	var m Member
	m.Init(link, new(Member))
	p.Terms.Bad = p.Begin(&m, NewForm("Allreduce", transport.Allreduce), 0)
	Bind(p, s, s)
	p.Op = reduce.Builtin(reduce.Sum, p.SendBuffer.User.Elem.Kind)
	p.Prepare(false)
	err := p.Agree(&job.Waiter{Link: link})
	if err == nil {
		err = p.Execute()
	}
	if err == nil {
		_, err = p.Finish()
	}
	return err
}

func TestOnlyLongDataReachesTheTransport(t *testing.T) {
	failure := embedded.Run(job.Config{Ranks: 3, Patience: time.Minute, Grace: time.Second}, func(link transport.Link) error {
		var p Part
		if f, ok := errors.AsType[*Failure](allreduce(&p, link, make([]int, 1+link.Rank()/2))); !ok || !slices.Equal(f.Ranks, []int{0, 2}) {
			return fmt.Errorf("a longer buffer on rank 2 gives %w", f)
		}
		const fits = inlineBytes / 8
		for _, c := range []struct{ n, collectives int }{{fits, 0}, {fits + 1, 1}} {
			s, counting := slices.Repeat([]int{link.Rank() + 1}, c.n), &countingLink{Link: link}
			if err := allreduce(&p, counting, s); err != nil {
				return err
			}
			if !slices.Equal(s, slices.Repeat([]int{6}, c.n)) || counting.collectives != c.collectives {
				return fmt.Errorf("%d elements: got %v after %d collectives", c.n, s[:3], counting.collectives)
			}
		}
		return nil
	})
	if failure != nil {
		t.Error(failure)
	}
}
