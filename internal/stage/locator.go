package stage

import (
	"sync/atomic"

	"github.com/mpipe-go/mpipe/internal/bridge/answers"
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/mem/elem"
)

// A locator is a step over a container that lends nothing. Its lazy region then depends only
// on where the container is, so one serves every operation until the container moves.
type locator struct {
	step  *Step
	inner answers.Locator
	elem  *elem.Type
	// latest has the regions of the last send and of the last receive.
	latest [2]atomic.Pointer[located]
}

type located struct{ inner, outer mem.Region }

// Locator returns that of the step over another, whose elements have type t.
func (s *Step) Locator(inner answers.Locator, t *elem.Type) answers.Locator {
	return &locator{step: s, inner: inner, elem: t}
}

func (l *locator) Locate(r *mem.Region, receiving bool) error {
	own, latest := r.Elem, &l.latest[0]
	if receiving {
		latest = &l.latest[1]
	}
	r.Elem = l.elem
	err := l.inner.Locate(r, receiving)
	if known := latest.Load(); err == nil && known != nil && known.inner == *r {
		*r = known.outer
		return nil
	}
	found := &located{inner: *r}
	if err == nil {
		found.outer, err = l.step.Over(*r, receiving)
	}
	if err != nil {
		*r = mem.Region{Elem: own}
		return err
	}
	// Operations share the region, so its node is left to the garbage collector.
	found.outer.Loan = nil
	latest.Store(found)
	*r = found.outer
	return nil
}
