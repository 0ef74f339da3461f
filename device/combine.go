package device

import (
	"sync"

	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/reduce"
)

var combineKernel = sync.OnceValue(func() Kernel { return stageProgram().Kernel("combine") })

// Reaches implements [reduce.Device].
func (m *memory) Reaches(other mem.Device) bool {
	o, ok := other.(*memory)
	return ok && o.queue.device == m.queue.device
}

// Computes implements [reduce.Device].
func (m *memory) Computes() bool { return m.queue.device.info.Float64 }

// Combine implements [reduce.Device].
func (m *memory) Combine(op *reduce.Op, dst, a, b mem.Region) error {
	return wrap("a reduction", m.queue.device.onTransferQueue(func(tq *transferQueue) error {
		n := dst.Len * op.Parts
		tq.call.Reset()
		for _, x := range [...]uint64{uint64(n), uint64(op.Elementary()), uint64(op.Number)} {
			tq.call.Add(8, false, x)
		}
		for _, r := range [...]*mem.Region{&dst, &a, &b} {
			tq.addView(r.Device.(*memory).block.Handle, r.Offset)
		}
		return tq.run(combineKernel(), tq.device.gridFor(n))
	}))
}
