package device

import (
	"errors"
	"unsafe"

	"github.com/mpipe-go/mpipe/internal/gpu/driver"
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/mem/scratch"
)

const (
	// hostChunk bytes of pageable memory pass through pinned memory at a time:
	// few enough to stay in the processor's cache while the next ones travel.
	hostChunk = 2 << 20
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
		return relay(dst, &site{host: unsafe.Pointer(&block.Bytes[0])}, src, n, size)
	case dst.mem == nil:
		return src.mem.queue.device.onLane(func(l *lane) error { return l.download(dst.host, src, n*size, size) })
	case src.mem == nil:
		return dst.mem.queue.device.onLane(func(l *lane) error { return l.upload(dst, src.host, n*size, size) })
	}
	to, from := dst.mem.queue.device, src.mem.queue.device
	peers := to.addressed && from.addressed
	if to == from || peers && !dst.strided && !src.strided {
		return to.onLane(func(l *lane) error { return l.move(dst, src, 0, n*size, size) })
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
	return relay(dst, block.site(), src, n, size)
}

func relay(dst, via, src *site, n, size int) error {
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

// A lane is a queue that one transfer has to itself, and what it has borrowed.
type lane struct {
	*queue
	loans []*loan
}

// onLane calls f, waits for the work that it queued, and returns its loans.
func (d *accelerator) onLane(f func(*lane) error) error {
	var l *lane
	select {
	case l = <-d.lanes:
	default:
		q, err := d.newQueue(0)
		if err != nil {
			return err
		}
		l = &lane{queue: q}
	}
	err := errors.Join(f(l), l.stream.Sync())
	for _, block := range l.loans {
		block.Release()
	}
	clear(l.loans)
	l.loans = l.loans[:0]
	select {
	case d.lanes <- l:
	default:
		l.discard()
	}
	return err
}

func (l *lane) borrow(p *pool, bytes int) (*loan, error) {
	block, err := p.get(l.device, bytes)
	if err == nil {
		l.loans = append(l.loans, block)
	}
	return block, err
}

// A route is how bytes pass between a device and contiguous host memory.
type route struct {
	chunk int
	// packed holds a chunk of strided memory on the device.
	packed site
	// pinned has a chunk for each mark, unless the host memory is itself pinned.
	pinned unsafe.Pointer
}

func (l *lane) route(onDevice *site, host unsafe.Pointer, bytes int) (route, error) {
	r := route{chunk: bytes}
	if !l.device.pinned.holds(host) {
		r.chunk = min(bytes, hostChunk)
		block, err := l.borrow(&l.device.pinned, min(bytes, driver.Marks*hostChunk))
		if err != nil {
			return r, err
		}
		r.pinned = block.Host
	}
	if onDevice.strided {
		r.chunk = min(r.chunk, deviceChunk)
		block, err := l.borrow(&l.device.scratch, r.chunk)
		if err != nil {
			return r, err
		}
		r.packed.mem = block.memory
	}
	return r, nil
}

// stage returns the mark and the pinned memory of the chunk that starts at byte at.
func (r *route) stage(at int) (slot int, pinned unsafe.Pointer) {
	slot = at / r.chunk % driver.Marks
	return slot, unsafe.Add(r.pinned, slot*r.chunk)
}

// upload fills one pinned chunk while the one before it travels.
func (l *lane) upload(dst *site, host unsafe.Pointer, bytes, size int) error {
	r, err := l.route(dst, host, bytes)
	for at := 0; at < bytes && err == nil; at += r.chunk {
		n := min(r.chunk, bytes-at)
		if r.pinned == nil {
			err = l.write(&r, dst, unsafe.Add(host, at), at, n, size)
			continue
		}
		slot, pinned := r.stage(at)
		if at >= driver.Marks*r.chunk {
			if err := l.stream.Await(slot); err != nil {
				return err
			}
		}
		copyBytes(pinned, unsafe.Add(host, at), n)
		if err = l.write(&r, dst, pinned, at, n, size); err == nil && at+driver.Marks*r.chunk < bytes {
			err = l.stream.Mark(slot)
		}
	}
	return err
}

// download empties one pinned chunk while the one after it travels.
func (l *lane) download(host unsafe.Pointer, src *site, bytes, size int) error {
	r, err := l.route(src, host, bytes)
	if r.pinned == nil {
		for at := 0; at < bytes && err == nil; at += r.chunk {
			err = l.read(&r, unsafe.Add(host, at), src, at, min(r.chunk, bytes-at), size)
		}
		return err
	}
	for at := 0; at < bytes+r.chunk && err == nil; at += r.chunk {
		if at < bytes {
			slot, pinned := r.stage(at)
			err = errors.Join(l.read(&r, pinned, src, at, min(r.chunk, bytes-at), size), l.stream.Mark(slot))
		}
		if before := at - r.chunk; before >= 0 && err == nil {
			slot, pinned := r.stage(before)
			if err = l.stream.Await(slot); err == nil {
				copyBytes(unsafe.Add(host, before), pinned, min(r.chunk, bytes-before))
			}
		}
	}
	return err
}

// write queues the copy of n pinned bytes to dst, from byte at of its logical order.
func (l *lane) write(r *route, dst *site, pinned unsafe.Pointer, at, n, size int) error {
	if !dst.strided {
		return l.stream.Write(dst.mem.block.Handle, dst.offset+at, pinned, n)
	}
	if err := l.stream.Write(r.packed.mem.block.Handle, 0, pinned, n); err != nil {
		return err
	}
	return l.move(dst, &r.packed, at, n, size)
}

// read is the reverse of write.
func (l *lane) read(r *route, pinned unsafe.Pointer, src *site, at, n, size int) error {
	if !src.strided {
		return l.stream.Read(pinned, src.mem.block.Handle, src.offset+at, n)
	}
	if err := l.move(&r.packed, src, at, n, size); err != nil {
		return err
	}
	return l.stream.Read(pinned, r.packed.mem.block.Handle, 0, n)
}
