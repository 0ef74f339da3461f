package device

import (
	"errors"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"weak"

	"github.com/mpipe-go/mpipe/internal/gpu/driver"
)

// minCollect is the device memory in use below which none is worth a collection.
const minCollect = 256 << 20

// An accelerator is a device and what its queues share.
type accelerator struct {
	driver.Device
	info Info
	// addressed says that handles are addresses, in one space for all devices.
	addressed bool
	start     func() error

	allocated atomic.Int64
	collectAt atomic.Int64
	pinned    pool
	scratch   pool
	// lanes are idle queues for transfers, which so overlap users' kernels.
	lanes chan *lane

	mu      sync.Mutex
	live    map[*allocation]weak.Pointer[memory]
	modules map[Program]func() (driver.Module, error)
}

func newAccelerator(d driver.Device, addressed bool) *accelerator {
	a := &accelerator{
		Device: d, info: Info(d.Info()), addressed: addressed, start: sync.OnceValue(d.Start),
		lanes:   make(chan *lane, 16),
		live:    map[*allocation]weak.Pointer[memory]{},
		modules: map[Program]func() (driver.Module, error){},
	}
	a.pinned = pool{alloc: d.AllocPinned, free: d.Free}
	a.scratch = pool{alloc: a.alloc, free: d.Free}
	a.collectAt.Store(minCollect)
	return a
}

func (d *accelerator) newQueue(native uintptr) (*queue, error) {
	if err := d.start(); err != nil {
		return nil, err
	}
	stream, err := d.NewStream(native)
	if err != nil {
		return nil, err
	}
	return &queue{device: d, stream: stream, native: stream.Native(), call: new(driver.Call), functions: map[Kernel]driver.Function{}}, nil
}

// module compiles p once, however many queues ask at the same time.
func (d *accelerator) module(p Program) (driver.Module, error) {
	d.mu.Lock()
	compile := d.modules[p]
	if compile == nil {
		compile = sync.OnceValues(func() (driver.Module, error) {
			return d.Compile(prelude+"#line 1\n"+p.Source+"\n", p.PTX)
		})
		d.modules[p] = compile
	}
	d.mu.Unlock()
	return compile()
}

// alloc gives back what is idle or forgotten before it admits defeat. The
// collector does not see device memory, so alloc also runs it whenever the
// memory in use has doubled.
func (d *accelerator) alloc(bytes int) (driver.Block, error) {
	if d.allocated.Load() > d.collectAt.Load() {
		d.collect()
	}
	block, err := d.tryAlloc(bytes)
	if errors.Is(err, ErrOutOfMemory) && int64(bytes) <= d.info.Memory {
		d.scratch.trim(0)
		d.collect()
		block, err = d.tryAlloc(bytes)
	}
	if err != nil {
		err = fmt.Errorf("%d bytes on %s, which has %d with %d in use here: %w", bytes, d.info.Name, d.info.Memory, d.allocated.Load(), err)
	}
	return block, err
}

// tryAlloc keeps its own count because OpenCL promises more than it has.
func (d *accelerator) tryAlloc(bytes int) (driver.Block, error) {
	if int64(bytes) > d.info.Memory-d.allocated.Load() {
		return driver.Block{}, ErrOutOfMemory
	}
	return d.Alloc(bytes)
}

func (d *accelerator) collect() {
	runtime.GC()
	d.freeIf(func(_ *allocation, reachable bool) bool { return !reachable })
	d.collectAt.Store(max(minCollect, 2*d.allocated.Load()))
}

// freeIf returns once the chosen allocations are free, but for those held.
func (d *accelerator) freeIf(chosen func(a *allocation, reachable bool) bool) {
	var doomed []*allocation
	d.mu.Lock()
	for a, m := range d.live {
		if chosen(a, m.Value() != nil) {
			doomed = append(doomed, a)
		}
	}
	d.mu.Unlock()
	for _, a := range doomed {
		a.discard()
	}
}
