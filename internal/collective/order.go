package collective

import (
	"runtime"
	"sync/atomic"
	"time"

	"github.com/mpipe-go/mpipe/internal/job/site"
	"github.com/mpipe-go/mpipe/internal/parallel/publish"
)

// An Order detects goroutines of one rank that call collectives on one communicator
// at the same time. Their calls could pair up differently on each rank, which would
// mix one goroutine's data with the other's.
//
// The only proof of that mistake is an overlap: one goroutine enters a call while
// another is inside one. Calls from different goroutines or lines prove nothing,
// since the program may order them itself. To catch the overlap before a mixed
// result is returned, note that the ranks' orders can only begin to differ at a call
// which, on some rank, comes from another goroutine than the call before it. That
// rank pauses briefly, so that a competing goroutine has time to enter, and the
// ranks ask each other about overlaps once more after they have all arrived.
//
// After an overlap nobody knows which calls belong together, so all later calls fail.
type Order struct {
	// inside is the goroutine that is in a call, or zero, and last is the one that
	// entered the latest call.
	inside, last atomic.Uint64
	overlap      atomic.Pointer[error]
	pauses       *pauseBudget
}

// init readies the Order of a new communicator, which shares its parent's budget.
func (o *Order) init(parent *Order) {
	o.last.Store(uint64(goroutine()))
	if o.pauses = parent.pauses; o.pauses == nil {
		o.pauses = new(pauseBudget)
	}
}

// An entry is what a call knows about its place in an Order.
type entry struct {
	order *Order
	// inside says that this call has set order.inside, and has yet to clear it.
	inside, newCaller bool
}

// Err returns the error for an overlap, if there has been one. A nil Order has none.
func (o *Order) Err() error {
	if o != nil {
		if err := o.overlap.Load(); err != nil {
			return *err
		}
	}
	return nil
}

// EnterOrder records that the calling goroutine is inside p's call until
// [Part.LeaveOrder], which for a nonblocking call is as soon as it has started.
func (p *Part) EnterOrder(o *Order) {
	p.entry.order = o
	self := uint64(goroutine())
	switch {
	case o.inside.CompareAndSwap(0, self):
		if p.entry.inside = true; o.last.Load() != self {
			o.last.Store(self)
			p.entry.newCaller = true
			o.pauses.pause()
		}
	case o.inside.Load() != self && o.overlap.Load() == nil:
		call, line := site.Here()
		err := mismatch("a goroutine called %s (%s) while another was in a collective on the same communicator, "+
			"whose collectives are now out of order: give each goroutine its own with Dup", site.Short(call), line)
		o.overlap.CompareAndSwap(nil, &err)
	}
}

// LeaveOrder undoes EnterOrder, unless that has been done.
func (p *Part) LeaveOrder() {
	if p.entry.inside {
		p.entry.inside = false
		publish.Uint64(&p.entry.order.inside, 0)
	}
}

const (
	pauseLength = time.Millisecond
	// A rank may pause pauseBurst times at once, and regains one pause in each
	// pausePeriod. Goroutines that take turns correctly thus lose 1% of their time.
	pauseBurst  = 32
	pausePeriod = 100 * pauseLength
)

// A pauseBudget limits the time that a rank spends in pauses.
type pauseBudget struct {
	// fullAt is when, as the time since epoch, the budget will be whole again.
	fullAt atomic.Int64
}

var epoch = time.Now()

// pause lets other goroutines run.
func (b *pauseBudget) pause() {
	if b.take(time.Since(epoch)) {
		time.Sleep(pauseLength)
	} else {
		runtime.Gosched()
	}
}

func (b *pauseBudget) take(now time.Duration) bool {
	old := b.fullAt.Load()
	fullAt := max(time.Duration(old), now) + pausePeriod
	return fullAt-now <= pauseBurst*pausePeriod && b.fullAt.CompareAndSwap(old, int64(fullAt))
}
