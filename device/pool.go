package device

import (
	"errors"
	"math/bits"
	"slices"
	"sync"
	"time"
	"unsafe"

	"github.com/mpipe-go/mpipe/internal/gpu/driver"
	"github.com/mpipe-go/mpipe/internal/libmpi/regcache"
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/mem/elem"
)

// Drivers take milliseconds to allocate, so scratch memory is kept for reuse:
// up to poolBytes in poolBlocks blocks, until it has gone unused for poolIdle.
const (
	poolBytes  = 512 << 20
	poolBlocks = 256
	poolIdle   = 10 * time.Second
	minBlock   = 4 << 10
)

// A pool lends one kind of a device's memory.
type pool struct {
	alloc func(bytes int) (driver.Block, error)
	free  func(driver.Block) error

	mu        sync.Mutex
	idle      []*loan // oldest first
	idleBytes int
	all       []*loan
	sweeping  bool
}

// A loan is a block of a pool.
type loan struct {
	driver.Block
	pool   *pool
	memory *memory
	// sweeps counts the pool's sweeps since the block was last used.
	sweeps int
	// unregister is set for host memory, which keeps its registration with MPI.
	unregister func()
}

// roundUp rounds a size to one of four steps between powers of two, so that blocks
// can be reused for similar sizes.
func roundUp(bytes int) int {
	step := max(minBlock, 1<<bits.Len(uint(bytes))>>3)
	return max(1, (bytes+step-1)/step) * step
}

func (p *pool) get(d *accelerator, bytes int) (*loan, error) {
	if bytes <= poolBytes {
		bytes = roundUp(bytes)
	}
	p.mu.Lock()
	for i, l := range slices.Backward(p.idle) {
		if l.Size >= bytes && l.Size <= 2*bytes {
			p.idle, p.idleBytes = slices.Delete(p.idle, i, i+1), p.idleBytes-l.Size
			p.mu.Unlock()
			return l, nil
		}
	}
	p.mu.Unlock()
	block, err := p.alloc(bytes)
	if errors.Is(err, ErrOutOfMemory) {
		p.trim(0)
		block, err = p.alloc(bytes)
	}
	if err != nil {
		return nil, err
	}
	l := &loan{Block: block, pool: p, memory: d.idleMemory(block)}
	if block.Host != nil {
		l.unregister = regcache.Keep(block.Host, block.Size)
	}
	p.mu.Lock()
	p.all = append(p.all, l)
	p.mu.Unlock()
	return l, nil
}

// Release gives the block back to its pool.
func (l *loan) Release() {
	p := l.pool
	p.mu.Lock()
	l.sweeps = 0
	at := len(p.idle)
	if l.Size > poolBytes {
		at = 0 // first to go, so that it does not push out the rest
	}
	p.idle, p.idleBytes = slices.Insert(p.idle, at, l), p.idleBytes+l.Size
	if !p.sweeping {
		p.sweeping = true
		time.AfterFunc(poolIdle, p.sweep)
	}
	p.mu.Unlock()
	p.trim(poolBytes)
}

// trim frees the blocks that two sweeps have seen, and the oldest until at most limit bytes are idle.
func (p *pool) trim(limit int) {
	for {
		p.mu.Lock()
		if len(p.idle) == 0 || p.idle[0].sweeps < 2 && p.idleBytes <= limit && len(p.idle) <= poolBlocks {
			p.mu.Unlock()
			return
		}
		l := p.idle[0]
		p.idle, p.idleBytes = slices.Delete(p.idle, 0, 1), p.idleBytes-l.Size
		p.all = slices.DeleteFunc(p.all, func(other *loan) bool { return other == l })
		p.mu.Unlock()
		if l.unregister != nil {
			l.unregister()
		}
		_ = p.free(l.Block) // a device that has failed says so again at its next use
	}
}

// sweep frees what has been idle since the sweep before.
func (p *pool) sweep() {
	p.mu.Lock()
	for _, l := range p.idle {
		l.sweeps++
	}
	p.mu.Unlock()
	p.trim(poolBytes)
	p.mu.Lock()
	if p.sweeping = len(p.idle) > 0; p.sweeping {
		time.AfterFunc(poolIdle, p.sweep)
	}
	p.mu.Unlock()
}

// holds reports whether host memory at ptr is in one of the pool's blocks.
func (p *pool) holds(ptr unsafe.Pointer) bool {
	address := uintptr(ptr)
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.ContainsFunc(p.all, func(l *loan) bool { return address-uintptr(l.Host) < uintptr(l.Size) })
}

func (d *accelerator) lend(t *elem.Type, n int, onDevice bool) (mem.Region, error) {
	p := &d.pinned
	if onDevice {
		p = &d.scratch
	}
	l, err := p.get(d, n*t.Size)
	if err != nil {
		return mem.Region{}, err
	}
	region := mem.Region{Ptr: l.Host, Len: n, Elem: t, Loan: l}
	if onDevice {
		region.Device = l.memory
	}
	return region, nil
}
