package device

import (
	"runtime"
	"sync"

	"github.com/mpipe-go/mpipe/internal/gpu/driver"
	"github.com/mpipe-go/mpipe/internal/mem"
)

// sharedMemory is what a device shares with other processes.
type sharedMemory struct {
	mu       sync.Mutex
	exported map[int]export
	imported map[mem.Handle]imported
}

type export struct {
	memory *memory
	handle mem.Handle
}

// An imported keeps a failure too, since the driver takes long to find that two GPUs have no path.
type imported struct {
	memory *memory
	err    error
}

// IsCUDA implements [mem.GPU].
func (m *memory) IsCUDA() bool { return m.queue.device.gpu != nil }

// UUID implements [mem.GPU].
func (m *memory) UUID() [2]uint64 { return m.queue.device.gpu.UUID() }

// Perform implements [mem.GPU].
func (m *memory) Perform(task mem.Task) error {
	d := m.queue.device
	return d.onTransferQueue(func(tq *transferQueue) error {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := d.Bind()
		if err == nil {
			err = task.Launch(tq.native)
		}
		for idle := false; err == nil && !idle; {
			if idle, err = d.gpu.Idle(tq.native); err == nil && !idle {
				err = task.Poll()
			}
		}
		return err
	})
}

// Export implements [mem.GPU].
func (m *memory) Export(index, bytes int) (mem.Device, mem.Handle, error) {
	d := m.queue.device
	d.shared.mu.Lock()
	defer d.shared.mu.Unlock()
	e, ok := d.shared.exported[index]
	if !ok {
		block, err := d.tryAlloc(bytes)
		if err != nil {
			return nil, e.handle, err
		}
		if e.handle, err = d.gpu.Export(block); err != nil {
			_ = d.Free(block) // the first error says more
			return nil, e.handle, err
		}
		e.memory = d.idleMemory(block)
		d.shared.exported[index] = e
	}
	return e.memory, e.handle, nil
}

// Import implements [mem.GPU].
func (m *memory) Import(h mem.Handle, bytes int) (mem.Device, error) {
	d := m.queue.device
	d.shared.mu.Lock()
	defer d.shared.mu.Unlock()
	i, ok := d.shared.imported[h]
	if !ok {
		address, err := d.gpu.Import(h)
		i = imported{d.idleMemory(driver.Block{Handle: address, Size: bytes}), err}
		d.shared.imported[h] = i
	}
	return i.memory, i.err
}
