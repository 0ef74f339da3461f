package census

import (
	"reflect"
	"slices"
	"sync"
)

// Address returns the address of a variable on the heap, as a dump gives it.
func Address[T any](p *T) uint64 { return uint64(reflect.ValueOf(p).Pointer()) }

// A Subject is a set of objects, and the goroutines that wait for them to change.
type Subject struct {
	// Objects has the objects' addresses. The caller keeps them alive.
	Objects []uint64
	// A waiter is a goroutine that is inside Wait, and has a pointer to one of
	// the objects on its stack. Waiters is how many the caller knows cannot go
	// on until an object changes.
	Wait    Func
	Waiters int
	// Goroutines inside Harmless are known to leave the waiters as they are.
	Harmless Func
}

// oneAtATime keeps a dump from holding the index of another.
var oneAtATime sync.Mutex

// Isolated reports whether nothing that can still run can reach the subject's
// objects, and the subject has no waiters but those that the caller knows, of
// which none has just been woken.
// The calling goroutine does not count. An error means that the answer is unknown.
//
// These can still run: a goroutine that is not blocked on a channel or on a
// type of package sync; the function of a pending time.AfterFunc; and a blocked
// goroutine, if a pending timer sends on its channel, or if something that can
// run can reach what it is blocked on. Each of them can reach every package
// variable. Finalizers and cleanups that have not begun do not count, nor do
// weak pointers, nor threads that C code started.
//
// Isolated collects garbage twice, and stops the world while it writes the heap to a file.
func Isolated(subject Subject) (isolated bool, err error) {
	oneAtATime.Lock()
	defer oneAtATime.Unlock()
	samples := newTimerSamples()
	defer samples.stop()
	err = withDump(func(d *dump) error {
		timers, err := d.timers(samples)
		if err == nil {
			isolated = newSearch(d, timers).isolates(subject)
		}
		return err
	})
	return isolated, err
}

// A search marks the objects that running code can reach, as a garbage collector would.
type search struct {
	*dump
	timers map[int]timer
	// visited has the objects that are marked, and those that are not to be entered.
	visited []bool
	todo    []int
	// blocked has the goroutines that are blocked on each object.
	blocked map[int][]*stack
	running map[*stack]bool
}

// newSearch keeps out of the scheduler's objects. They lead from the runtime's
// package variables to every goroutine and timer, but no program can follow them.
func newSearch(d *dump, timers map[int]timer) *search {
	s := &search{
		dump: d, timers: timers,
		visited: make([]bool, len(d.objects)), blocked: map[int][]*stack{}, running: map[*stack]bool{},
	}
	exclude := func(i int) {
		if i >= 0 && !d.isSegment(i) {
			s.visited[i] = true
		}
	}
	for _, g := range d.goroutines {
		exclude(d.find(g.descriptor))
		for _, i := range d.waitRecords(g) {
			exclude(i)
		}
	}
	for _, t := range timers {
		for _, addr := range t.links {
			exclude(d.find(addr))
		}
	}
	return s
}

func (s *search) isolates(subject Subject) bool {
	targets := map[int]bool{}
	for _, addr := range subject.Objects {
		targets[s.find(addr)] = true
	}
	if targets[-1] {
		return false
	}
	isTarget := func(addr uint64) bool { return targets[s.find(addr)] }

	self, waiters := Self(), 0
	var active []*stack
	for _, g := range s.goroutines {
		switch {
		case g.system || g.id == self || g.in(subject.Harmless):
		case g.in(subject.Wait) && slices.ContainsFunc(s.livePointers(g), isTarget):
			if g.justWoken() {
				return false
			}
			waiters++
		case !s.block(g):
			active = append(active, g)
		}
	}
	if waiters != subject.Waiters {
		return false
	}
	for _, g := range active {
		s.run(g)
	}
	for _, t := range s.timers {
		if t.pending {
			s.mark(t.payload...)
			if t.runsFunc {
				s.mark(s.segments...)
			}
		}
	}
	for len(s.todo) > 0 {
		i := s.todo[len(s.todo)-1]
		if s.todo = s.todo[:len(s.todo)-1]; targets[i] {
			return false
		}
		s.scan(i)
	}
	return true
}

// block notes what g is blocked on. It returns false if g may go on by itself.
func (s *search) block(g *stack) (blocked bool) {
	if g.status != statusWaiting {
		return false
	}
	if !blockedOnObject(g.waitReason) {
		return blockedForever(g.waitReason)
	}
	for _, record := range s.waitRecords(g) {
		for _, addr := range s.pointers(s.objects[record]) {
			if i := s.find(addr); i >= 0 && !s.visited[i] {
				s.blocked[i], blocked = append(s.blocked[i], g), true
			}
		}
	}
	return blocked
}

// run marks what g can reach once it runs.
func (s *search) run(g *stack) {
	if !s.running[g] {
		s.running[g] = true
		s.mark(s.segments...)
		s.mark(s.possiblePointers(g)...)
	}
}

func (s *search) mark(addrs ...uint64) {
	for _, addr := range addrs {
		if i := s.find(addr); i >= 0 && !s.visited[i] {
			s.visited[i] = true
			s.todo = append(s.todo, i)
		}
	}
}

// scan marks what an object points to, and runs the goroutines that are blocked on it.
func (s *search) scan(object int) {
	for _, addr := range s.pointers(s.objects[object]) {
		s.mark(addr)
	}
	for _, g := range s.blocked[object] {
		s.run(g)
	}
}
