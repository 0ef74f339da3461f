package mpi

import (
	"cmp"
	"sync"

	"github.com/mpipe-go/mpipe/internal/dl"
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/mem/elem"
	"github.com/mpipe-go/mpipe/internal/transport"
)

// A payload in device memory that MPI cannot reach goes through pinned memory in pieces, all under its
// one tag. So some are on the network while others are copied from the device, or to the receiver's.

// pieceBytes is the length of all but the last.
func pieceBytes() int { return 2 * transport.DeviceBytes }

// A pipeline is one end of a payload that travels in pieces, or that must be copied after it arrives.
// The engine's mutex guards it.
type pipeline struct {
	e *engine
	// message is nil if the send has been abandoned, or if the payload is fetched for arrival.
	message *transport.Message
	arrival *arrival
	// host is what MPI sends or receives. The pipeline returns its loan, and that of abandoned.
	host, abandoned mem.Region
	// target is where a receiver then copies the elements, unless it is empty.
	target mem.Region

	piece, payloadTag int
	// left counts the pieces that are not yet done with, and one more until all have been started.
	left int
	// landed has the offsets of those that wait to be copied, each for a call of land.
	landed []int
	land   func()
	err    error
}

var pipelines sync.Pool

func (e *engine) newPipeline(m *transport.Message, host mem.Region, piece int) *pipeline {
	p, _ := pipelines.Get().(*pipeline)
	if p == nil {
		p = new(pipeline)
		p.land = p.copyLanded
	}
	p.e, p.message, p.host, p.piece, p.left = e, m, host, piece, 1
	return p
}

// bytesOf returns at most n bytes of a contiguous region, from one on.
func bytesOf(r *mem.Region, from, n int) mem.Region {
	all := mem.Region{Ptr: r.Ptr, Len: r.Size(), Elem: elem.Byte, Device: r.Device, Offset: r.Offset}
	return all.Sub(from, min(n, all.Len-from))
}

// A destination is where a payload goes, and by which of MPI's calls.
type destination struct {
	isend     dl.Func
	rank, tag int
}

// send sends contiguous device memory whose envelope has gone, and has read all of it when it returns.
// A failure ends the job, since the receiver could only wait for the rest.
func (p *pipeline) send(r *mem.Region, to destination) {
	e := p.e
	host, err := mem.ScratchFor(r, false)
	for offset := 0; offset < r.Size() && err == nil; offset += p.piece {
		dst, src := bytesOf(&host, offset, p.piece), bytesOf(r, offset, p.piece)
		if err = mem.Copy(&dst, &src, src.Len); err != nil {
			break
		}
		op := newOperation()
		op.awaitsPeer = true
		e.mu.Lock()
		p.track(op, offset, e.call(to.isend, e.use(op, &dst), uintptr(dst.Len), e.types.Byte, uintptr(to.rank), uintptr(to.tag), e.payloadComm, at(&op.handle)))
		e.unlock()
	}
	e.failOn(err)
	e.mu.Lock()
	defer e.unlock()
	p.host = host
	p.pieceDone(err)
}

// receive posts a receive for each piece of a's payload. It needs the mutex.
func (p *pipeline) receive(a *arrival) {
	for offset := 0; offset < a.Bytes; offset += p.piece {
		op, piece := newOperation(), bytesOf(&p.host, offset, min(p.piece, a.Bytes-offset))
		p.track(op, offset, p.e.receivePayload(op, a, &piece, piece.Len))
	}
	p.pieceDone(nil)
}

// track has the engine complete a piece, whose call has returned a code. It needs the mutex.
func (p *pipeline) track(op *operation, offset int, code uintptr) {
	p.left++
	op.pipeline, op.offset = p, offset
	if done, code := p.e.firstTest(&op.request, code); done {
		p.e.complete(op, p.e.Check(code))
	} else {
		p.e.track(op)
	}
}

// pieceMoved is called when MPI is done with a piece. It needs the mutex.
func (p *pipeline) pieceMoved(offset int, err error) {
	if err != nil || p.target.Device == nil {
		p.pieceDone(err)
		return
	}
	p.landed = append(p.landed, offset)
	p.e.due = append(p.e.due, p.land)
}

// copyLanded copies one piece to the target's device.
func (p *pipeline) copyLanded() {
	e := p.e
	e.mu.Lock()
	last := len(p.landed) - 1
	offset := p.landed[last]
	p.landed = p.landed[:last]
	e.mu.Unlock()
	dst, src := bytesOf(&p.target, offset, p.piece), bytesOf(&p.host, offset, p.piece)
	err := mem.Copy(&dst, &src, dst.Len)
	e.mu.Lock()
	defer e.unlock()
	p.pieceDone(err)
}

// pieceDone ends the pipeline after its last piece. It needs the mutex.
func (p *pipeline) pieceDone(err error) {
	p.err = cmp.Or(p.err, err)
	if p.left--; p.left > 0 {
		return
	}
	if p.err == nil && p.target.Shape != nil {
		p.target.Unpack(p.host.Bytes())
	}
	p.host.Return()
	p.abandoned.Return()
	p.e.conclude(p.message, p.arrival, p.err)
	*p = pipeline{land: p.land, landed: p.landed}
	pipelines.Put(p)
}
