package mpi

import (
	"encoding/binary"
	"sync/atomic"
	"unsafe"

	"github.com/mpipe-go/mpipe/internal/dl"
	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/parallel/publish"
	"github.com/mpipe-go/mpipe/internal/transport"
)

// Ranks of one machine agree through shared memory, in a fraction of the time
// that messages take. Partners on different machines use messages.

// windowLinks is how many of a rank's communicators get shared memory. None is
// reused, since a slow partner may still be reading a freed one's.
const windowLinks = 32

// A notice is a rank's record of one round. Each round has two, used in turn, as
// on embedded ranks.
type notice struct {
	epoch  atomic.Uint64
	n      int
	record [transport.MaxRecord]byte
	_      [48]byte // up to a whole cache line
}

// A window is an MPI window with room for each local rank's notices. MPI keeps
// it mapped until closeWindow.
type window struct {
	handle, base uint64
	node         *link
	// machine is the world rank of the machine's first process.
	machine int
	used    atomic.Int32
}

// A noticeboard is a link's part of the window.
type noticeboard struct {
	own []notice
	// partners has, for each round, the notices of a partner on this machine.
	partners [][]notice
	epoch    uint64
}

// noticesEach returns how many notices any link of the job needs at most.
func (e *engine) noticesEach() int { return 2 * transport.Steps(e.size) }

func (e *engine) openWindow(w *job.Waiter) error {
	v := &window{node: &link{e: e}}
	node := v.node
	if err := e.block(w, e.commSplitType, e.world, e.constant("MPI_COMM_TYPE_SHARED"), 0, e.constant("MPI_INFO_NULL"), at(&node.made)); err != nil {
		return err
	}
	e.commRank.Call(uintptr(node.made), uintptr(unsafe.Pointer(&node.rank)))
	e.commGroup.Call(uintptr(node.made), uintptr(unsafe.Pointer(&node.group)))
	v.machine = node.WorldRank(0)
	bytes := uintptr(windowLinks*e.noticesEach()+1) * unsafe.Sizeof(notice{})
	e.window = v
	// A library that cannot share memory fails on all the machine's ranks, which
	// then use messages.
	if e.block(w, e.winAllocateShared, bytes, 1, e.constant("MPI_INFO_NULL"), uintptr(node.made), at(&v.base), at(&v.handle)) != nil {
		v.handle = 0
		v.used.Store(windowLinks)
	}
	return nil
}

func (e *engine) closeWindow() {
	if v := e.window; v != nil {
		if v.handle != 0 {
			e.winFree.Call(at(&v.handle))
		}
		e.groupFree.Call(at(&v.node.group))
		e.commFree.Call(at(&v.node.made))
	}
}

// notices returns the nth set of a rank of this machine.
func (e *engine) notices(nodeRank, nth int) []notice {
	var size, unit, base uint64
	e.winSharedQuery.Call(uintptr(e.window.handle), uintptr(nodeRank),
		uintptr(unsafe.Pointer(&size)), uintptr(unsafe.Pointer(&unit)), uintptr(unsafe.Pointer(&base)))
	// Mappings begin on a page, so every process rounds to the same line.
	each := e.noticesEach()
	return unsafe.Slice((*notice)(dl.Pointer((uintptr(base)+63)&^63)), windowLinks*each)[nth*each:][:each]
}

// shareNotices tells each of the link's partners where this rank's notices are.
func (l *link) shareNotices(w *job.Waiter) error {
	e, n := l.e, &l.control.noticeboard
	v, le := e.window, binary.LittleEndian
	if v == nil {
		return nil
	}
	// The wait is for ranks of the new link, not of the one that is making it.
	parent := w.Link
	w.Link = l
	defer func() { w.Link, w.Peer = parent, transport.Nobody }()
	var own []notice
	var card []byte
	if v.used.Load() < windowLinks {
		if nth := int(v.used.Add(1)) - 1; nth < windowLinks {
			own = e.notices(v.node.rank, nth)
			for i := range own {
				own[i].epoch.Store(0)
			}
			card = le.AppendUint32(le.AppendUint32(le.AppendUint32(nil, uint32(v.machine)), uint32(v.node.rank)), uint32(nth))
		}
	}
	partners := make([][]notice, transport.Steps(l.size))
	for round, partner := range transport.Partners(l.rank, l.size) {
		theirs, err := l.swapMessages(w, partner, partner, card)
		if err != nil {
			return err
		}
		if own != nil && len(theirs) > 0 && int(le.Uint32(theirs)) == v.machine {
			partners[round] = e.notices(int(le.Uint32(theirs[4:])), int(le.Uint32(theirs[8:])))
		}
	}
	n.own, n.partners = own, partners
	return nil
}

func (l *link) swapNotices(w *job.Waiter, theirs []notice, step transport.Step, to, from int, out []byte) ([]byte, error) {
	e, c := l.e, l.control
	epoch := c.epoch
	i := 2*step.Round + int(epoch&1)
	if to != transport.Nobody {
		mine := &c.own[i]
		mine.n = copy(mine.record[:], out)
		publish.Uint64(&mine.epoch, epoch)
	}
	if from == transport.Nobody {
		return nil, nil
	}
	posted := &theirs[i]
	if !posted.shows(epoch, 1<<10) {
		w.Peer = from
		err := e.Wait(w, func() bool {
			// The partner may first need this rank's messages to move.
			e.progress()
			e.call(e.iprobe, e.anySource, e.anyTag, c.comm, at(&c.recv.flag), at(&c.recv.status))
			return posted.shows(epoch, 1<<8)
		})
		if err != nil {
			return nil, err
		}
	}
	return posted.record[:posted.n], nil
}

// shows looks for an epoch up to a number of times.
func (n *notice) shows(epoch uint64, looks int) bool {
	for range looks {
		if n.epoch.Load() == epoch {
			return true
		}
	}
	return false
}
