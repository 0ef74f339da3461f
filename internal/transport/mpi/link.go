package mpi

import (
	"runtime"
	"unsafe"

	"github.com/mpipe-go/mpipe/internal/dl"
	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/transport"
)

// A link is an MPI communicator.
type link struct {
	e          *engine
	comm       uintptr
	rank, size int
	group      uintptr
	// borrowed marks the world and adopted communicators, which we do not free.
	// probesFirst marks the latter, on which a truncation could end the process.
	borrowed, probesFirst bool

	// pending has the receives and probes that wait for a probe to succeed.
	pending transport.Queue
	probe   request

	// One collective runs at a time, and has these to itself.
	control *control
	call    [2]dl.Step
	request request
	made    uint64
	pinner  runtime.Pinner
	pace    pace
	ints    [4][]int32
	shares  [4][]int
}

// newLink wraps comm, and gives it a twin for agreements if the job is checked.
func (e *engine) newLink(w *job.Waiter, comm uintptr) (*link, error) {
	var rank, size int32
	var group uint64
	if err := e.err(e.commRank.Call(comm, uintptr(unsafe.Pointer(&rank)))); err != nil {
		return nil, err
	}
	e.commSize.Call(comm, uintptr(unsafe.Pointer(&size)))
	e.commGroup.Call(comm, uintptr(unsafe.Pointer(&group)))
	l := &link{e: e, comm: comm, rank: int(rank), size: int(size), group: uintptr(group)}
	if !e.checked {
		return l, nil
	}
	twin, err := l.dup(w)
	l.control = newBuffers[control]()
	l.control.comm = twin
	if e.own(twin, err == nil); err == nil && e.window != nil {
		err = l.shareNotices(w)
	}
	return l, err
}

func (e *engine) own(comm uintptr, live bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.comms[comm] = true; !live {
		delete(e.comms, comm)
	}
}

func (l *link) Process() *job.Process    { return &l.e.Process }
func (l *link) Rank() int                { return l.rank }
func (l *link) Size() int                { return l.size }
func (l *link) MaxTag() int              { return l.e.maxTag }
func (l *link) Checked() bool            { return l.e.checked }
func (l *link) Handle() (uintptr, error) { return l.comm, nil }

func (l *link) WorldRank(rank int) int {
	if l.comm == l.e.world {
		return rank
	}
	in, out := int32(rank), int32(0)
	l.e.groupTranslateRanks.Call(l.group, 1, uintptr(unsafe.Pointer(&in)), l.e.worldGroup, uintptr(unsafe.Pointer(&out)))
	return int(out)
}

func (l *link) NodeRank() int { return l.e.nodeRank }

func (l *link) dup(w *job.Waiter) (uintptr, error) {
	l.request, l.made = request{}, 0
	if err := l.e.err(l.e.commIdup.Call(l.comm, at(&l.made), at(&l.request.handle))); err != nil {
		return 0, err
	}
	if err := l.e.await(w, &l.request); err != nil {
		return 0, err
	}
	return uintptr(l.made), l.e.returnErrors(uintptr(l.made))
}

func (e *engine) returnErrors(comm uintptr) error {
	return e.err(e.commSetErrhandler.Call(comm, e.constant("MPI_ERRORS_RETURN")))
}

// Dup matches a C program's MPI_Comm_dup unless it has reason to poll.
func (l *link) Dup(w *job.Waiter) (transport.Link, error) {
	if !l.e.polling {
		l.made = 0
		return l.child(w, l.e.block(w, l.e.commDup, l.comm, at(&l.made)))
	}
	_, err := l.dup(w)
	return l.child(w, err)
}

func (l *link) Split(w *job.Waiter, color, key int) (transport.Link, error) {
	shade := uintptr(color)
	if color < 0 {
		shade = l.e.constant("MPI_UNDEFINED")
	}
	l.made = 0
	return l.child(w, l.e.block(w, l.e.commSplit, l.comm, shade, uintptr(key), at(&l.made)))
}

func (l *link) SplitShared(w *job.Waiter) (transport.Link, error) {
	e := l.e
	l.made = 0
	return l.child(w, e.block(w, e.commSplitType, l.comm, e.constant("MPI_COMM_TYPE_SHARED"), 0, e.constant("MPI_INFO_NULL"), at(&l.made)))
}

// child wraps the communicator that has just been made, unless that failed.
func (l *link) child(w *job.Waiter, err error) (transport.Link, error) {
	comm := uintptr(l.made)
	if err != nil || comm == l.e.constant("MPI_COMM_NULL") {
		return nil, err
	}
	if err := l.e.returnErrors(comm); err != nil {
		return nil, err
	}
	l.e.own(comm, true)
	return l.e.newLink(w, comm)
}

// Adopt leaves the communicator's error handler as its owner set it.
func (l *link) Adopt(w *job.Waiter, handle uintptr) (transport.Link, error) {
	e := l.e
	if e.handleSize == 4 {
		handle = uintptr(uint32(handle))
	}
	var inter int32
	if handle == 0 || handle == e.constant("MPI_COMM_NULL") ||
		e.err(e.commTestInter.Call(handle, uintptr(unsafe.Pointer(&inter)))) != nil || inter != 0 {
		return nil, job.Errorf(job.ErrArgument, "handle %#x is not an intracommunicator of %s", handle, e.name)
	}
	adopted, err := e.newLink(w, handle)
	if err != nil {
		return nil, err
	}
	adopted.borrowed, adopted.probesFirst = true, true
	return adopted, nil
}

func (l *link) Free() error {
	e := l.e
	free := func(comm uintptr) error {
		e.own(comm, false)
		return e.err(e.commFree.Call(uintptr(unsafe.Pointer(&comm))))
	}
	group := l.group
	e.groupFree.Call(uintptr(unsafe.Pointer(&group)))
	if l.control != nil {
		if err := free(l.control.comm); err != nil {
			return err
		}
	}
	if l.borrowed {
		return nil
	}
	return free(l.comm)
}
