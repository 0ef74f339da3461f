package parallel

import "sync/atomic"

// A Barrier makes a fixed number of goroutines wait for each other, any number
// of times. The zero value is ready for use.
type Barrier struct {
	arrived atomic.Int32
	state   signal // twice the rounds so far, plus broken
}

const broken = 1

// Wait returns true once parties goroutines have called it, or false if the
// barrier is broken first.
func (b *Barrier) Wait(parties int) bool {
	before := b.state.value.Load()
	switch {
	case before&broken != 0:
		return false
	case int(b.arrived.Add(1)) == parties:
		b.arrived.Store(0)
		b.state.value.Add(2)
		b.state.wake()
	default:
		b.state.until(before, false)
	}
	return b.state.value.Load()&^broken != before
}

// Break says that one of the parties will call Wait no more.
func (b *Barrier) Break() {
	b.state.value.Or(broken)
	b.state.wake()
}
