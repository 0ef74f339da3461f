// Package node is the memory that the processes of one machine share, and what they do in it: pass
// short messages (ring.go), agree on collectives (group.go), and move their data (collective.go).
//
// Each process has a part of fixed size, so the memory is bounded however many communicators there
// are. A part has a ring, a seat for each of the first communicators that are in use at once, and a
// few areas, which those take turns to borrow. When either runs out, MPI's calls serve.
package node

import (
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/mem/shared"
	"github.com/mpipe-go/mpipe/internal/transport"
)

const (
	// MaxAreas is how many of a process's communicators can be moving data at once, if there is room.
	MaxAreas = 4
	// seatsPerArea times as many can have shared memory.
	seatsPerArea = 16
	// line keeps what two ranks write apart, in the pairs of cache lines that processors fetch.
	line = 2 * mem.CacheLine
)

// Memory is one process's view of the parts of all. Any goroutine may use it.
type Memory struct {
	rank  int
	parts []part
	// reachable says that each process can have the kernel copy from any other.
	reachable bool

	mu sync.Mutex
	// members has the number of ranks that must leave each seat before it is taken again, or none
	// while that is not known.
	members []int64
	loans   []loan
}

// A part is the memory of one process.
type part struct {
	ring    Ring
	process *shared.Process
	seats   []seatWords
	// slots has those of every seat.
	slots []atomic.Uint64
	// An area has two buffers, which a group's Butterflies use in turn.
	areas [][2]buffer
}

var slotWords = transport.SlotWords(transport.MaxRecord)

// A Size is what the length of a part depends on: the number of its areas, and of the job's ranks.
type Size struct{ Areas, Ranks int }

func (s Size) seats() int { return seatsPerArea * s.Areas }

func (s Size) slotWords() int { return s.seats() * transport.SlotsEach(s.Ranks) * slotWords }

// Bytes returns the length of a part, with room for alignment.
func (s Size) Bytes() int {
	return line + int(unsafe.Sizeof(ringMemory{})) + line + s.seats()*int(unsafe.Sizeof(seatWords{})) + 8*s.slotWords() + s.Areas*2*bufferBytes
}

// carve returns the n elements with which some memory starts, and takes them off it.
func carve[T any](next *[]byte, n int) []T {
	elements := unsafe.Slice((*T)(mem.Start(*next)), n)
	*next = (*next)[n*int(unsafe.Sizeof(elements[0])):]
	return elements
}

// New returns the view of the process that has parts[rank]. No process may use its view until all
// have one. A part may hold anything, but must lie at the same place in a page for all processes.
func New(rank int, parts []unsafe.Pointer, size Size) *Memory {
	m := &Memory{rank: rank, members: make([]int64, size.seats()), loans: make([]loan, size.Areas)}
	for _, start := range parts {
		rest := unsafe.Slice((*byte)(start), size.Bytes())[-uintptr(start)%line:]
		m.parts = append(m.parts, part{
			Ring{&carve[ringMemory](&rest, 1)[0]}, (*shared.Process)(mem.Start(carve[byte](&rest, line))), carve[seatWords](&rest, size.seats()),
			carve[atomic.Uint64](&rest, size.slotWords()), carve[[2]buffer](&rest, size.Areas),
		})
	}
	own := &m.parts[rank]
	own.ring.reset()
	*own.process = shared.Self()
	for i := range own.seats {
		own.seats[i].left.Store(0)
	}
	return m
}

// ReachesAll reports whether this process can have the kernel copy from all the others.
func (m *Memory) ReachesAll() bool {
	return !slices.ContainsFunc(m.parts, func(p part) bool { return !p.process.Reachable() })
}

// AllowLending is called by every process, if each of them reaches all.
func (m *Memory) AllowLending() { m.reachable = true }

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
	for i := range m.loans {
		area := (g.lastArea + i) % len(m.loans)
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
