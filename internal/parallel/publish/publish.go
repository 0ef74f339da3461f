// Package publish stores to atomic variables without the fence that
// sync/atomic adds on amd64. They are release stores: a goroutine that sees the
// value also sees what was written before it. But loads that the storing
// goroutine makes later may take effect before the store does, until that
// goroutine next writes through sync or sync/atomic.
package publish

import "sync/atomic"

// A Flag is a boolean that is set once. To reset it, assign the zero Flag while
// no other goroutine uses it.
type Flag struct{ raised atomic.Uint32 }

// Raise sets the flag.
func (f *Flag) Raise() { Uint32(&f.raised, 1) }

// RaiseNow sets the flag with a fence, so that no later load overtakes it.
func (f *Flag) RaiseNow() { f.raised.Store(1) }

// Raised reports whether the flag is set.
func (f *Flag) Raised() bool { return f.raised.Load() != 0 }
