package mpi

import (
	"unsafe"

	"github.com/mpipe-go/mpipe/internal/dl"
	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/transport"
	"github.com/mpipe-go/mpipe/internal/transport/node"
)

// A window is the MPI window in which the ranks of a machine use package node. MPI keeps it mapped
// until closeWindow.
type window struct {
	handle, base uint64
	// machine is the communicator of the machine's ranks.
	machine *link
	// memory is nil if the rank is alone on its machine, or if the window could not be made.
	memory *node.Memory
}

// openWindow is collective over the world.
func (e *engine) openWindow(w *job.Waiter, world *link) error {
	if err := world.splitShared(w); err != nil {
		return err
	}
	machine, err := e.wrap(uintptr(world.made))
	if err != nil {
		return err
	}
	machine.translate()
	v := &window{machine: machine}
	if e.window = v; machine.size == 1 {
		return nil
	}
	// Libraries hang or crash when /dev/shm runs out, as a container's soon does. They need some of it too.
	size := node.Size{Areas: node.MaxAreas, Ranks: e.Size}
	for free := freeSharedBytes(); size.Areas > 0 && size.Bytes()*machine.size > free/2; {
		size.Areas--
	}
	missing, err := machine.maximum(w, uint64(node.MaxAreas-size.Areas))
	if size.Areas = node.MaxAreas - int(missing); err != nil || size.Areas == 0 {
		return err
	}
	// A library that cannot share memory fails on all the machine's ranks.
	if e.block(w, e.WinAllocateShared, uintptr(size.Bytes()), 1, e.Constant("MPI_INFO_NULL"), machine.comm, at(&v.base), at(&v.handle)) != nil {
		v.handle = 0
		return nil
	}
	parts := make([]unsafe.Pointer, machine.size)
	for rank := range parts {
		var bytes, unit, base uint64
		e.WinSharedQuery.Call(uintptr(v.handle), uintptr(rank), uintptr(unsafe.Pointer(&bytes)), uintptr(unsafe.Pointer(&unit)), uintptr(unsafe.Pointer(&base)))
		parts[rank] = dl.Pointer(uintptr(base))
	}
	v.memory = node.New(machine.rank, parts, size)
	if _, err := machine.onAnyRank(w, false); err != nil {
		return err
	}
	e.openRings(v.memory, machine)
	apart, err := machine.onAnyRank(w, !v.memory.ReachesAll())
	if !apart {
		v.memory.AllowLending()
	}
	return err
}

func (e *engine) closeWindow() {
	if v := e.window; v != nil {
		if v.handle != 0 {
			e.WinFree.Call(at(&v.handle))
		}
		e.CommFree.Call(at(&v.machine.comm))
	}
}

// A place tells the other ranks of a link where one is.
type place struct {
	// machine is the world rank of that machine's first process.
	machine int32
	seat    node.Seat
	// hierarchies is how many the rank's process has.
	hierarchies int32
}

// learnPlaces gives a new link its hierarchy, and its group if this rank has a seat left. It is collective
// over the link.
func (l *link) learnPlaces(w *job.Waiter) error {
	e, v := l.e, l.e.window
	if v == nil || l.size == 1 {
		return nil
	}
	// The wait is for ranks of the new link, not of the one that is making it.
	parent := w.Link
	w.Link = l
	defer func() { w.Link, w.Peer = parent, transport.Nobody }()
	own := place{int32(v.machine.WorldRank(0)), node.NoSeat, e.hierarchies.Load()}
	if v.memory != nil {
		own.seat = v.memory.TakeSeat()
	}
	places := make([]place, l.size)
	places[l.rank] = own
	err := gatherInPlace(l, w, places)
	if h := newHierarchy(places); err == nil && h != nil {
		err = l.splitByMachine(w, h)
	}
	if err != nil || own.seat == node.NoSeat {
		return err
	}
	seats := make([]node.Seat, l.size)
	for rank, p := range places {
		if seats[rank] = p.seat; p.machine != own.machine {
			seats[rank] = node.NoSeat
		}
	}
	l.group = v.memory.NewGroup(l, l.rank, seats)
	return nil
}
