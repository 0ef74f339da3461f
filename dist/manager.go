package dist

import (
	"context"
	"errors"
	"maps"
	"sync"
	"sync/atomic"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/internal/compound"
	"github.com/mpipe-go/mpipe/internal/job/site"
)

// DefaultCheckInterval is the number of creations from one safe point to the next.
const DefaultCheckInterval = 10

// An id indexes a manager's entries. It is a type of its own so that an exchange
// of ids cannot match a user's call.
type id int32

// A Manager keeps the references of one communicator. Its collective calls are
// collectives on that communicator, and follow the same rules. They ignore its
// context, since a rank that gave up would destroy other objects than the rest.
type Manager struct {
	c        *comm.Comm
	rank     *rankState
	number   int // among the communicator's managers; 0 is the default one
	interval atomic.Int64

	// These change only in collective calls, and alike on every rank.
	entries           []*entry // by id; nil where the id is free
	free              []id
	creations, checks int
	collecting        bool
	failures          failures

	// history sums the hashes of the lines that created references here.
	history uint64
	lines   map[site.Stack]line
	gcWatch gcWatch
	// The buffers of the exchange of ids.
	sent, received []id

	mu    sync.Mutex
	live  int
	held  int  // entries that this rank has not released
	queue []id // released here, and not yet known to other ranks
}

// Default returns the manager that [New] and [CheckAndDestroy] use for c.
func Default(c *comm.Comm) *Manager { return comm.Local[rankState](c).manager(c, false) }

// NewManager returns a manager with its own ids, interval and safe points. It
// communicates nothing, but the ranks of c must make theirs in the same order.
func NewManager(c *comm.Comm) *Manager { return comm.Local[rankState](c).manager(c, true) }

func newManager(c *comm.Comm, rank *rankState, number int) *Manager {
	m := &Manager{c: c, rank: rank, number: number, lines: map[site.Stack]line{}}
	m.interval.Store(DefaultCheckInterval)
	return m
}

// SetCheckInterval makes every nth creation a safe point, or none if n is not
// positive. If ranks differ, a creation is a safe point when it is one for any.
func (m *Manager) SetCheckInterval(n int) { m.interval.Store(int64(n)) }

// Len returns the number of objects that are not yet destroyed.
func (m *Manager) Len() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.live
}

// A rankState is what one rank of the world knows of all its managers.
type rankState struct {
	mu     sync.Mutex
	byComm map[comm.Comm]*commManagers
	// sweepAt is the length of byComm at which sweep next does its work.
	sweepAt int
	// active has the managers that shutdown must visit.
	active map[*Manager]bool

	serial          atomic.Uint64
	closing, closed atomic.Bool
}

// commManagers has the default manager of a communicator, and counts its others.
type commManagers struct {
	defaultManager *Manager
	others         int
}

func (r *rankState) manager(c *comm.Comm, another bool) *Manager {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.byComm == nil {
		r.byComm, r.active = map[comm.Comm]*commManagers{}, map[*Manager]bool{}
		c.AtShutdown(r.shutdown)
	}
	// Under one context, two handles of a communicator are equal.
	key := *c.WithContext(context.Background())
	g := r.byComm[key]
	if g == nil {
		r.sweep()
		g = &commManagers{defaultManager: newManager(new(key), r, 0)}
		r.byComm[key] = g
	}
	if !another {
		return g.defaultManager
	}
	g.others++
	return newManager(g.defaultManager.c, r, g.others)
}

// sweep forgets the managers of freed communicators. It runs whenever their
// number has doubled. Those with objects left stay active until shutdown.
func (r *rankState) sweep() {
	if len(r.byComm) < max(r.sweepAt, 16) {
		return
	}
	maps.DeleteFunc(r.byComm, func(_ comm.Comm, g *commManagers) bool {
		return errors.Is(compound.Err(g.defaultManager.c), comm.ErrClosed)
	})
	r.sweepAt = 2 * len(r.byComm)
}

func (r *rankState) setActive(m *Manager, active bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if active {
		r.active[m] = true
	} else {
		delete(r.active, m)
	}
}
