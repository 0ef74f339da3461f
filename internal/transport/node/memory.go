// Package node is the memory that the processes of one machine share, and what they do in it: pass
// short messages (ring.go), agree on collectives (group.go), and move their data (collective.go).
//
// Each process has a part of fixed size, so the memory is bounded however many communicators there
// are. A part has a ring, a seat for each of the first communicators that are in use at once, and a
// few areas, which those take turns to borrow. When either runs out, MPI's calls serve.
package node

import (
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/transport"
)

const (
	// Seats is how many of a process's communicators can use shared memory at once.
	Seats = 64
	// areas is how many of them can be moving data at once.
	areas = 4
	// line keeps what two ranks write apart, in the pairs of cache lines that processors fetch.
	line = 2 * mem.CacheLine
)

// Memory is one process's view of the parts of all. Any goroutine may use it.
type Memory struct {
	rank  int
	parts []part

	mu sync.Mutex
	// members has the number of ranks that must leave each seat before it is taken again, or is negative
	// while that is not known.
	members [Seats]int64
	loans   [areas]loan
}

// A part is the memory of one process.
type part struct {
	ring Ring
	*fixedPart
	// slots has those of every seat, whose number depends on the size of the job.
	slots []atomic.Uint64
}

type fixedPart struct {
	ring  ringMemory
	seats [Seats]seatWords
	// An area has two buffers, which a group's Butterflies use in turn.
	areas [areas][2]buffer
}

var slotWords = transport.SlotWords(transport.MaxRecord)

// PartBytes returns how much memory each process needs in a job of some ranks. It leaves room for alignment.
func PartBytes(ranks int) int {
	return line + int(unsafe.Sizeof(fixedPart{})) + Seats*transport.SlotsEach(ranks)*slotWords*8
}

// New returns the view of the process that has parts[rank]. No process may use its view until all
// have one. A part may hold anything, but must lie at the same place in a page for all processes.
func New(rank int, parts []unsafe.Pointer, ranks int) *Memory {
	m := &Memory{rank: rank, parts: make([]part, len(parts))}
	for i, start := range parts {
		p := &m.parts[i]
		p.fixedPart = (*fixedPart)(unsafe.Add(start, -uintptr(start)%line))
		p.ring.ringMemory = &p.fixedPart.ring
		p.slots = unsafe.Slice((*atomic.Uint64)(unsafe.Add(unsafe.Pointer(p.fixedPart), unsafe.Sizeof(fixedPart{}))), Seats*transport.SlotsEach(ranks)*slotWords)
	}
	own := m.parts[rank]
	own.ring.reset()
	for i := range own.seats {
		own.seats[i].left.Store(0)
	}
	return m
}

// Ring returns the one that a process reads.
func (m *Memory) Ring(rank int) *Ring { return &m.parts[rank].ring }

// A loan is the latest use of an area.
type loan struct {
	// group is nil if nothing in the area is needed.
	group *Group
	// until is the Butterfly after which the group's ranks last read the area, or zero while it is still being written.
	until transport.Epoch
}

// borrow returns an area that no rank reads any more but those of g, or none. It prefers g's last.
func (m *Memory) borrow(g *Group) int {
	m.mu.Lock()
	defer m.mu.Unlock()
	for i := range areas {
		area := (g.lastArea + i) % areas
		if l := &m.loans[area]; l.group == g || l.group == nil || l.until != 0 && l.group.allHaveRead(l.until) {
			*l, g.lastArea = loan{group: g}, area
			return area
		}
	}
	return none
}

// giveBack lets other groups borrow an area once all ranks have read what was there at a Butterfly.
func (m *Memory) giveBack(area int, until transport.Epoch) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.loans[area].until = until
}
