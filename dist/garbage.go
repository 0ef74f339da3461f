package dist

import (
	"runtime"
	"runtime/metrics"
	"sync"
	"sync/atomic"
	"time"
)

// A manager watches its references through weak pointers, which are clear by
// the time a collection returns. Cleanups would give no such point to wait for.

// collectGarbage releases the references that are unreachable now.
func (m *Manager) collectGarbage() {
	m.mu.Lock()
	held := m.held
	m.mu.Unlock()
	if held > 0 {
		collector.run()
		m.releaseUnreachable()
	}
}

func (m *Manager) releaseUnreachable() {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, e := range m.entries {
		if e != nil && !e.released && e.hold.Value() == nil {
			e.release()
		}
	}
}

// A watch notices the collections that the runtime starts by itself.
type watch struct{ fired *atomic.Bool }

// collected reports whether there may have been one since it last said so.
func (w *watch) collected() bool {
	if w.fired != nil && !w.fired.Load() {
		return false
	}
	w.fired = new(atomic.Bool)
	// Holding a pointer keeps the bait out of the allocator's shared tiny blocks.
	runtime.AddCleanup(new(*byte), func(fired *atomic.Bool) { fired.Store(true) }, w.fired)
	return true
}

// pause is how many times the cost of a forced collection must pass before
// creation forces the next.
const pause = 32

// allowance is the collecting time that each creation earns. It covers marking
// the reference itself: otherwise dropped ones would make collections dearer,
// and so rarer, and so pile up.
const allowance = 200 * time.Nanosecond

// collector belongs to the process and not to a rank, as the heap does.
var collector = pacer{last: time.Now(), cost: 200 * time.Microsecond}

type pacer struct {
	mu   sync.Mutex
	last time.Time
	cost time.Duration
	// created counts the references since the last collection.
	created int
}

// affordable is told of the creations since the caller last asked.
func (p *pacer) affordable(created int) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.created += created
	idle := time.Since(p.last) + pause*allowance*time.Duration(p.created)
	if idle < pause*p.cost {
		return false
	}
	// The heap may have grown since the cost was measured. Marking takes up to
	// a nanosecond for each byte that can hold pointers.
	scannable := []metrics.Sample{{Name: "/gc/scan/heap:bytes"}}
	metrics.Read(scannable)
	p.cost = max(p.cost, time.Duration(scannable[0].Value.Uint64()))
	return idle >= pause*p.cost
}

func (p *pacer) run() {
	start := time.Now()
	runtime.GC()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.last, p.created = time.Now(), 0
	p.cost = p.last.Sub(start)
}
