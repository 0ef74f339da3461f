package mpi

import (
	"errors"

	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/transport"
)

// A control is a link's private communicator, on which ranks agree.
type control struct {
	comm       uintptr
	send, recv request
	out, in    [transport.MaxRecord]byte
	noticeboard
}

func (l *link) Swap(w *job.Waiter, step transport.Step, to, from int, out []byte) ([]byte, error) {
	if n := &l.control.noticeboard; n.own != nil {
		if step.First {
			n.epoch++
		}
		if theirs := n.partners[step.Round]; theirs != nil {
			return l.swapNotices(w, theirs, step, to, from, out)
		}
	}
	return l.swapMessages(w, to, from, out)
}

func (l *link) swapMessages(w *job.Waiter, to, from int, out []byte) ([]byte, error) {
	e, c := l.e, l.control
	sent, received := to == transport.Nobody, from == transport.Nobody
	var sendCode, recvCode uintptr
	if w.Peer = to; !sent {
		n := copy(c.out[:], out)
		sendCode = e.call(e.isend, at(&c.out), uintptr(n), e.types.byte, uintptr(to), 0, c.comm, at(&c.send.handle))
		sent = int32(sendCode) != 0
	}
	if !received {
		w.Peer = from
		recvCode = e.call(e.irecv, at(&c.in), transport.MaxRecord, e.types.byte, uintptr(from), 0, c.comm, at(&c.recv.handle))
		received = int32(recvCode) != 0
	}
	err := e.Wait(w, func() bool {
		e.progress()
		if !sent {
			sent, sendCode = e.done(&c.send)
		}
		if !received {
			received, recvCode = e.done(&c.recv)
		}
		return sent && received
	})
	switch {
	case err != nil:
		l.dropSwap(sent, received)
		return nil, err
	case int32(sendCode|recvCode) != 0:
		return nil, errors.Join(e.err(sendCode), e.err(recvCode))
	case from == transport.Nobody:
		return nil, nil
	}
	return c.in[:e.length(&c.recv.status)], nil
}

// dropSwap lets MPI finalize with a swap unfinished. The engine keeps its buffers.
func (l *link) dropSwap(sent, received bool) {
	e, c := l.e, l.control
	if !sent {
		e.requestFree.Call(at(&c.send.handle))
	}
	if !received {
		e.revoke(&c.recv)
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.dropped = append(e.dropped, c)
}
