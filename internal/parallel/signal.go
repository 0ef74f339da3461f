package parallel

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// spinTime is how long a waiter spins before it parks. It exceeds the time
	// that waking a parked thread takes, or short calls would never find a
	// worker awake.
	spinTime = 200 * time.Microsecond
	// spinsPerYield makes a spinner offer its core every few microseconds.
	spinsPerYield = 256
	// crowdedYield is how long a yield must take to show that another
	// goroutine wanted the core. The waiter then parks at once.
	crowdedYield = 20 * time.Microsecond
)

// A signal is a word whose value goroutines can wait for.
type signal struct {
	value    atomic.Uint32
	sleepers atomic.Int32
	mu       sync.Mutex
	changed  sync.Cond
}

func (s *signal) set(v uint32) {
	s.value.Store(v)
	s.wake()
}

func (s *signal) wake() {
	if s.sleepers.Load() > 0 {
		s.mu.Lock()
		s.changed.Broadcast()
		s.mu.Unlock()
	}
}

// claim changes the value if it is from, and wakes nobody. Reading first keeps
// a failure from taking the cache line away.
func (s *signal) claim(from, to uint32) bool {
	return s.value.Load() == from && s.value.CompareAndSwap(from, to)
}

// await returns once it has seen the value want.
func (s *signal) await(want uint32) { s.until(want, true) }

// until returns once it has seen the value be v, or with is false, not be v.
func (s *signal) until(v uint32, is bool) {
	// A sleeper spins again even if the value has moved on by the time that it
	// wakes, since another change is then likely to follow.
	for !s.spin(v, is) {
		s.mu.Lock()
		if s.changed.L == nil {
			s.changed.L = &s.mu
		}
		s.sleepers.Add(1)
		if (s.value.Load() == v) != is {
			s.changed.Wait()
		}
		s.sleepers.Add(-1)
		s.mu.Unlock()
	}
}

func (s *signal) spin(v uint32, is bool) bool {
	var start time.Time
	for {
		for range spinsPerYield {
			if (s.value.Load() == v) == is {
				return true
			}
			pause()
		}
		if start.IsZero() {
			start = time.Now()
		}
		before := time.Since(start)
		runtime.Gosched()
		if after := time.Since(start); after > spinTime || after-before > crowdedYield {
			return false
		}
	}
}
