package mpi

import (
	"slices"
	"sync/atomic"
	"unsafe"

	"github.com/mpipe-go/mpipe/internal/dl"
	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/transport"
)

// Ranks of one machine agree through shared memory, in a fraction of the time
// that messages take. Partners on different machines use messages.

// windowLinks is how many of a rank's communicators get shared memory. None is
// reused, since a slow partner may still be reading a freed one's.
const windowLinks = 32

var slotWords = transport.SlotWords(transport.MaxRecord)

// A window is an MPI window with room for each local rank's slots. MPI keeps it
// mapped until closeWindow.
type window struct {
	handle, base uint64
	// node is the communicator of the machine's ranks.
	node *link
	used atomic.Int32
}

// slots are a link's part of the window.
type slots struct {
	own []transport.Slot
	// partners has, for each round, the slots of a partner on this machine.
	partners [][]transport.Slot
	epoch    transport.Epoch
}

func (e *engine) openWindow(w *job.Waiter, world *link) error {
	if err := world.splitShared(w); err != nil {
		return err
	}
	node, err := e.wrap(uintptr(world.made))
	if err != nil {
		return err
	}
	node.translate()
	v := &window{node: node}
	e.window = v
	// The one slot more leaves room for alignment. A library that cannot share
	// memory fails on all the machine's ranks, which then use messages.
	bytes := uintptr((windowLinks*transport.SlotsEach(e.Size) + 1) * slotWords * 8)
	if e.block(w, e.WinAllocateShared, bytes, 1, e.Constant("MPI_INFO_NULL"), node.comm, at(&v.base), at(&v.handle)) != nil {
		v.handle = 0
		v.used.Store(windowLinks)
	}
	return nil
}

func (e *engine) closeWindow() {
	if v := e.window; v != nil {
		if v.handle != 0 {
			e.WinFree.Call(at(&v.handle))
		}
		e.CommFree.Call(at(&v.node.comm))
	}
}

// slotsOf returns the nth set of slots of a rank of this machine.
func (e *engine) slotsOf(nodeRank, nth int) []transport.Slot {
	var size, unit, base uint64
	e.WinSharedQuery.Call(uintptr(e.window.handle), uintptr(nodeRank),
		uintptr(unsafe.Pointer(&size)), uintptr(unsafe.Pointer(&unit)), uintptr(unsafe.Pointer(&base)))
	// Mappings begin on a page, so every process rounds to the same line.
	each := transport.SlotsEach(e.Size) * slotWords
	words := unsafe.Slice((*atomic.Uint64)(dl.Pointer((uintptr(base)+127)&^127)), windowLinks*each)
	return slices.Collect(slices.Chunk(transport.Slot(words[nth*each:][:each]), slotWords))
}

// shareSlots tells each of the link's partners where this rank's slots are.
func (l *link) shareSlots(w *job.Waiter) error {
	e, v := l.e, l.e.window
	if v == nil {
		return nil
	}
	// The wait is for ranks of the new link, not of the one that is making it.
	parent := w.Link
	w.Link = l
	defer func() { w.Link, w.Peer = parent, transport.Nobody }()
	// A machine is known by the world rank of its first process.
	machine := uint32(v.node.WorldRank(0))
	var own []transport.Slot
	var location []byte
	if v.used.Load() < windowLinks {
		if nth := int(v.used.Add(1)) - 1; nth < windowLinks {
			own = e.slotsOf(v.node.rank, nth)
			for _, slot := range own {
				slot.Clear()
			}
			location = le.AppendUint32(le.AppendUint32(le.AppendUint32(nil, machine), uint32(v.node.rank)), uint32(nth))
		}
	}
	partners := make([][]transport.Slot, transport.Rounds(l.size))
	for _, step := range l.Steps() {
		theirs, err := l.swapMessages(w, step.Partner(), step.Partner(), location)
		if err != nil {
			return err
		}
		if own != nil && len(theirs) > 0 && le.Uint32(theirs) == machine {
			partners[step.Round] = e.slotsOf(int(le.Uint32(theirs[4:])), int(le.Uint32(theirs[8:])))
		}
	}
	l.swapper.own, l.swapper.partners = own, partners
	return nil
}

func (l *link) swapSlots(w *job.Waiter, own, theirs transport.Slot, step *transport.Step, out []byte) ([]byte, error) {
	epoch := l.swapper.epoch
	if step.To != transport.Nobody {
		own.Post(epoch, out)
	}
	if step.From == transport.Nobody {
		return nil, nil
	}
	if err := l.Await(w, step.From, &theirs[0], epoch.Stamp()); err != nil {
		return nil, err
	}
	return theirs.Record(), nil
}
