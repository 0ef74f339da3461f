package mpi

import (
	"fmt"
	"runtime"
	"unsafe"

	"github.com/zeebo/xxh3"

	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/transport"
	"github.com/mpipe-go/mpipe/internal/transport/node"
)

// A link is an MPI communicator.
type link struct {
	e          *engine
	comm       uintptr
	rank, size int
	// worldRanks is nil if the ranks are the world's.
	worldRanks []int32
	// borrowed marks the world and adopted communicators, which we do not free.
	borrowed bool
	// id is the same on all the link's ranks, and differs from that of any other
	// link of theirs. children counts the links that have been made from it.
	id, children uint64

	messages *endpoint
	// swapper is nil in an unchecked job.
	swapper *swapper
	// group is nil unless the link has a seat in the machine's shared memory.
	group *node.Group
	// hierarchy is nil unless some collectives go by way of the machines' leaders.
	hierarchy *hierarchy
	// planned is set once the link's collectives come with no meeting before them.
	planned *plannedLink
	nccl    ncclLink

	// One collective runs at a time, and has these to itself.
	request  collectiveRequest
	made     uint64
	pinner   runtime.Pinner
	pace     pace
	layouts  layouts
	wait     slotWait
	refusals sum
}

// The contexts of a link's two endpoints are its id with these low bits. None is zero.
const (
	messageContext = 1
	recordContext  = 2
	contextBits    = 3
)

// wrap describes comm, without its endpoints.
func (e *engine) wrap(comm uintptr) (*link, error) {
	var rank, size int32
	if err := e.Check(e.CommRank.Call(comm, uintptr(unsafe.Pointer(&rank)))); err != nil {
		return nil, err
	}
	e.CommSize.Call(comm, uintptr(unsafe.Pointer(&size)))
	l := newBuffers[link]()
	l.e, l.comm, l.rank, l.size = e, comm, int(rank), int(size)
	return l, nil
}

// translate sets worldRanks.
func (l *link) translate() {
	e, ranks := l.e, make([]int32, l.size)
	for i := range ranks {
		ranks[i] = int32(i)
	}
	var group uint64
	l.worldRanks = make([]int32, l.size)
	e.CommGroup.Call(l.comm, uintptr(unsafe.Pointer(&group)))
	e.GroupTranslateRanks.Call(uintptr(group), uintptr(l.size), uintptr(unsafe.Pointer(&ranks[0])), e.worldGroup, at(&l.worldRanks[0]))
	e.GroupFree.Call(uintptr(unsafe.Pointer(&group)))
}

// open gives the link its endpoints.
func (l *link) open(w *job.Waiter, id uint64, adopted bool) error {
	e := l.e
	if l.id = id &^ contextBits; adopted || !e.checked {
		l.messages = &endpoint{plain: true, comm: l.comm, survivesTruncation: !adopted && e.CanGuard()}
	}
	if !e.checked {
		return nil
	}
	l.swapper = &swapper{steps: transport.Schedule(l.rank, l.size)}
	e.mu.Lock()
	if l.swapper.records = e.endpoint(l.id | recordContext); !adopted {
		l.messages = e.endpoint(l.id | messageContext)
	}
	e.mu.Unlock()
	return l.learnPlaces(w)
}

// hash makes a link's id. Two collide as seldom as two random 62-bit numbers.
func hash(words ...uint64) uint64 {
	r := mem.Of(words)
	return xxh3.Hash(r.Bytes())
}

func (l *link) Rank() int       { return l.rank }
func (l *link) Size() int       { return l.size }
func (l *link) Handle() uintptr { return l.comm }

func (l *link) Info() transport.Info {
	e, whole := l.e, l.group.Whole()
	return transport.Info{Process: &e.Process, NodeRank: e.nodeRank, MaxTag: e.maxTag, Checked: e.checked, SharesMemory: whole, PacksPieces: whole}
}

func (l *link) WorldRank(rank int) int {
	if l.worldRanks == nil {
		return rank
	}
	return int(l.worldRanks[rank])
}

func (l *link) Start(m *transport.Message) (over bool) {
	if m.Mode <= transport.Synchronous {
		return l.send(l.messages, m)
	}
	l.e.post(l.messages, m)
	return false
}

// idup leaves a duplicate of the communicator in made.
func (l *link) idup(w *job.Waiter) error {
	l.made = 0
	return l.e.await(w, &l.request, l.e.CommIdup.Call(l.comm, at(&l.made), at(&l.request.handle)))
}

// maximum returns the greatest of the ranks' numbers, none of which is negative.
func (l *link) maximum(w *job.Waiter, x uint64) (uint64, error) {
	e := l.e
	l.made = x
	err := e.await(w, &l.request, e.call(e.Allreduce.Nonblocking,
		e.inPlace, at(&l.made), 1, e.Constant("MPI_INT64_T"), e.Constant("MPI_MAX"), l.comm, at(&l.request.handle)))
	return l.made, err
}

func (l *link) onAnyRank(w *job.Waiter, holds bool) (bool, error) {
	var x uint64
	if holds {
		x = 1
	}
	x, err := l.maximum(w, x)
	return x != 0, err
}

// gatherInPlace gives every rank the element that each has put at its own index.
func gatherInPlace[T any](l *link, w *job.Waiter, elements []T) error {
	e, all := l.e, mem.Of(elements)
	pin(&l.pinner, &all)
	defer l.pinner.Unpin()
	return e.await(w, &l.request, e.call(e.Allgather.Nonblocking,
		e.inPlace, 0, e.types.Byte, address(&all), uintptr(all.Elem.Size), e.types.Byte, l.comm, at(&l.request.handle)))
}

func (e *engine) returnErrors(comm uintptr) error {
	return e.Check(e.CommSetErrhandler.Call(comm, e.Constant("MPI_ERRORS_RETURN")))
}

// Dup matches a C program's MPI_Comm_dup unless it has reason to poll.
func (l *link) Dup(w *job.Waiter) (transport.Link, error) {
	if l.e.polling {
		return l.child(w, true, l.idup(w))
	}
	l.made = 0
	return l.child(w, true, l.e.block(w, l.e.CommDup, l.comm, at(&l.made)))
}

func (l *link) Split(w *job.Waiter, color, key int) (transport.Link, error) {
	mpiColor := uintptr(color)
	if color < 0 {
		mpiColor = l.e.Constant("MPI_UNDEFINED")
	}
	l.made = 0
	return l.child(w, false, l.e.block(w, l.e.CommSplit, l.comm, mpiColor, uintptr(key), at(&l.made)))
}

func (l *link) SplitShared(w *job.Waiter) (transport.Link, error) {
	return l.child(w, false, l.splitShared(w))
}

// splitShared leaves the communicator of this machine's ranks in made.
func (l *link) splitShared(w *job.Waiter) error {
	e := l.e
	l.made = 0
	return e.block(w, e.CommSplitType, l.comm, e.Constant("MPI_COMM_TYPE_SHARED"), 0, e.Constant("MPI_INFO_NULL"), at(&l.made))
}

// child wraps the communicator that has just been made, unless that failed. The
// children of one call have no rank in common, so they can share an id.
func (l *link) child(w *job.Waiter, sameRanks bool, err error) (transport.Link, error) {
	l.children++
	comm := uintptr(l.made)
	if err != nil && l.e.Err() == nil {
		err = fmt.Errorf("MPI made no communicator; it has room for a few thousand, so free the communicators, plans, windows and files that are done with: %w", err)
	}
	if err != nil || comm == l.e.Constant("MPI_COMM_NULL") {
		return nil, err
	}
	if err := l.e.returnErrors(comm); err != nil {
		return nil, err
	}
	child, err := l.e.wrap(comm)
	if err != nil {
		return nil, err
	}
	if child.worldRanks = l.worldRanks; !sameRanks {
		child.translate()
	}
	return child, child.open(w, hash(l.id, l.children), false)
}

// Adopt leaves the communicator's error handler as its owner set it.
func (l *link) Adopt(w *job.Waiter, handle uintptr) (transport.Link, error) {
	e := l.e
	if e.HandleSize == 4 {
		handle = uintptr(uint32(handle))
	}
	var inter int32
	if handle == 0 || handle == e.Constant("MPI_COMM_NULL") ||
		e.Check(e.CommTestInter.Call(handle, uintptr(unsafe.Pointer(&inter)))) != nil || inter != 0 {
		return nil, job.Errorf(job.ErrArgument, "handle %#x is not an intracommunicator of %s", handle, e.Name)
	}
	adopted, err := e.wrap(handle)
	if err != nil {
		return nil, err
	}
	adopted.borrowed = true
	adopted.translate()
	var unique uint64
	if e.checked {
		if unique, err = adopted.maximum(w, uint64(e.adoptions.Add(1))<<32|uint64(e.Rank)); err != nil {
			return nil, err
		}
	}
	return adopted, adopted.open(w, hash(unique), true)
}

func (l *link) Free(w *job.Waiter) (lost transport.Lost, err error) {
	e := l.e
	if err := l.awaitArrivals(w); err != nil {
		return lost, err
	}
	if l.planned != nil {
		if err := l.compareStarts(w); err != nil {
			return lost, err
		}
	}
	if err := l.nccl.free(); err != nil {
		return lost, err
	}
	if l.hierarchy != nil {
		e.hierarchies.Add(-1)
		if err := l.hierarchy.free(w); err != nil {
			return lost, err
		}
	}
	if l.group != nil {
		l.group.Leave()
	}
	e.mu.Lock()
	if unreceived := l.messages.matcher.Discard(e.drop); !l.messages.plain {
		lost = unreceived
	}
	delete(e.planned, l.planned)
	e.closeEndpoint(l.id | messageContext)
	e.closeEndpoint(l.id | recordContext)
	e.unlock()
	if l.borrowed {
		return lost, nil
	}
	comm := l.comm
	return lost, e.Check(e.CommFree.Call(uintptr(unsafe.Pointer(&comm))))
}

// awaitArrivals returns when every envelope that was sent on the link has arrived.
// No rank sends any more, so the counts can only come closer.
func (l *link) awaitArrivals(w *job.Waiter) error {
	for inTransit := new(sum); !l.messages.plain; {
		l.e.catchUp()
		l.e.mu.Lock()
		inTransit[0] = l.messages.sent.Load() - l.messages.arrived
		l.e.mu.Unlock()
		if err := transport.Butterfly(l, w, inTransit); err != nil || inTransit[0] == 0 {
			return err
		}
	}
	return nil
}
