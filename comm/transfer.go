package comm

import (
	"sync"

	"github.com/mpipe-go/mpipe/internal/bind"
	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/transport"
)

// A transfer is one send, receive or probe, blocking or not.
type transfer struct {
	call
	buffer  bind.Buffer
	message transport.Message
	// started says that the transport has the message, or that its start is deferred.
	started bool
	// The next four are for such a start: see deferred.go. sendHalf is the send of an Isendrecv,
	// whose receive fails if that does.
	deferred, handedOver   bool
	nextDeferred, sendHalf *transfer
	// avoid is memory that is being sent at the same time, if the receive may overlap it.
	avoid *mem.Region
}

var transfers = sync.Pool{New: func() any {
	t := new(transfer)
	t.operation, t.buffer.DefersWait = t, true
	return t
}}

// transfer begins a call. If it has no error so far, the caller binds a buffer.
func (c *Comm) transfer(mode transport.Mode, peer, tag int) *transfer {
	var t *transfer
	s := c.admit()
	if s != nil && s.idleTransfer != nil {
		t, s.idleTransfer = s.idleTransfer, nil
	} else {
		t = transfers.Get().(*transfer)
	}
	m := &t.message
	m.Mode, m.Peer, m.Tag, m.Bytes, m.Polls = mode, peer, tag, 0, false
	if !t.open(c, s) {
		return t
	}
	t.waiter.Peer = peer
	wild := mode >= transport.Receive
	switch {
	case uint(peer) >= uint(c.size) && peer != ProcNull && (!wild || peer != AnySource):
		t.err = badArgument("there is no rank %d: the communicator has ranks 0 to %d", peer, c.size-1)
	case uint(tag) > uint(c.maxTag) && (!wild || tag != AnyTag):
		t.err = badArgument("tag %d is outside 0 to %d", tag, c.maxTag)
	}
	return t
}

// check reports whether the call's arguments are good.
func (t *transfer) check() bool {
	b := &t.buffer
	if t.err == nil && b.Err != nil {
		t.err = job.Argument(b.Err)
	}
	if t.err == nil && b.IgnoresPartition() {
		t.err = badArgument("the buffer %s", bind.IgnoredPartition)
	}
	return t.err == nil
}

// prepare readies the bound buffer, and reports whether all is well. A call
// that may stop waiting must not leave its buffer in the transport's hands.
func (t *transfer) prepare(mayGiveUp bool) bool {
	b, m := &t.buffer, &t.message
	if !t.check() {
		return false
	}
	if b.Busy() && m.Peer != ProcNull {
		if t.err = job.Argument(b.Await()); t.err != nil {
			return false
		}
	}
	m.MayGiveUp = mayGiveUp
	switch {
	case m.Mode == transport.Receive && b.Deferred():
		m.Sizer, m.Region.Elem = t, b.User.Elem
		return true
	case m.Peer == ProcNull, m.Mode == transport.Probe:
		// No elements move.
	case mayGiveUp && m.Mode != transport.Receive && !t.comm.cancelsSends:
		t.err = b.Stage(transport.OnHost, true)
	case b.User.Plain() && t.avoid == nil:
		// Every transport takes this memory as it is.
	case m.Mode == transport.Receive:
		t.err = t.stageRecv(t.use())
	default:
		t.err = b.Stage(b.Place(t.comm.link, t.use()), true)
	}
	m.Region = *b.Wire()
	return t.err == nil
}

// use tells the transport what the buffer is wanted for.
func (t *transfer) use() transport.Use {
	return transport.Use{Own: t.message.Peer == t.comm.rank || t.message.Peer == AnySource}
}

// stageRecv gives a receive a copy to work on, if the transport wants one or if the
// buffer is still being sent.
func (t *transfer) stageRecv(use transport.Use) error {
	b := &t.buffer
	at := b.Place(t.comm.link, use)
	if at == transport.AsIs && t.avoid != nil && mem.Overlap(&b.User, t.avoid) {
		at = transport.OnHost
	}
	return b.Stage(at, false)
}

// Size implements transport.Sizer.
func (t *transfer) Size(n int) (mem.Region, error) {
	err := t.buffer.Resize(n)
	if err == nil {
		err = t.stageRecv(transport.Use{Matched: true})
	}
	return *t.buffer.Wire(), err
}

// start hands the prepared message to the transport.
func (t *transfer) start() {
	m := &t.message
	if m.Peer != ProcNull {
		if t.comm.numDeferred.Load() != 0 {
			t.comm.startDeferred()
		}
		m.Done.Reset()
		t.started = !t.comm.link.Start(m)
		return
	}
	if m.Tag = AnyTag; m.Sizer != nil {
		t.err = t.buffer.Resize(0)
	}
}

// do runs a blocking call to its end. The caller releases t.
func (t *transfer) do() (Status, error) {
	if t.prepare(t.waiter.Ctx != nil) {
		t.start()
	}
	return t.wait()
}

// wait completes a blocking call, or takes it back if the wait is cut short.
func (t *transfer) wait() (Status, error) {
	if !t.ready() {
		t.message.Done.Notify(&t.waiter)
		if err := t.comm.process.Wait(&t.waiter, t.message.Done.Happened); err != nil && !t.withdraw() {
			return Status{}, t.wrap(err)
		}
	}
	status, err := t.finish()
	if err != nil {
		err = t.wrap(err)
	}
	return status, err
}

// post starts a nonblocking call.
func (t *transfer) post() operation {
	t.remember()
	if t.check() && t.mustDefer() {
		t.deferStart()
	} else if t.prepare(false) {
		t.start()
	}
	return t.detach()
}

func (t *transfer) ready() bool { return !t.started || t.message.Done.Happened() }

func (t *transfer) events() [2]*job.Event { return [2]*job.Event{&t.message.Done} }

func (t *transfer) await() error {
	if t.deferred && t.waiter.Ctx == nil {
		t.helpStart()
	}
	return t.waitUntilReady()
}

// cancel is the link's Cancel, which a deferred transfer must first reach.
func (t *transfer) cancel() (ending bool) {
	if t.deferred {
		t.comm.startDeferred()
	}
	return t.deferred && t.ready() || t.comm.link.Cancel(&t.message)
}

// withdraw cancels a message that was started, and reports whether it was delivered
// all the same. If the transport cannot cancel it, it stays under way.
func (t *transfer) withdraw() bool {
	m, engine := &t.message, t.comm.process.Engine
	if !t.cancel() {
		return false
	}
	for !m.Done.Happened() {
		engine.Progress()
		engine.Yield()
	}
	return m.Err != ErrCanceled //nolint:errorlint // transports set this very value
}

func (t *transfer) finish() (Status, error) {
	m := &t.message
	if t.err != nil {
		return Status{}, t.err
	}
	if t.comm.process.Completed(); m.Mode < transport.Receive {
		return Status{}, m.Err
	}
	status := Status{Source: m.Peer, Tag: m.Tag}
	if m.Err != nil || !t.started {
		return status, m.Err
	}
	status.Count = m.Region.Elem.Count(m.Bytes)
	return status, t.buffer.Commit(status.Count)
}

func (t *transfer) bytes() int {
	if m := &t.message; m.Mode < transport.Receive && m.Peer != ProcNull && t.buffer.User.Len > 0 {
		return t.buffer.User.Size()
	} else if m.Mode == transport.Receive && t.started && m.Done.Happened() {
		return m.Bytes
	}
	return 0
}

func (t *transfer) drop() {
	if t.started && !t.message.Done.Happened() {
		t.withdraw()
	}
	t.release()
}

func (t *transfer) release() {
	m := &t.message
	if t.started && !m.Done.Happened() {
		// The transport goes on with the message, so t is never reused.
		t.comm.link.Abandon(m)
		t.buffer.Disown()
		t.close()
		t.leave()
		return
	}
	t.close()
	if t.buffer.Release(); t.stopped() {
		t.leave()
		return
	}
	m.Region, m.Sizer, m.Err = mem.Region{}, nil, nil
	t.started, t.avoid = false, nil
	if t.deferred {
		t.deferred, t.handedOver, t.sendHalf = false, false, nil
	}
	if t.ownsSlot() && t.slot.idleTransfer == nil {
		t.slot.idleTransfer = t
		t.resetAndLeave()
	} else {
		t.resetAndLeave()
		transfers.Put(t)
	}
}
