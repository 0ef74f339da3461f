package device

import (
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

// Exports implements [mem.Exporter].
func (m *memory) Exports() bool {
	_, ok := m.queue.device.Device.(driver.Exporter)
	return ok
}

// Export implements [mem.Exporter].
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
		if e.handle, err = d.Device.(driver.Exporter).Export(block); err != nil {
			_ = d.Free(block) // the first error says more
			return nil, e.handle, err
		}
		e.memory = d.idleMemory(block)
		d.shared.exported[index] = e
	}
	return e.memory, e.handle, nil
}

// Import implements [mem.Exporter].
func (m *memory) Import(h mem.Handle, bytes int) (mem.Device, error) {
	d := m.queue.device
	d.shared.mu.Lock()
	defer d.shared.mu.Unlock()
	i, ok := d.shared.imported[h]
	if !ok {
		address, err := d.Device.(driver.Exporter).Import(h)
		i = imported{d.idleMemory(driver.Block{Handle: address, Size: bytes}), err}
		d.shared.imported[h] = i
	}
	return i.memory, i.err
}
