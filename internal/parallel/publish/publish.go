// Package publish stores to atomic variables without the fence that
// sync/atomic adds on amd64. Whoever sees the value sees what was written
// before it. The storing goroutine's later loads may overtake it, though, until
// that goroutine next writes through sync or sync/atomic.
package publish

import "sync/atomic"

// A Flag is a boolean that is raised once, and then replaced by a new one.
type Flag struct{ raised atomic.Uint32 }

// Raise sets the flag.
func (f *Flag) Raise() { Uint32(&f.raised, 1) }

// RaiseNow sets the flag with a fence, so that no later load overtakes it.
func (f *Flag) RaiseNow() { f.raised.Store(1) }

// Raised reports whether the flag is set.
func (f *Flag) Raised() bool { return f.raised.Load() != 0 }
