package parallel

import "sync/atomic"

// A Barrier makes a fixed number of goroutines wait for each other, any number
// of times. The zero value is ready for use.
type Barrier struct {
	arrived atomic.Int32
	// state is oneRound for each round completed, plus broken once Break is called.
	state waitWord
}

const broken, oneRound = 1, 2

// Wait returns true once parties goroutines have called it, or false if the
// barrier is broken first.
func (b *Barrier) Wait(parties int) bool {
	before := b.state.value.Load()
	switch {
	case before&broken != 0:
		return false
	case int(b.arrived.Add(1)) == parties:
		b.arrived.Store(0)
		b.state.value.Add(oneRound)
		b.state.wakeAll()
	default:
		b.state.awaitChange(before)
	}
	return b.state.value.Load()&^broken != before
}

// Break makes the pending and all later calls of Wait return false. A party
// calls it when it will not reach the barrier, so that the others do not hang.
func (b *Barrier) Break() {
	b.state.value.Or(broken)
	b.state.wakeAll()
}
