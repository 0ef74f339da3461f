package dist

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/mpipe-go/mpipe/comm"
)

// useGrace is how long shutdown waits for a Use on another goroutine.
const useGrace = 10 * time.Second

// shutdown destroys the remaining objects of all managers, newest first. Creation is
// collective, so any two ranks have the objects that they share in one order.
func (r *rankState) shutdown() error {
	r.closing.Store(true)
	defer r.closed.Store(true)
	var errs []error
	for remaining := r.remaining(); len(remaining) > 0; remaining = r.remaining() {
		for _, e := range remaining {
			if err := e.releaseAndWait(); err != nil {
				return errors.Join(append(errs, err)...)
			}
			m := e.manager
			if m.destroy(e); m.Len() > 0 {
				continue
			}
			// The manager's failures are shared now, since destroying an older
			// object may free its communicator.
			if _, err := m.agreeToCheck(); !errors.Is(err, comm.ErrClosed) {
				errs = append(errs, err)
			}
			errs = append(errs, m.failures.take())
		}
	}
	for _, m := range r.managers() {
		errs = append(errs, m.failures.take())
	}
	return errors.Join(errs...)
}

func (r *rankState) managers() []*Manager {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Collect(maps.Keys(r.active))
}

func (r *rankState) remaining() (all []*entry) {
	for _, m := range r.managers() {
		for _, e := range m.entries {
			if e != nil {
				all = append(all, e)
			}
		}
	}
	slices.SortFunc(all, newestFirst)
	return all
}

// releaseAndWait releases e, and waits until nothing is using it.
func (e *entry) releaseAndWait() error {
	for start := time.Now(); ; time.Sleep(time.Millisecond) {
		e.manager.mu.Lock()
		e.release()
		users := e.users
		e.manager.mu.Unlock()
		switch {
		case users == 0:
			return nil
		case time.Since(start) > useGrace:
			return fmt.Errorf("dist: the reference from %s is still in Use %v after the rank returned: wait for its goroutine first", e.line, useGrace)
		}
	}
}
