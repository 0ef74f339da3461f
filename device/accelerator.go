package device

import (
	"errors"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"weak"

	"github.com/mpipe-go/mpipe/internal/gpu/driver"
	"github.com/mpipe-go/mpipe/internal/mem"
)

// minCollect is how much device memory must be in use before alloc runs the
// garbage collector.
const minCollect = 256 << 20

// An accelerator is a device and what its queues share.
type accelerator struct {
	driver.Device
	info Info
	// The device is the one at ordinal among those of the backend with this name.
	backend string
	ordinal int
	// gpu is the Device if that is CUDA's, and otherwise nil.
	gpu driver.GPU
	// addressed says that handles are addresses, in one space for all devices.
	addressed bool
	start     func() error

	allocated atomic.Int64
	collectAt atomic.Int64
	pinned    pool
	scratch   pool
	shared    sharedMemory
	// idleQueues has the idle queues for transfers. A transfer runs on a queue of its
	// own, so that it can overlap the user's kernels.
	idleQueues chan *transferQueue

	mu      sync.Mutex
	live    map[*allocation]weak.Pointer[memory]
	modules map[Program]func() (driver.Module, error)
}

func newAccelerator(d driver.Device, addressed bool) *accelerator {
	a := &accelerator{
		Device: d, info: Info(d.Info()), addressed: addressed, start: sync.OnceValue(d.Start),
		idleQueues: make(chan *transferQueue, 16),
		live:       map[*allocation]weak.Pointer[memory]{},
		modules:    map[Program]func() (driver.Module, error){},
	}
	a.gpu, _ = d.(driver.GPU)
	a.pinned = pool{alloc: d.AllocPinned, free: d.Free}
	a.scratch = pool{alloc: a.alloc, free: d.Free}
	a.shared.exported, a.shared.imported = map[int]export{}, map[mem.Handle]imported{}
	a.collectAt.Store(minCollect)
	return a
}

// idleMemory returns a block as a [mem.Device], with no work ever to wait for.
func (d *accelerator) idleMemory(block driver.Block) *memory {
	return &memory{allocation: newAllocation(&queue{device: d}, block)}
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

// alloc allocates device memory. If the device is full, it frees idle scratch and
// unreachable views, and tries again. The garbage collector does not see device
// memory, so alloc also runs it whenever the memory in use has doubled.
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

// tryAlloc keeps its own count because OpenCL allocates lazily, and would report
// a full device only when the memory is used.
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

// freeIf frees the chosen allocations. One that is held is freed on its release.
func (d *accelerator) freeIf(chosen func(a *allocation, reachable bool) bool) {
	var toFree []*allocation
	d.mu.Lock()
	for a, m := range d.live {
		if chosen(a, m.Value() != nil) {
			toFree = append(toFree, a)
		}
	}
	d.mu.Unlock()
	for _, a := range toFree {
		a.discard()
	}
}
