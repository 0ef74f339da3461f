package dist

import (
	"fmt"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/internal/job/site"
	"github.com/mpipe-go/mpipe/internal/ranklist"
)

// An intent is a step on which the ranks must agree: creating an object of a
// type and key, or, if it is zero, looking for objects to destroy.
type intent struct{ object, key string }

// A ballot is all that ranks tell each other at one step, in one small exchange.
type ballot struct {
	intent, line, history uint64
	flags                 flags
}

// A merged ballot has a flag if any rank's had it.
type flags uint64

const (
	intentsDiffer flags = 1 << iota
	linesDiffer
	historiesDiffer
	nilObject
	checking // this step looks for objects to destroy
	due      // this creation is a safe point
	tooSoon  // for another garbage collection
	queued   // there are releases to announce
	failed   // there are failures to announce
)

var mergeBallots = comm.Func(func(a, b ballot) ballot {
	a.flags |= b.flags
	if a.intent != b.intent {
		a.flags |= intentsDiffer
	}
	if a.line != b.line {
		a.flags |= linesDiffer
	}
	if a.history != b.history {
		a.flags |= historiesDiffer
	}
	return a
})

func (m *Manager) vote(what intent, own ballot) (ballot, error) {
	own.intent = xxh3.HashString(what.object) + 3*xxh3.HashString(what.key) + uint64(m.number)
	m.mu.Lock()
	if len(m.queue) > 0 {
		own.flags |= queued
	}
	m.mu.Unlock()
	all, err := comm.AllreduceValue(m.c, own, mergeBallots)
	// Among creations, a nil object has an error of its own.
	if err == nil && all.flags&intentsDiffer != 0 && all.flags&(nilObject|checking) != nilObject {
		err = m.mismatch(what)
	}
	return all, err
}

// mismatch returns the same account on every rank of how two of them differ.
func (m *Manager) mismatch(what intent) error {
	doing := "checks for objects to destroy"
	if what.object != "" {
		doing = "creates a " + what.object
	}
	if what.key != "" {
		doing += fmt.Sprintf(" with key %q", what.key)
	}
	if m.number != 0 {
		doing += fmt.Sprintf(" in manager %d", m.number)
	}
	_, line := site.Here()
	doing += " (" + line + ")"

	_, first, err := ranklist.Gather(m.c, true, doing)
	if err != nil {
		return err
	}
	others, other, err := ranklist.Gather(m.c, doing != first, doing)
	if err != nil {
		return err
	}
	return fmt.Errorf("dist: %w: rank 0 %s but rank %d %s: every rank must create references in the same order",
		comm.ErrMismatch, first, slices.Min(append(others, m.c.Size()-1)), other)
}
