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

// A waitWord is an atomic word for whose value goroutines can wait. They spin
// at first, and then park.
type waitWord struct {
	value    atomic.Uint32
	sleepers atomic.Int32
	mu       sync.Mutex
	changed  sync.Cond
}

func (w *waitWord) set(v uint32) {
	w.value.Store(v)
	w.wakeAll()
}

func (w *waitWord) wakeAll() {
	if w.sleepers.Load() > 0 {
		w.mu.Lock()
		w.changed.Broadcast()
		w.mu.Unlock()
	}
}

// compareAndSwap changes the value if it is from, and wakes nobody. It reads
// first, so that a failed attempt does not take the cache line from another core.
func (w *waitWord) compareAndSwap(from, to uint32) bool {
	return w.value.Load() == from && w.value.CompareAndSwap(from, to)
}

// await returns once it has seen the value want.
func (w *waitWord) await(want uint32) { w.until(want, true) }

// awaitChange returns once it has seen a value other than old.
func (w *waitWord) awaitChange(old uint32) { w.until(old, false) }

// until returns once it has seen (value == v) == equal.
func (w *waitWord) until(v uint32, equal bool) {
	// A goroutine that wakes to find that it has missed the value spins again
	// before it parks, since another change is then likely to follow soon.
	for !w.spin(v, equal) {
		w.mu.Lock()
		if w.changed.L == nil {
			w.changed.L = &w.mu
		}
		w.sleepers.Add(1)
		if (w.value.Load() == v) != equal {
			w.changed.Wait()
		}
		w.sleepers.Add(-1)
		w.mu.Unlock()
	}
}

// spin is like until, but gives up and returns false when it is time to park.
func (w *waitWord) spin(v uint32, equal bool) bool {
	var start time.Time
	for {
		for range spinsPerYield {
			if (w.value.Load() == v) == equal {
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
