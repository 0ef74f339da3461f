package dist

import (
	"fmt"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/internal/job/site"
	"github.com/mpipe-go/mpipe/internal/ranklist"
)

// An intent is what a rank is about to do, which must be the same on all: create
// an object of a type and key or, if it is zero, look for objects to destroy.
type intent struct{ object, key string }

// A proposal is what a rank tells the others before each step, in one reduction.
// It has hashes of the intent, of the calling line, and of all such lines so far.
type proposal struct {
	intent, line, history uint64
	flags                 flags
}

// A flag is set in a merged proposal if it is in any rank's.
type flags uint64

const (
	intentsDiffer flags = 1 << iota
	linesDiffer
	historiesDiffer
	nilObject
	checking         // this step looks for objects to destroy
	safePoint        // this creation is a safe point
	tooSoonToCollect // another garbage collection would cost too much
	hasReleases      // there are releases that other ranks do not know of
	hasFailures      // there are failures that other ranks do not know of
)

var mergeProposals = comm.Func(func(a, b proposal) proposal {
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

// agree merges the ranks' proposals, and fails on all if their intents differ.
func (m *Manager) agree(what intent, own proposal) (proposal, error) {
	own.intent = xxh3.HashString(what.object) + 3*xxh3.HashString(what.key) + uint64(m.number)
	m.mu.Lock()
	if len(m.queue) > 0 {
		own.flags |= hasReleases
	}
	m.mu.Unlock()
	all, err := comm.AllreduceValue(m.c, own, mergeProposals)
	// If all ranks are creating, create reports a nil object with a better error.
	if err == nil && all.flags&intentsDiffer != 0 && all.flags&(nilObject|checking) != nilObject {
		err = m.mismatch(what)
	}
	return all, err
}

// mismatch returns the same error on every rank, which says how two of them differ.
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
