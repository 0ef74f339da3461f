package mpi

import (
	"fmt"
	"slices"
	"unsafe"

	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/transport"
)

// A probe triples the time of a short message. So a plain endpoint posts a short
// receive straight to MPI, into a buffer of ours that no message can overrun.
//
// The methods here need the engine's mutex.

// maxDirect bounds those receives, since MPI searches them for each message, and
// we test each one in every poll.
const maxDirect = 16

// postDirect reports whether it could post m. No receive may overtake one that
// waits for a probe.
func (e *engine) postDirect(to *endpoint, m *transport.Message) bool {
	if !to.survivesTruncation || m.Mode != transport.Receive || !m.FillsQuickly() || !isShort(&m.Region) ||
		len(e.direct) == maxDirect || to.claimed || to.matcher.Receives.Len()+to.matcher.Probes.Len()+to.matcher.Unexpected.Len() > 0 {
		return false
	}
	op := newOperation()
	source, tag := e.wildcards(transport.Envelope{Source: m.Peer, Tag: m.Tag})
	code := e.call(e.Irecv, at(&op.buffer.rest), e.guarded.Count, e.guarded.Datatype, source, tag, to.comm, at(&op.handle))
	if op.message = m; int32(code) != 0 {
		e.complete(op, e.Check(code))
	} else {
		e.direct = append(e.direct, op)
	}
	return true
}

func (e *engine) pollDirect() (found bool) {
	for i := len(e.direct) - 1; i >= 0; i-- {
		op := e.direct[i]
		if done, code := e.done(&op.request); done {
			e.direct, found = slices.Delete(e.direct, i, i+1), true
			e.complete(op, e.takeDirect(op, code))
		}
	}
	return found
}

// takeDirect fills the receive of an operation that has ended with a code.
func (e *engine) takeDirect(op *operation, code uintptr) error {
	m, h := op.message, transport.Header{}
	if op.canceled {
		var canceled int32
		if e.TestCancelled.Call(at(&op.status), uintptr(unsafe.Pointer(&canceled))); canceled != 0 {
			return job.ErrCanceled
		}
	}
	if int32(code) != 0 && !e.IsTruncation(code) {
		return e.Check(code)
	}
	h.Source, h.Tag, h.Bytes = e.types.Message(&op.status)
	if int32(code) != 0 || h.Bytes > shortBytes {
		m.Describe(&transport.Header{Envelope: h.Envelope})
		return m.Truncated(fmt.Sprint("more than ", m.Region.Len))
	}
	m.Fill(&h, op.buffer.rest[:h.Bytes])
	return nil
}

// cancelDirect asks MPI to take m back, if it has it. A later poll ends m either way.
func (e *engine) cancelDirect(m *transport.Message) {
	for _, op := range e.direct {
		if op.message == m && !op.canceled {
			op.canceled = true
			e.call(e.Cancel, at(&op.handle))
		}
	}
}
