package dist

import (
	"errors"
	"fmt"
	"reflect"
	"weak"

	"github.com/zeebo/xxh3"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/internal/job/site"
	"github.com/mpipe-go/mpipe/internal/ranklist"
)

// New hands this rank's part of an object to c's default manager. It is
// collective, and the ranks must create their references in the same order.
// They get [comm.ErrMismatch] if the objects' types or [Keyed] keys differ, or
// if they turn out to have run the same lines in different orders. After an
// error the object is still the caller's.
//
// Like the safe points, New ignores c's context and waits for the other ranks.
//
// Every tenth creation is a safe point. It forces a garbage collection only
// while those take under about 3% of the time, and 0.2 µs a reference.
// If a Destroy fails there, the next [CheckAndDestroy], or else shutdown,
// reports it.
func New[T Destroyer](c *comm.Comm, obj T) (*Ref[T], error) {
	if c == nil {
		return nil, errNilComm
	}
	return NewIn(Default(c), obj)
}

// NewIn is [New] for any manager.
func NewIn[T Destroyer](m *Manager, obj T) (*Ref[T], error) {
	r := new(Ref[T])
	if err := m.create(obj, &r.handle); err != nil {
		return nil, err
	}
	return r, nil
}

var errNilComm = errors.New("dist: the communicator is nil")

// A line is a place in the program that creates references.
type line struct {
	text string
	hash uint64
}

func (m *Manager) callersLine() line {
	var stack site.Stack
	stack.Capture()
	l, ok := m.lines[stack]
	if !ok {
		key := stack // the copy keeps stack off the heap
		_, l.text = key.Resolve()
		l.hash = xxh3.HashString(l.text)
		m.lines[key] = l
	}
	return l
}

func (m *Manager) create(object Destroyer, h *handle) error {
	if m.rank.closed.Load() {
		return fmt.Errorf("dist: New: %w", comm.ErrClosed)
	}
	from := m.callersLine()
	own := proposal{line: from.hash, history: m.history + from.hash}
	var what intent
	if v := reflect.ValueOf(object); !v.IsValid() || v.Kind() == reflect.Pointer && v.IsNil() {
		own.flags, what.object = own.flags|nilObject, "nil object"
	} else {
		what.object = v.Type().String()
		if keyed, ok := object.(Keyed); ok {
			what.key = keyed.RefKey()
		}
	}
	if interval := int(m.interval.Load()); interval > 0 && (m.creations+1)%interval == 0 && m.mayCollect() {
		own.flags |= safePoint
		if m.gcWatch.collected() {
			m.releaseUnreachable()
		}
		if !collector.affordable(interval) {
			own.flags |= tooSoonToCollect
		}
	}

	all, err := m.agree(what, own)
	switch {
	case err != nil:
		return err
	case all.flags&nilObject != 0:
		ranks, _, err := ranklist.Gather(m.c, own.flags&nilObject != 0, "")
		if err != nil {
			return err
		}
		return fmt.Errorf("dist: New: the object is nil on %s", ranklist.Format(ranks))
	case all.flags&(linesDiffer|historiesDiffer) == linesDiffer:
		// Different lines alone are no mistake, since each branch of a program may
		// have its own New. Equal histories show the same lines in another order.
		m.history = 0
		return m.mismatch(what)
	}
	m.history = own.history
	m.creations++
	if all.flags&safePoint != 0 && (all.flags&hasReleases != 0 || all.flags&tooSoonToCollect == 0) {
		if all.flags&tooSoonToCollect == 0 {
			m.collectGarbage()
		}
		if _, err := m.destroyReleased(); err != nil {
			return err
		}
	}
	h.entry = &entry{manager: m, serial: m.rank.serial.Add(1), line: from.text, handle: weak.Make(h), object: object}
	m.add(h.entry)
	return nil
}

func (m *Manager) add(e *entry) {
	if last := len(m.free) - 1; last >= 0 {
		e.id, m.free = m.free[last], m.free[:last]
		m.entries[e.id] = e
	} else {
		e.id, m.entries = id(len(m.entries)), append(m.entries, e)
	}
	m.mu.Lock()
	m.live++
	m.held++
	first := m.live == 1
	m.mu.Unlock()
	if first {
		m.rank.setActive(m, true)
	}
}
