package device

import (
	_ "embed"
	"sync"
	"unsafe"

	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/stage"
)

//go:generate go run -C ../tools/ptx . -dir $PWD -o stage.ptx prelude.h walk.h stage.cu

var (
	//go:embed stage.cu
	stageSource string
	//go:embed stage.ptx
	stagePTX string
)

func stageProgram() Program { return Program{walkSource + stageSource, stagePTX} }

var stageKernels = sync.OnceValues(func() (gather, scatter Kernel) {
	p := stageProgram()
	return p.Kernel("gather"), p.Kernel("scatter")
})

// A stageMove is stage.cu's Move.
type stageMove struct {
	first, n, parts, elementSize, size, wireSize, listed, linked, op, numbers uint64
}

// Run implements [stage.Device].
func (m *memory) Run(move stage.Move) error {
	// A receive is unpacked when it completes, and so after any kernels queued since it began.
	if move.Unpacks && !move.Queued {
		if err := m.queue.waitFor(m.allocation); err != nil {
			return err
		}
	}
	// A list from a view is gone if that view's queue has been closed.
	if list := move.List.Device; list != nil {
		if err := list.Hold(); err != nil {
			return wrap("the list of indices", err)
		}
		defer list.Release()
	}
	if q := m.queue; move.Queued {
		return wrap("a pipe's stages", q.enqueue(func() error { return q.runStages(&move) }, m, move.Wire.Device.(*memory)))
	}
	return wrap("a pipe's stages", m.queue.device.onTransferQueue(func(tq *transferQueue) error { return tq.runStages(&move) }))
}

func (q *queue) runStages(m *stage.Move) error {
	container, wire := siteOf(&m.Container), siteOf(&m.Wire)
	container.offset += m.Offset
	elementSize, parts := m.Container.Elem.Size, m.Parts
	if m.Numbers == 0 {
		parts = m.Size / wordFor(8|m.Size|elementSize|container.alignment()|wire.alignment())
	}
	args := stageMove{
		first: uint64(m.First), n: uint64(m.Wire.Len), parts: uint64(parts), op: uint64(m.Op), numbers: m.Numbers,
		elementSize: uint64(elementSize), size: uint64(m.Size / parts), wireSize: uint64(m.Wire.Elem.Size / parts),
		listed: uint64(m.List.Len), linked: uint64(m.Links.Len),
	}
	q.call.Reset()
	q.call.Add(int(unsafe.Sizeof(args)), false, unsafe.Slice(&args.first, unsafe.Sizeof(args)/8)...)
	bytes := container.walk(0, elementSize, 1)
	q.addSite(&container, &bytes, 1)
	q.addView(wire.mem.block.Handle, wire.offset)
	for _, indices := range []*mem.Region{&m.List, &m.Links} {
		// The kernel does not read a list that is absent, but it must be given some memory.
		if indices.Len == 0 {
			indices = &m.Wire
		}
		q.addView(indices.Device.(*memory).block.Handle, indices.Offset/8)
	}
	k, scatter := stageKernels()
	if m.Unpacks {
		k = scatter
	}
	return q.run(k, q.device.gridFor(m.Wire.Len*parts))
}
