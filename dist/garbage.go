package dist

import (
	"runtime"
	"runtime/metrics"
	"sync"
	"sync/atomic"
	"time"
)

// A manager finds dropped references through weak pointers, since those are nil
// by the time runtime.GC returns. Cleanups run at some unknown time after that.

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
		if e != nil && !e.released && e.handle.Value() == nil {
			e.release()
		}
	}
}

// A gcWatch notices the collections that the runtime starts by itself.
type gcWatch struct{ fired *atomic.Bool }

// collected reports whether there may have been a collection since it last
// returned true.
func (w *gcWatch) collected() bool {
	if w.fired != nil && !w.fired.Load() {
		return false
	}
	w.fired = new(atomic.Bool)
	// The next collection frees this object. It has a pointer type, since the
	// allocator packs small objects without pointers together with others.
	runtime.AddCleanup(new(*byte), func(fired *atomic.Bool) { fired.Store(true) }, w.fired)
	return true
}

// gcPauseFactor is the time that must pass before a creation forces another
// collection, as a multiple of the cost of the last.
const gcPauseFactor = 32

// gcTimePerCreation is extra time that may be spent collecting, for each reference
// that is created. It covers marking that reference. Without it, dropped references
// would make collections slower, and therefore rarer, and would pile up.
const gcTimePerCreation = 200 * time.Nanosecond

// collector belongs to the process and not to a rank, as the heap does.
var collector = pacer{last: time.Now(), cost: 200 * time.Microsecond}

// A pacer limits the share of time that forced collections take.
type pacer struct {
	mu   sync.Mutex
	last time.Time
	cost time.Duration
	// created counts the references since the last collection.
	created int
}

// affordable reports whether it is time for another collection. created is the
// number of creations since the caller last asked.
func (p *pacer) affordable(created int) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.created += created
	idle := time.Since(p.last) + gcPauseFactor*gcTimePerCreation*time.Duration(p.created)
	if idle < gcPauseFactor*p.cost {
		return false
	}
	// The heap may have grown since the cost was measured. Marking takes up to
	// a nanosecond for each byte that can hold pointers.
	scannable := []metrics.Sample{{Name: "/gc/scan/heap:bytes"}}
	metrics.Read(scannable)
	p.cost = max(p.cost, time.Duration(scannable[0].Value.Uint64()))
	return idle >= gcPauseFactor*p.cost
}

func (p *pacer) run() {
	start := time.Now()
	runtime.GC()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.last, p.created = time.Now(), 0
	p.cost = p.last.Sub(start)
}
