package dist

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/mpipe-go/mpipe/comm"
)

// CheckAndDestroy is a safe point for c's default manager, and is collective.
// It collects garbage, destroys every object that all ranks have let go of,
// newest first, and goes on until no Destroy has let go of any more.
//
// A reference that only a destroyed object held is found by one more garbage
// collection, so a chain of n such objects takes n. A Destroy that calls Release
// on the references that it holds needs none, and the chain takes linear time.
//
// A Destroy that fails does not stop the rest. Every rank then gets a
// [*DestroyError] for it, joined with any others. Inside a Destroy of the same
// manager, and during shutdown, CheckAndDestroy does nothing.
func CheckAndDestroy(c *comm.Comm) error { return CheckAndDestroyEvery(c, 1) }

// CheckAndDestroyEvery is [CheckAndDestroy] at every nth call, for tight loops.
// The other calls do nothing, so n must be the same on every rank.
func CheckAndDestroyEvery(c *comm.Comm, n int) error {
	if c == nil {
		return errNilComm
	}
	return Default(c).check(n)
}

// CheckAndDestroy is the function of that name for m.
func (m *Manager) CheckAndDestroy() error { return m.check(1) }

// CheckAndDestroyEvery is the function of that name for m.
func (m *Manager) CheckAndDestroyEvery(n int) error { return m.check(n) }

func (m *Manager) mayCollect() bool { return !m.collecting && !m.rank.closing.Load() }

func (m *Manager) check(every int) error {
	if m.rank.closed.Load() {
		return fmt.Errorf("dist: CheckAndDestroy: %w", comm.ErrClosed)
	}
	if !m.mayCollect() {
		return nil
	}
	if m.checks++; m.checks < every {
		return nil
	}
	m.checks = 0
	for {
		// A destroyed object may have been all that held other references. That
		// cannot be known sooner, since its Destroy may have handed them on.
		m.collectGarbage()
		destroyed, err := m.destroyReleased()
		if err != nil || !destroyed || m.Len() == 0 {
			m.rank.setActive(m, m.Len() > 0)
			return errors.Join(err, m.failures.take())
		}
	}
}

// destroyReleased destroys the objects that all ranks have released, and then
// those that their Destroy methods released, until there are none.
func (m *Manager) destroyReleased() (destroyed bool, err error) {
	m.collecting = true
	defer func() { m.collecting = false }()
	for {
		all, err := m.agreeToCheck()
		if destroyed && errors.Is(err, comm.ErrClosed) && m.Len() == 0 {
			return true, nil // the last object was the communicator itself
		}
		if err != nil || all.flags&hasReleases == 0 {
			return destroyed, err
		}
		ready, err := m.exchangeReleases()
		if err != nil || len(ready) == 0 {
			return destroyed, err
		}
		for _, e := range ready {
			m.destroy(e)
		}
		destroyed = true
	}
}

// agreeToCheck has the ranks agree that they are looking for objects to destroy,
// and tells them all of the failures so far.
func (m *Manager) agreeToCheck() (proposal, error) {
	own := proposal{flags: checking}
	if len(m.failures.own) > 0 {
		own.flags |= hasFailures
	}
	all, err := m.agree(intent{}, own)
	if err == nil && all.flags&hasFailures != 0 {
		err = m.failures.share(m.c)
	}
	return all, err
}

// exchangeReleases tells all ranks of the queued releases, and returns the
// entries that every rank has now released.
func (m *Manager) exchangeReleases() (ready []*entry, err error) {
	m.mu.Lock()
	m.sent, m.queue = append(m.sent, m.queue...), m.queue[:0]
	m.mu.Unlock()
	if m.received, err = comm.AllgatherSlice(m.c, m.received, m.sent); err != nil {
		return nil, err
	}
	m.sent = m.sent[:0]
	for _, id := range m.received {
		e := m.entries[id]
		if e.releasedBy++; e.releasedBy == m.c.Size() {
			ready = append(ready, e)
		}
	}
	slices.SortFunc(ready, newestFirst)
	return ready, nil
}

func newestFirst(a, b *entry) int { return cmp.Compare(b.serial, a.serial) }

// destroy calls Destroy on the object of e, which is released and not in use.
func (m *Manager) destroy(e *entry) {
	m.mu.Lock()
	object := e.object
	e.object = nil
	m.live--
	m.mu.Unlock()
	m.entries[e.id], m.free = nil, append(m.free, e.id)
	m.failures.record(object.Destroy(), object, e, m.c.Rank())
}
