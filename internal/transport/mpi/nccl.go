package mpi

import (
	"errors"
	"os"
	"runtime"

	"github.com/samber/lo"
	"github.com/zeebo/xxh3"

	"github.com/mpipe-go/mpipe/internal/gpu/nccl"
	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/transport"
)

// An ncclLink is a link's NCCL communicator, which is made for the first collective that could use it.
// It implements [mem.Task].
type ncclLink struct {
	// tried says that the ranks have found out whether they can have one. comm is nil if they cannot.
	tried bool
	comm  *nccl.Comm
	// uuid is that of the GPU which this rank had then.
	uuid [2]uint64

	link *link
	// running is the collective that is under way.
	running *transport.Collective
}

// maxNCCLs bounds the communicators of a process, since each takes much of its GPU's memory.
const maxNCCLs = 8

// byNCCL runs a collective in which every rank has a buffer on a device, if NCCL can. All ranks get the same answer.
func (l *link) byNCCL(w *job.Waiter, c *transport.Collective) (served bool, err error) {
	n, e := &l.nccl, l.e
	if n.tried && n.comm == nil || l.size == 1 || !nccl.Gives(c) {
		return false, nil
	}
	gpu := gpuOf(c)
	// NCCL may deadlock if two of a process's communicators are at work at once.
	able := gpu != nil && (!n.tried || gpu.UUID() == n.uuid) && e.ncclMu.TryLock()
	if able {
		defer e.ncclMu.Unlock()
	}
	if all, err := l.onAllRanks(w, able); !all {
		return false, err
	}
	if !n.tried {
		n.tried, n.uuid, n.link = true, gpu.UUID(), l
		if err := l.joinNCCL(w, gpu); err != nil || n.comm == nil {
			return false, l.outOfStep(err)
		}
	}
	n.running, w.Peer = c, transport.Nobody
	e.Block(w)
	err = gpu.Perform(n)
	e.Unblock(w)
	n.running = nil
	return true, l.outOfStep(err)
}

// gpuOf returns the one GPU that has all of a rank's elements, or nil.
func gpuOf(c *transport.Collective) mem.GPU {
	send, recv := c.Send.GPU(), c.Recv.GPU()
	switch {
	case c.Send.Len == 0:
		return recv
	case c.Recv.Len == 0 || send != nil && recv != nil && send.UUID() == recv.UUID():
		return send
	}
	return nil
}

// joinNCCL makes the communicator if each rank has a GPU of its own, and the library.
func (l *link) joinNCCL(w *job.Waiter, gpu mem.GPU) error {
	e, n := l.e, &l.nccl
	// NCCL takes ranks whose NCCL_HOSTID differs to be on different machines, and so on different GPUs.
	gpus := make([]uint64, l.size)
	gpus[l.rank] = hash(n.uuid[0], n.uuid[1], xxh3.HashString(os.Getenv("NCCL_HOSTID")))
	if err := gatherInPlace(l, w, gpus); err != nil || len(lo.Uniq(gpus)) < l.size {
		return err
	}
	err := nccl.Load()
	if err != nil && !errors.Is(err, nccl.ErrAbsent) {
		return err
	}
	if all, err := l.onAllRanks(w, err == nil && e.nccls.Load() < maxNCCLs); !all {
		return err
	}

	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	id := make([]nccl.ID, 1)
	if err = gpu.Bind(); err == nil && l.rank == 0 {
		id[0], err = nccl.NewID()
	}
	if side := (transport.Side{Region: mem.Of(id), Count: 1}); err == nil {
		err = l.broadcast(w, &transport.Collective{Kind: transport.Bcast, Send: side, Recv: side})
	}
	if err != nil {
		return err
	}
	e.Block(w)
	defer e.Unblock(w)
	comm, err := nccl.Join(id[0], l.rank, l.size)
	if err == nil {
		n.comm = comm
		e.nccls.Add(1)
	}
	return err
}

// Launch implements [mem.Task].
func (n *ncclLink) Launch(stream uintptr) error {
	return n.abortOn(n.comm.Launch(n.running, n.link.rank, n.link.size, stream))
}

// Poll implements [mem.Task].
func (n *ncclLink) Poll() error {
	e := n.link.e
	e.Yield()
	if err := e.Err(); err != nil {
		return n.abortOn(err)
	}
	return n.abortOn(n.comm.Err())
}

// abortOn ends the job before it aborts, so that the job ends even if that hangs.
func (n *ncclLink) abortOn(err error) error {
	if n.link.outOfStep(err) != nil {
		n.comm.Abort()
		n.comm = nil
	}
	return err
}

func (n *ncclLink) free() error {
	if n.comm == nil {
		return nil
	}
	n.link.e.nccls.Add(-1)
	return n.comm.Destroy()
}
