package device

import (
	"errors"
	"unsafe"

	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/mem/scratch"
)

const (
	// hostChunk bytes of pageable memory pass through pinned memory at a time:
	// few enough to stay in the processor's cache while the next ones travel.
	hostChunk = 2 << 20
	// pinnedChunks are in use at once. Each has a slot of the stream for its mark.
	pinnedChunks = 2
	// deviceChunk bounds the device memory that packing borrows.
	deviceChunk = 16 << 20
)

// A site is one side of a copy: host memory, which host keeps alive, or bytes
// from offset in mem.
type site struct {
	host    unsafe.Pointer
	mem     *memory
	offset  int
	strided bool
	shape   Shape
}

func siteOf(r *mem.Region) site {
	s := site{host: r.Ptr, offset: r.Offset, strided: r.Shape != nil}
	s.mem, _ = r.Device.(*memory)
	if s.strided {
		s.shape = Shape(*r.Shape)
	}
	return s
}

func transfer(dst, src mem.Region, n int) error {
	if n == 0 {
		return nil
	}
	to, from := siteOf(&dst), siteOf(&src)
	return transferSites(&to, &from, n, src.Elem.Size)
}

// transferSites copies n elements between memories that have no work queued on
// them, and waits for them to arrive.
func transferSites(dst, src *site, n, size int) error {
	switch {
	case dst.mem == nil && src.mem == nil:
		copyOnHost(dst, src, n, size)
		return nil
	case dst.mem == nil && dst.strided, src.mem == nil && src.strided:
		block := scratch.Get(n * size)
		defer block.Release()
		return copyVia(dst, &site{host: unsafe.Pointer(&block.Bytes[0])}, src, n, size)
	case dst.mem == nil:
		return src.mem.queue.device.onTransferQueue(func(tq *transferQueue) error { return tq.download(dst.host, src, n*size, size) })
	case src.mem == nil:
		return dst.mem.queue.device.onTransferQueue(func(tq *transferQueue) error { return tq.upload(dst, src.host, n*size, size) })
	}
	to, from := dst.mem.queue.device, src.mem.queue.device
	peers := to.addressed && from.addressed
	if to == from || peers && !dst.strided && !src.strided {
		return to.onTransferQueue(func(tq *transferQueue) error { return tq.move(dst, src, 0, n*size, size) })
	}
	// Only contiguous memory goes from GPU to GPU, and only under CUDA.
	pool, owner := &from.pinned, from
	if peers && src.strided {
		pool = &from.scratch
	} else if peers {
		pool, owner = &to.scratch, to
	}
	block, err := pool.get(owner, n*size)
	if err != nil {
		return err
	}
	defer block.Release()
	return copyVia(dst, block.site(), src, n, size)
}

func copyVia(dst, via, src *site, n, size int) error {
	if err := transferSites(via, src, n, size); err != nil {
		return err
	}
	return transferSites(dst, via, n, size)
}

func (l *loan) site() *site {
	if l.Host != nil {
		return &site{host: l.Host}
	}
	return &site{mem: l.memory}
}

// A transferQueue is a queue that one transfer has to itself, with the scratch
// memory that the transfer has borrowed.
type transferQueue struct {
	*queue
	loans []*loan
}

// onTransferQueue calls f, waits for the work that it queued, and returns its loans.
func (d *accelerator) onTransferQueue(f func(*transferQueue) error) error {
	var tq *transferQueue
	select {
	case tq = <-d.idleQueues:
	default:
		q, err := d.newQueue(0)
		if err != nil {
			return err
		}
		tq = &transferQueue{queue: q}
	}
	err := errors.Join(f(tq), tq.stream.Sync())
	for _, block := range tq.loans {
		block.Release()
	}
	clear(tq.loans)
	tq.loans = tq.loans[:0]
	select {
	case d.idleQueues <- tq:
	default:
		tq.discard()
	}
	return err
}

func (tq *transferQueue) borrow(p *pool, bytes int) (*loan, error) {
	block, err := p.get(tq.device, bytes)
	if err == nil {
		tq.loans = append(tq.loans, block)
	}
	return block, err
}

// A route is how bytes pass between a device and contiguous host memory.
type route struct {
	chunk int
	// packed holds a chunk of strided memory on the device.
	packed site
	// pinned holds pinnedChunks chunks, unless the host memory is itself pinned.
	pinned unsafe.Pointer
}

func (tq *transferQueue) route(onDevice *site, host unsafe.Pointer, bytes int) (route, error) {
	r := route{chunk: bytes}
	if !tq.device.pinned.holds(host) {
		r.chunk = min(bytes, hostChunk)
		block, err := tq.borrow(&tq.device.pinned, min(bytes, pinnedChunks*hostChunk))
		if err != nil {
			return r, err
		}
		r.pinned = block.Host
	}
	if onDevice.strided {
		r.chunk = min(r.chunk, deviceChunk)
		block, err := tq.borrow(&tq.device.scratch, r.chunk)
		if err != nil {
			return r, err
		}
		r.packed.mem = block.memory
	}
	return r, nil
}

// stage returns the mark and the pinned memory of the chunk that starts at byte at.
func (r *route) stage(at int) (slot int, pinned unsafe.Pointer) {
	slot = at / r.chunk % pinnedChunks
	return slot, unsafe.Add(r.pinned, slot*r.chunk)
}

// upload fills one pinned chunk while the one before it travels.
func (tq *transferQueue) upload(dst *site, host unsafe.Pointer, bytes, size int) error {
	r, err := tq.route(dst, host, bytes)
	for at := 0; at < bytes && err == nil; at += r.chunk {
		n := min(r.chunk, bytes-at)
		if r.pinned == nil {
			err = tq.write(&r, dst, unsafe.Add(host, at), at, n, size)
			continue
		}
		slot, pinned := r.stage(at)
		if at >= pinnedChunks*r.chunk {
			if err := tq.stream.Await(slot); err != nil {
				return err
			}
		}
		copyBytes(pinned, unsafe.Add(host, at), n)
		if err = tq.write(&r, dst, pinned, at, n, size); err == nil && at+pinnedChunks*r.chunk < bytes {
			err = tq.stream.Mark(slot)
		}
	}
	return err
}

// download empties one pinned chunk while the one after it travels.
func (tq *transferQueue) download(host unsafe.Pointer, src *site, bytes, size int) error {
	r, err := tq.route(src, host, bytes)
	if r.pinned == nil {
		for at := 0; at < bytes && err == nil; at += r.chunk {
			err = tq.read(&r, unsafe.Add(host, at), src, at, min(r.chunk, bytes-at), size)
		}
		return err
	}
	for at := 0; at < bytes+r.chunk && err == nil; at += r.chunk {
		if at < bytes {
			slot, pinned := r.stage(at)
			err = errors.Join(tq.read(&r, pinned, src, at, min(r.chunk, bytes-at), size), tq.stream.Mark(slot))
		}
		if before := at - r.chunk; before >= 0 && err == nil {
			slot, pinned := r.stage(before)
			if err = tq.stream.Await(slot); err == nil {
				copyBytes(unsafe.Add(host, before), pinned, min(r.chunk, bytes-before))
			}
		}
	}
	return err
}

// write queues the copy of n pinned bytes to dst, from byte at of its logical order.
func (tq *transferQueue) write(r *route, dst *site, pinned unsafe.Pointer, at, n, size int) error {
	if !dst.strided {
		return tq.stream.Write(dst.mem.block.Handle, dst.offset+at, pinned, n)
	}
	if err := tq.stream.Write(r.packed.mem.block.Handle, 0, pinned, n); err != nil {
		return err
	}
	return tq.move(dst, &r.packed, at, n, size)
}

// read is the reverse of write.
func (tq *transferQueue) read(r *route, pinned unsafe.Pointer, src *site, at, n, size int) error {
	if !src.strided {
		return tq.stream.Read(pinned, src.mem.block.Handle, src.offset+at, n)
	}
	if err := tq.move(&r.packed, src, at, n, size); err != nil {
		return err
	}
	return tq.stream.Read(pinned, r.packed.mem.block.Handle, 0, n)
}
