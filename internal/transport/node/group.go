package node

import (
	"slices"
	"sync/atomic"

	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/transport"
)

// A Seat says where a rank's memory for one communicator is: in which process's part, and at which
// index there.
type Seat struct{ Process, Index int32 }

// NoSeat stands for a rank that is on another machine, or that has no seat left.
var NoSeat = Seat{none, none}

const none = -1

// seatWords are what a seat has besides its slots.
type seatWords struct {
	// area has, for the even and the odd Butterflies, the one in which the rank has put its data.
	area [2]atomic.Uint32
	_    [line - 8]byte
	// read is the latest Butterfly whose data the rank has finished reading.
	read atomic.Uint64
	// left counts the ranks that will never look at the seat again.
	left atomic.Int64
	_    [line - 16]byte
}

// A seat is a Seat as this process reaches it. It has no words if it is NoSeat.
type seat struct {
	*seatWords
	part  *part
	slots []atomic.Uint64
}

func (m *Memory) seat(s Seat) seat {
	if s == NoSeat {
		return seat{}
	}
	p := &m.parts[s.Process]
	each := len(p.slots) / len(p.seats)
	return seat{&p.seats[s.Index], p, p.slots[int(s.Index)*each:][:each]}
}

func (s *seat) slot(index int) transport.Slot { return s.slots[index*slotWords:][:slotWords] }

// TakeSeat returns a seat for [Memory.NewGroup], or NoSeat.
func (m *Memory) TakeSeat() Seat {
	m.mu.Lock()
	defer m.mu.Unlock()
	for i := range m.members {
		taken := Seat{int32(m.rank), int32(i)}
		if s := m.seat(taken); s.left.Load() == m.members[i] {
			m.members[i] = none
			s.left.Store(0)
			s.read.Store(0)
			for slot := range len(s.slots) / slotWords {
				s.slot(slot).Clear()
			}
			return taken
		}
	}
	return NoSeat
}

// A Link is what a group needs of its communicator. Its Swap uses [Group.Swap] where that can serve.
type Link interface {
	transport.Swapper
	transport.Signaler
}

// A Group is one rank's use of shared memory for one communicator. One goroutine at a time may use it.
type Group struct {
	memory *Memory
	link   Link
	// swapper is link, converted once, since each conversion is a lookup.
	swapper transport.Swapper
	rank    int
	seats   []seat
	epoch   transport.Epoch
	// whole says that every rank has a seat on this machine.
	whole bool

	// area is the one that the current collective has borrowed, or none. The memory's mutex guards lastArea.
	area, lastArea int
	remarks        remarks
	probe          [1]byte
	// devices has the ranks' buffers in a collective on devices, and operands their pieces in one on the host.
	devices  []mem.Device
	operands [][]byte
}

// NewGroup takes each rank's seat, of which this rank's own is not NoSeat.
func (m *Memory) NewGroup(link Link, rank int, seats []Seat) *Group {
	g := &Group{memory: m, link: link, swapper: link, rank: rank, whole: !slices.Contains(seats, NoSeat), area: none}
	var members int64
	for _, s := range seats {
		if g.seats = append(g.seats, m.seat(s)); s != NoSeat {
			members++
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.members[seats[rank].Index] = members
	return g
}

// Leave ends the rank's use of the group. It follows a Butterfly that came after the last collective.
func (g *Group) Leave() {
	m := g.memory
	m.mu.Lock()
	defer m.mu.Unlock()
	for i := range m.loans {
		if m.loans[i].group == g {
			m.loans[i] = loan{}
		}
	}
	for _, s := range g.seats {
		if s.seatWords != nil {
			s.left.Add(1)
		}
	}
}

// Swap is [transport.Swapper.Swap], and must be called for every step. It does nothing more, and
// reports false, if the partner has no seat on this machine.
func (g *Group) Swap(w *job.Waiter, step *transport.Step, out []byte) (in []byte, ok bool, err error) {
	index, partner := g.epoch.Slot(step), &g.seats[step.Partner()]
	if partner.seatWords == nil {
		return nil, false, nil
	}
	if step.To != transport.Nobody {
		g.seats[g.rank].slot(index).Post(g.epoch, out)
	}
	if step.From == transport.Nobody {
		return nil, true, nil
	}
	theirs := partner.slot(index)
	if err := g.link.Await(w, step.From, &theirs[0], g.epoch.Stamp()); err != nil {
		return nil, true, err
	}
	return theirs.Record(), true, nil
}

func (g *Group) allHaveRead(until transport.Epoch) bool {
	return !slices.ContainsFunc(g.seats, func(s seat) bool { return s.read.Load() < uint64(until) })
}
