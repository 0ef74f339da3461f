package dist

import (
	"errors"
	"fmt"
	"runtime"
	"weak"
)

// A Destroyer can be managed by reference. Destroy is called once on every
// rank, at the same point of each rank's program, so it may communicate. It may
// also create and release other references.
type Destroyer interface{ Destroy() error }

// A Keyed object has a name that is the same on every rank. Creation compares
// it, and so notices objects of one type that are created in different orders,
// as by ranging over a map.
type Keyed interface{ RefKey() string }

// ErrReleased is the error of using a reference after Release or shutdown.
var ErrReleased = errors.New("the reference has been released")

// A Ref is one rank's hold on a distributed object. The rank lets go by calling
// Release, or when the Ref becomes unreachable. An object that refers to its
// own Ref keeps it reachable. Any goroutine may call a Ref's methods.
type Ref[T Destroyer] struct{ handle handle }

// A handle is the part of a Ref whose reachability its manager watches.
type handle struct {
	_     noCopy
	entry *entry
	// The runtime searches one list for all weak pointers into a span, so the
	// fewer handles fit in a span the quicker they are made.
	_ [120]byte
}

// noCopy makes go vet report a copied Ref, which would not hold the object.
type noCopy struct{}

func (*noCopy) Lock()   {}
func (*noCopy) Unlock() {}

// An entry is a manager's record of one object.
type entry struct {
	manager *Manager
	id      id
	serial  uint64 // orders this rank's creations across managers
	line    string
	handle  weak.Pointer[handle]
	// releasedBy counts the ranks known to have let go. It is the same on all.
	releasedBy int

	// These are under the manager's lock.
	object   Destroyer
	users    int
	released bool
}

// ID returns the object's number in its manager, which is the same on every
// rank. Numbers are used again once their objects are destroyed.
// A nil reference has −1.
func (r *Ref[T]) ID() int {
	if r == nil || r.handle.entry == nil {
		return -1
	}
	return int(r.handle.entry.id)
}

// Use calls f with the object and returns f's error. The object stays alive
// until f returns, even if it is released meanwhile. f must not keep it.
func (r *Ref[T]) Use(f func(T) error) error {
	if r == nil || r.handle.entry == nil {
		return errors.New("dist: Use: the reference is nil: make one with New")
	}
	e := r.handle.entry
	object := e.enter()
	runtime.KeepAlive(r)
	if object == nil {
		return fmt.Errorf("dist: Use: %w (it was created at %s)", ErrReleased, e.line)
	}
	defer e.leave()
	return f(object.(T))
}

// Release lets go of the object on this rank. It communicates nothing and
// destroys nothing. Calling it again, or on nil, does nothing.
func (r *Ref[T]) Release() {
	if r == nil || r.handle.entry == nil {
		return
	}
	e := r.handle.entry
	e.manager.mu.Lock()
	defer e.manager.mu.Unlock()
	e.release()
}

// enter begins a Use and returns the object, or nil if the entry is released.
func (e *entry) enter() Destroyer {
	e.manager.mu.Lock()
	defer e.manager.mu.Unlock()
	if e.released {
		return nil
	}
	e.users++
	return e.object
}

func (e *entry) leave() {
	e.manager.mu.Lock()
	defer e.manager.mu.Unlock()
	e.users--
	e.queueIfIdle()
}

// release needs the manager's lock.
func (e *entry) release() {
	if !e.released {
		e.released = true
		e.manager.held--
		e.queueIfIdle()
	}
}

func (e *entry) queueIfIdle() {
	if e.released && e.users == 0 {
		e.manager.queue = append(e.manager.queue, e.id)
	}
}
