package mpi

import (
	"math/bits"
	"sync"
	"unsafe"

	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/mem/elem"
	"github.com/mpipe-go/mpipe/internal/transport"
	"github.com/mpipe-go/mpipe/internal/transport/node"
)

// Between two processes of a machine, a payload in CUDA memory stays on the GPU. The sender copies it to one
// of a few buffers that it exports, and offers that in the envelope. The receiver maps the buffer, copies from
// it, and answers with a receipt for the bytes that it has. If the payload is longer than the buffer, the sender
// then offers the next part. A receipt for no bytes declines the offer, and the payload comes through MPI in pieces.
//
// The program's own memory is never exported, since it may be freed while the other process has it mapped.

// A process has up to longBuffers and shortBuffers, each made at its first use.
const longBuffers, shortBuffers = 2, 16

func bufferBytes(index int) int {
	if index < shortBuffers {
		return 8 * transport.DeviceBytes
	}
	return 64 * transport.DeviceBytes
}

// An offer follows the place of a payload in its envelope.
type offer struct {
	handle mem.Handle
	// bytes is the length of the buffer. It is zero in a body that has no offer.
	bytes int
}

const offerBytes = int(unsafe.Sizeof(offer{}))

func (b *envelope) offer() *offer { return (*offer)(mem.Start(b.contents()[payloadBytes:])) }

// ipcTransfers are a process's payloads that travel so. The engine's mutex guards them.
type ipcTransfers struct {
	// buffersInUse has a bit for each buffer.
	buffersInUse uint
	// exports has the sends by payload tag, and imports the receives that wait for another part.
	exports map[int]*ipcTransfer
	imports map[payloadKey]*ipcTransfer
}

// An ipcTransfer is one end of a payload.
type ipcTransfer struct {
	e *engine
	// message is nil once a send has been abandoned. The transfer then returns the loan of region.
	message *transport.Message
	// The payload is region, and its first done bytes have been copied to or from buffer.
	region, buffer mem.Region
	done           int
	peer           destination
	// index is that of a sender's buffer, and received is what its latest receipt said.
	index, received int
	// goOn and takeNext are methods, made once so that they are not allocated.
	goOn, takeNext func()
}

var idleIPCTransfers sync.Pool

func (e *engine) newIPCTransfer(m *transport.Message, r mem.Region, buffer mem.Device, bytes int, peer destination) *ipcTransfer {
	t, _ := idleIPCTransfers.Get().(*ipcTransfer)
	if t == nil {
		t = new(ipcTransfer)
		t.goOn, t.takeNext = t.afterReceipt, t.take
	}
	t.e, t.message, t.region, t.peer = e, m, r, peer
	t.buffer = mem.Region{Len: bytes, Elem: elem.Byte, Device: buffer}
	return t
}

func (t *ipcTransfer) recycle() {
	*t = ipcTransfer{goOn: t.goOn, takeNext: t.takeNext}
	idleIPCTransfers.Put(t)
}

// takeBuffer returns the first free one that holds some bytes, or else the last that is free, or −1.
func (e *engine) takeBuffer(bytes int) int {
	e.mu.Lock()
	defer e.mu.Unlock()
	free := ^e.buffersInUse & (1<<(shortBuffers+longBuffers) - 1)
	index := bits.Len(free) - 1
	for i := index - 1; i >= 0 && bufferBytes(i) >= min(bytes, bufferBytes(index)); i-- {
		if free>>i&1 != 0 {
			index = i
		}
	}
	if index >= 0 {
		e.buffersInUse |= 1 << index
	}
	return index
}

// export starts to send m from an endpoint by way of a buffer, and reports whether it could.
func (l *link) export(from *endpoint, m *transport.Message, to destination) bool {
	e, gpu := l.e, m.Region.GPU()
	if gpu == nil || to.rank == e.Rank || e.outbox(to.rank) == nil || m.Region.Size() < transport.DeviceBytes {
		return false
	}
	index := e.takeBuffer(m.Region.Size())
	if index < 0 {
		return false
	}
	// The collectives' buffers have the first indices.
	buffer, handle, err := gpu.Export(node.MaxAreas+index, bufferBytes(index))
	t := e.newIPCTransfer(m, m.Region, buffer, bufferBytes(index), to)
	if t.index = index; err == nil {
		err = t.copyPart(true)
	}
	e.mu.Lock()
	if err == nil {
		e.exports[to.tag], m.State = t, t
	} else {
		e.buffersInUse &^= 1 << index
	}
	if e.mu.Unlock(); err != nil {
		return false
	}
	op := newOperation()
	op.buffer.envelope = l.envelopeFor(from, m, offeredMessage, payloadBytes+offerBytes)
	op.buffer.setPayload(to.tag, m.Region.Size())
	*op.buffer.offer() = offer{handle, bufferBytes(index)}
	l.sendFilledEnvelope(op, from, m)
	return true
}

// copyPart copies as much of the rest as the buffer holds, to it or from it.
func (t *ipcTransfer) copyPart(toBuffer bool) error {
	part := bytesOf(&t.region, t.done, t.buffer.Len)
	if t.done += part.Len; toBuffer {
		return mem.Copy(&t.buffer, &part, part.Len)
	}
	return mem.Copy(&part, &t.buffer, part.Len)
}

// afterReceipt offers the next part, or ends the sender's use of its buffer.
func (t *ipcTransfer) afterReceipt() {
	e := t.e
	if t.received > 0 && t.received < t.region.Size() {
		to := t.peer
		if err := t.copyPart(true); err != nil {
			e.failOn(err) // the receiver could only wait for the rest
			return
		}
		e.notifyOfPayload(to.rank, nextPart, to.tag, 0)
		return
	}
	defer t.recycle()
	e.mu.Lock()
	delete(e.exports, t.peer.tag)
	e.buffersInUse &^= 1 << t.index
	var abandoned mem.Region
	if t.message == nil {
		abandoned = t.region
	}
	if t.received > 0 {
		abandoned.Return()
		e.conclude(t.message, nil, nil)
		e.unlock()
		return
	}
	p := e.newPipeline(t.message, mem.Region{}, pieceBytes())
	if p.payloadTag, p.abandoned = t.peer.tag, abandoned; t.message != nil {
		t.message.State = p
	}
	e.unlock()
	p.send(&t.region, t.peer)
}

// takeOffer starts to copy an offered payload of n elements to m's region, and reports whether it could.
func (e *engine) takeOffer(a *arrival, m *transport.Message, n int) bool {
	gpu, o, from := m.Region.GPU(), &a.Body.offer, a.Body.payload
	if gpu == nil {
		return false
	}
	buffer, err := gpu.Import(o.handle, o.bytes)
	if err == nil {
		e.newIPCTransfer(m, m.Region.Sub(0, n), buffer, o.bytes, destination{rank: from.source, tag: from.tag}).take()
	}
	return err == nil
}

// take copies the part that is on offer, and sends its receipt.
func (t *ipcTransfer) take() {
	e, from := t.e, t.peer
	err := t.copyPart(false)
	done, key := t.done, payloadKey{from.rank, from.tag}
	if err != nil {
		done = t.region.Size() // so that the sender does not wait
	}
	m, over := t.message, done == t.region.Size()
	e.mu.Lock()
	if over {
		delete(e.imports, key)
		t.recycle()
	} else {
		e.imports[key] = t
	}
	e.mu.Unlock()
	// The receipt goes first, so that it is counted as sent before the rank can finish.
	if e.notifyOfPayload(from.rank, receipt, from.tag, done); over {
		m.Err = err
		e.Signal(&m.Done)
	}
}

// answerOffer has a receipt for some bytes sent once the mutex, which it needs, is released.
func (e *engine) answerOffer(a *arrival, bytes int) {
	from := a.Body.payload
	a.Body.offer, a.Body.inPieces = offer{}, true
	e.due = append(e.due, func() { e.notifyOfPayload(from.source, receipt, from.tag, bytes) })
}

// readIPCEnvelope takes a receipt, or the offer of a next part. It needs the mutex.
func (e *engine) readIPCEnvelope(b *envelope) {
	e.arrived++
	if key, bytes := b.payload(); b.kind == receipt {
		t := e.exports[key.tag]
		t.received = bytes
		e.due = append(e.due, t.goOn)
	} else {
		e.due = append(e.due, e.imports[key].takeNext)
	}
}
