package comm

import (
	"cmp"

	"github.com/mpipe-go/mpipe/internal/bind"
	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/transport"
	"github.com/mpipe-go/mpipe/pipe"
)

// Sendrecv sends to one rank and receives from another at the same time, so a
// ring of ranks can shift data without deadlock. If send and recv are the same
// buffer, what arrives replaces what was sent. If only the send fails, the
// Status still describes what was received.
func Sendrecv[T, U any, S pipe.SendBuffer[T], R pipe.RecvBuffer[U]](
	c *Comm, send S, to int, sendTag Tag[T], recv R, from int, recvTag Tag[U],
) (Status, error) {
	out, in := c.transfer(transport.Standard, to, int(sendTag)), c.transfer(transport.Receive, from, int(recvTag))
	defer out.release()
	defer in.drop()
	bind.Send(&out.buffer, send, bind.OneBlock)
	bind.Recv(&in.buffer, recv, bind.OneBlock)
	checkOverlap(out, in)
	startBoth(out, in, out.waiter.Ctx != nil)
	_, sendErr := out.wait()
	if sendErr != nil && (!in.started || !in.withdraw()) {
		return Status{}, sendErr
	}
	status, err := in.wait()
	if sendErr != nil {
		return status, sendErr
	}
	return status, err
}

// Isendrecv starts a [Sendrecv].
func Isendrecv[T, U any, S pipe.SendBuffer[T], R pipe.RecvBuffer[U]](
	c *Comm, send S, to int, sendTag Tag[T], recv R, from int, recvTag Tag[U],
) *Request {
	out, in := c.transfer(transport.Standard, to, int(sendTag)), c.transfer(transport.Receive, from, int(recvTag))
	in.remember()
	bind.Send(&out.buffer, send, bind.OneBlock)
	bind.Recv(&in.buffer, recv, bind.OneBlock)
	if checkOverlap(out, in); out.check() && in.check() && (out.mustDefer() || in.mustDefer()) {
		deferBoth(out, in)
	} else {
		startBoth(out, in, false)
	}
	out.exit()
	both := &exchange{transfer: in, out: out}
	in.operation = both
	return &Request{op: in.detach()}
}

// checkOverlap refuses buffers that share a part, and has the receive keep clear of one that is being sent.
func checkOverlap(out, in *transfer) {
	sent, received := &out.buffer.User, &in.buffer.User
	overlap := mem.Overlap(sent, received)
	if out.err == nil && overlap && !mem.Same(sent, received) && out.message.Peer != ProcNull && in.message.Peer != ProcNull {
		out.err = errOverlap
	}
	if overlap || in.buffer.Deferred() {
		in.avoid = sent
	}
}

func deferBoth(out, in *transfer) {
	if out.message.Peer != ProcNull && in.message.Peer != ProcNull {
		in.sendHalf = out
	}
	for _, t := range [...]*transfer{out, in} {
		if t.message.Peer != ProcNull {
			t.deferStart()
		} else if t.prepare(false) {
			t.start()
		}
	}
}

// startBoth starts neither transfer unless it can start both.
func startBoth(out, in *transfer, mayGiveUp bool) {
	if !out.prepare(mayGiveUp) || !in.prepare(mayGiveUp) {
		out.err = cmp.Or(out.err, in.err)
		in.err = out.err
		return
	}
	out.start()
	in.start()
}

// An exchange is a receive that completes only after a send has.
type exchange struct {
	*transfer
	out *transfer
}

func (e *exchange) ready() bool { return e.out.ready() && e.transfer.ready() }

func (e *exchange) events() [2]*job.Event { return [2]*job.Event{&e.message.Done, &e.out.message.Done} }

func (e *exchange) finish() (Status, error) {
	if _, err := e.out.finish(); err != nil {
		return Status{}, err
	}
	return e.transfer.finish()
}

func (e *exchange) release() { e.drop() }

func (e *exchange) drop() {
	e.operation = e.transfer
	e.transfer.drop()
	e.out.drop()
}
