package node

import (
	"unsafe"

	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/transport"
)

// If every rank has a buffer on a GPU, the pieces stay there. Each area then has a twin in device memory,
// which the other ranks map. The area itself holds only the twin's handle.

// deviceBufferBytes is large, since processes that share a GPU take long to change turns.
func deviceBufferBytes() int { return 64 * transport.DeviceBytes }

// gpuOf returns that of one of a rank's buffers.
func gpuOf(c *transport.Collective) mem.GPU {
	if gpu := c.Send.GPU(); gpu != nil {
		return gpu
	}
	return c.Recv.GPU()
}

func (b *buffer) handle() *mem.Handle { return (*mem.Handle)(unsafe.Pointer(b)) }

// mapDevices fills g.devices with the twin of each rank whose data this one may read, and with its own. It
// reports whether all the ranks could.
func (g *Group) mapDevices(w *job.Waiter, c *transport.Collective) (bool, error) {
	gpu, own := gpuOf(c), transport.Remarks(0)
	if g.devices == nil {
		g.devices = make([]mem.Device, len(g.seats))
	}
	if g.area == none {
		g.area = g.memory.borrow(g)
	}
	var err error
	if g.area != none {
		g.devices[g.rank], *g.next().handle(), err = gpu.Export(g.area, 2*deviceBufferBytes())
	}
	if g.area == none || err != nil {
		own = transport.Declines
	}
	if all, err := g.meet(w, own); all != 0 || err != nil {
		return false, err
	}
	for from, end := c.Kind.Sources(g.rank, c.Root, len(g.seats)); from < end && own == 0; from++ {
		if from == g.rank {
			continue
		}
		if g.devices[from], err = gpu.Import(*g.filled(from).handle(), 2*deviceBufferBytes()); err != nil {
			own = transport.Declines
		}
	}
	all, err := g.meet(w, own)
	return all == 0, err
}

// pullOnDevices is pull for ranks that have mapped each other's devices.
func (g *Group) pullOnDevices(w *job.Waiter, c *transport.Collective) error {
	cut := newDeviceCutter(c, len(g.seats))
	all, err := g.packAndMeet(w, c, &cut, 0)
	if err != nil {
		return err
	}
	return g.pull(w, c, &cut, all)
}
