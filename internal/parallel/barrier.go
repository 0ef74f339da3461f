package parallel

import "sync/atomic"

// A Barrier makes a fixed number of goroutines wait for each other, any number
// of times. The zero value is ready for use.
type Barrier struct {
	arrived atomic.Int32
	round   signal // 0 and 1 in turn, or broken
}

const broken = 2

// Wait returns true once parties goroutines have called it, or false if the
// barrier is broken first.
func (b *Barrier) Wait(parties int) bool {
	round := b.round.value.Load()
	if round == broken {
		return false
	}
	if int(b.arrived.Add(1)) == parties {
		b.arrived.Store(0)
		b.round.claim(round, 1-round)
		b.round.wake()
	} else {
		b.round.awaitAny(1-round, broken)
	}
	return b.round.value.Load() != broken
}

// Break makes every Wait, now and later, return false.
func (b *Barrier) Break() { b.round.set(broken) }
