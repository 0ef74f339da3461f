package mpi

import (
	"math"
	"runtime"
	"unsafe"

	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/libmpi"
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/transport"
)

// layouts is the space for counts and displacements that a link's collectives reuse.
type layouts struct {
	// send and recv are those of the current call, as MPI takes them.
	send, recv layout[int32]
	// shares and columns are for a reduction that is done in Go.
	shares, columns layout[int]
}

type layout[N int | int32] struct{ counts, displs []N }

func (l *layout[N]) reset() { l.counts, l.displs = l.counts[:0], l.displs[:0] }

func (l *layout[N]) add(count, displ int) {
	l.counts, l.displs = append(l.counts, N(count)), append(l.displs, N(displ))
}

// polls reports whether c takes MPI's nonblocking form. After an agreement all
// the ranks are present, so the blocking form, which libraries tune, is safe.
// It spins without yielding, though, which is ruinous on a crowded machine.
func (l *link) polls(c *transport.Collective) bool {
	if l.e.checked {
		return l.e.polling || l.planned != nil
	}
	return c.Nonblocking
}

// run calls the blocking or the nonblocking form of an MPI collective, and waits
// for it. args leaves out the communicator and the request.
func (l *link) run(w *job.Waiter, c *transport.Collective, f libmpi.Collective, args ...uintptr) error {
	var all [10]uintptr
	e, n := l.e, copy(all[:], args)
	if all[n] = l.comm; !l.polls(c) {
		return e.block(w, f.Blocking, all[:n+1]...)
	}
	all[n+1] = at(&l.request.handle)
	pin(&l.pinner, &c.Send.Region)
	pin(&l.pinner, &c.Recv.Region)
	defer l.pinner.Unpin()
	code := e.call(f.Nonblocking, all[:n+2]...)
	if l.planned != nil {
		return l.awaitStart(w, code)
	}
	return e.await(w, &l.request, code)
}

func (l *link) byMPI(w *job.Waiter, c *transport.Collective) error {
	if l.differsInPlace(c) {
		return l.runFromCopy(w, c)
	}
	return l.runAsGiven(w, c)
}

func (l *link) runAsGiven(w *job.Waiter, c *transport.Collective) (err error) {
	e := l.e
	e.borrow(&c.Send.Region)
	e.borrow(&c.Recv.Region)
	if c.Kind.Reduces() {
		err = l.reduce(w, c)
	} else {
		err = l.move(w, c)
	}
	e.giveBack(&c.Send.Region)
	e.giveBack(&c.Recv.Region)
	return err
}

// move does a collective that is not a reduction.
func (l *link) move(w *job.Waiter, c *transport.Collective) error {
	e := l.e
	switch {
	case c.Kind == transport.Barrier:
		return l.run(w, c, e.Barrier)
	case c.Kind == transport.Bcast:
		return l.broadcast(w, c)
	case l.size == 1:
		// On a single rank, MPICH 4.0's Allgatherv ignores the displacement, and
		// a receive of any tag takes the messages inside its collectives.
		dst, src := c.Received(0), c.Sent(0)
		if mem.Same(&dst, &src) {
			return nil
		}
		return mem.Copy(&dst, &src, src.Len)
	case c.Huge:
		return l.moveHuge(w, c)
	}

	var s, r arguments
	err := errDisplacements
	if l.describe(&s, &c.Send, &l.layouts.send) && l.describe(&r, &c.Recv, &l.layouts.recv) {
		err = l.moveBlocks(w, c, &s, &r)
	}
	e.types.Release(s.Typed)
	e.types.Release(r.Typed)
	return err
}

var errDisplacements = job.Errorf(job.ErrArgument,
	"MPI 3 cannot express these displacements past 2³¹: drop comm.Unchecked(), or give the blocks a common factor")

func (l *link) moveBlocks(w *job.Waiter, c *transport.Collective, s, r *arguments) error {
	e, root := l.e, uintptr(c.Root)
	if l.inPlace(c) || c.InPlace && c.Kind == transport.Allgather {
		if c.Kind == transport.Scatter {
			r.buf = e.inPlace
		} else {
			s.buf = e.inPlace
		}
	}

	switch {
	case c.Kind == transport.Scatter && c.Varying:
		return l.run(w, c, e.Scatterv, s.buf, s.counts, s.displs, s.Datatype, r.buf, r.Count, r.Datatype, root)
	case c.Kind == transport.Scatter:
		return l.run(w, c, e.Scatter, s.buf, s.Count, s.Datatype, r.buf, r.Count, r.Datatype, root)
	case c.Kind == transport.Gather && c.Varying:
		return l.run(w, c, e.Gatherv, s.buf, s.Count, s.Datatype, r.buf, r.counts, r.displs, r.Datatype, root)
	case c.Kind == transport.Gather:
		return l.run(w, c, e.Gather, s.buf, s.Count, s.Datatype, r.buf, r.Count, r.Datatype, root)
	case c.Kind == transport.Allgather && c.Varying:
		return l.run(w, c, e.Allgatherv, s.buf, s.Count, s.Datatype, r.buf, r.counts, r.displs, r.Datatype)
	case c.Kind == transport.Allgather:
		return l.run(w, c, e.Allgather, s.buf, s.Count, s.Datatype, r.buf, r.Count, r.Datatype)
	case c.Varying:
		return l.run(w, c, e.Alltoallv, s.buf, s.counts, s.displs, s.Datatype, r.buf, r.counts, r.displs, r.Datatype)
	}
	return l.run(w, c, e.Alltoall, s.buf, s.Count, s.Datatype, r.buf, r.Count, r.Datatype)
}

// broadcast sends a huge buffer in pieces, since MPICH 4.0 fails on a whole one.
func (l *link) broadcast(w *job.Waiter, c *transport.Collective) error {
	side := &c.Recv
	if l.rank == c.Root {
		side = &c.Send
	}
	piece := max(1, side.Count)
	if c.Huge {
		piece = max(1, 1<<30/side.Elem.Size)
	}
	for lo := 0; lo == 0 || lo < side.Count; lo += piece {
		t := l.e.types.Of(&side.Region, min(piece, side.Count-lo))
		err := l.run(w, c, l.e.Bcast, address(&side.Region)+uintptr(lo*side.Elem.Size), t.Count, t.Datatype, uintptr(c.Root))
		if l.e.types.Release(t); err != nil {
			return err
		}
	}
	return nil
}

// arguments are one side of a collective as MPI takes it.
type arguments struct {
	libmpi.Typed
	buf, counts, displs uintptr
}

// describe keeps the side's counts and displacements in ints. If they are too
// large for a C int it counts in multiples of their common factor, which the other
// ranks need not know. It reports whether they then fit.
func (l *link) describe(a *arguments, s *transport.Side, ints *layout[int32]) bool {
	if a.buf = address(&s.Region); s.Counts == nil {
		a.Typed = l.e.types.Of(&s.Region, s.Count)
		return true
	}
	unit := 1
	a.Datatype = l.e.types.Unit(s.Elem)
	if s.Len > math.MaxInt32 {
		unit = 0
		for i, n := range s.Counts {
			unit = gcd(gcd(unit, n), s.Displs[i])
		}
		unit = max(unit, 1)
		a.Typed = l.e.types.Run(s.Elem, 0, unit)
	}
	fits := true
	ints.reset()
	for i, count := range s.Counts {
		displ := s.Displs[i]
		if unit > 1 {
			count, displ = count/unit, displ/unit
		}
		ints.add(count, displ)
		fits = fits && max(count, displ) <= math.MaxInt32
	}
	a.counts, a.displs = at(&ints.counts[0]), at(&ints.displs[0])
	return fits
}

func gcd(a, b int) int {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}

// moveHuge gives each block a datatype of its own, which has no size limit.
func (l *link) moveHuge(w *job.Waiter, c *transport.Collective) error {
	var send, recv hugeSide
	send.base, recv.base = address(&c.Send.Region), address(&c.Recv.Region)
	if send.base == recv.base {
		recv.base += uintptr(c.Recv.Elem.Size) // Open MPI takes equal addresses to mean in place
	}
	types := &l.e.types
	defer send.release(l.e)
	defer recv.release(l.e)
	for peer := range l.size {
		var out, in mem.Region
		if peer != l.rank || !l.inPlace(c) {
			if c.Kind.Reaches(l.rank, peer, c.Root, l.size) {
				out = c.Sent(peer)
			}
			if c.Kind.Reaches(peer, l.rank, c.Root, l.size) {
				in = c.Received(peer)
			}
		}
		send.add(l.e, &out)
		recv.add(l.e, &in)
	}
	// Pinning moves the arrays to the heap.
	var pinner runtime.Pinner
	defer pinner.Unpin()
	keep := func(p unsafe.Pointer) uintptr {
		pinner.Pin(p)
		return uintptr(p)
	}
	zeros := keep(mem.Start(make([]int32, l.size)))
	return l.run(w, c, l.e.Alltoallw,
		send.base, keep(mem.Start(send.counts)), zeros, keep(mem.Start(types.Array(send.datatypes))),
		recv.base, keep(mem.Start(recv.counts)), zeros, keep(mem.Start(types.Array(recv.datatypes))))
}

// A hugeSide is one side of an MPI_Alltoallw. Each block is one item of a datatype
// that holds its distance from base, or no item if it is empty.
type hugeSide struct {
	base      uintptr
	counts    []int32
	datatypes []uintptr
	made      []libmpi.Typed
}

func (s *hugeSide) add(e *engine, block *mem.Region) {
	if block.Len == 0 {
		s.counts, s.datatypes = append(s.counts, 0), append(s.datatypes, e.types.Byte)
		return
	}
	t := e.types.Run(block.Elem, int(address(block)-s.base)/block.Elem.Size, block.Len)
	s.counts, s.datatypes, s.made = append(s.counts, 1), append(s.datatypes, t.Datatype), append(s.made, t)
}

func (s *hugeSide) release(e *engine) {
	for _, t := range s.made {
		e.types.Release(t)
	}
}
