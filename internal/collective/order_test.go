package collective

import (
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/mpipe-go/mpipe/internal/job"
)

func elsewhere(f func()) {
	var wg sync.WaitGroup
	wg.Go(f)
	wg.Wait()
}

func TestOrderNoticesANewCaller(t *testing.T) {
	var o Order
	o.init(new(Order))
	call := func(want bool) {
		var p Part
		p.EnterOrder(&o)
		if p.LeaveOrder(); p.entry.newCaller != want || o.Err() != nil {
			t.Errorf("newCaller is %t, want %t; the error is %v", p.entry.newCaller, want, o.Err())
		}
	}
	call(false)
	elsewhere(func() { call(true); call(false) })
	call(true)
}

func TestOnlyAnotherGoroutineOverlaps(t *testing.T) {
	var o Order
	o.init(new(Order))
	var outer, nested, other Part
	outer.EnterOrder(&o)
	nested.EnterOrder(&o)
	if nested.LeaveOrder(); o.Err() != nil {
		t.Errorf("a call from within a call: %v", o.Err())
	}
	elsewhere(func() { other.EnterOrder(&o); other.LeaveOrder() })
	if outer.LeaveOrder(); !errors.Is(o.Err(), job.ErrMismatch) {
		t.Errorf("after an overlap: %v", o.Err())
	}
}

func TestPausesAreRationed(t *testing.T) {
	var b pauseBudget
	taken := func(now time.Duration) (n int) {
		for b.take(now) {
			n++
		}
		return n
	}
	if first, soon, late := taken(0), taken(3*pausePeriod), taken(time.Hour); first != pauseBurst || soon != 3 || late != pauseBurst {
		t.Errorf("got %d, %d and %d pauses", first, soon, late)
	}
}
