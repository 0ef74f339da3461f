package batch

import (
	"fmt"

	"github.com/mpipe-go/mpipe/device"
)

// maxGroups keeps the threads of one launch countable in 32 bits, as some
// OpenCL devices need. Tests lower it.
var maxGroups = 1 << 22

// A gpuCall holds what is needed to launch one element type's kernels on a queue.
type gpuCall[B device.Backend] struct {
	*gpuType
	queue   *device.Queue[B]
	threads int
	streams bool
}

func newGPUCall[T Scalar, B device.Backend](q *device.Queue[B]) (gpuCall[B], error) {
	t, info := gpuTypeOf[T](), q.Info()
	if t.doubles && !info.Float64 {
		return gpuCall[B]{}, fmt.Errorf("%s is %w on %s: use single precision or another device", t.name, device.ErrUnavailable, info.Name)
	}
	return gpuCall[B]{t, q, min(maxThreads, info.MaxThreads), info.Capability >= streamingCapability}, nil
}

// gpuReduce queues an opDot or an opNorm. For opNorm, y is x.
func gpuReduce[T Scalar, B device.Backend](p *problem, x, y, out device.View[T, B]) error {
	c, err := newGPUCall[T](out.Queue())
	if err != nil {
		return p.annotate(err)
	}
	return p.annotate(c.reduce(p, x.Arg(), y.Arg(), out.Arg()))
}

func (c *gpuCall[B]) reduce(p *problem, x, y, out device.Arg) error {
	// totalSize is at least the size of a BatchTotal in kernels/sum.h.
	family, streaming, operands, totalSize := c.dot, c.streamingDot, 2, c.size
	if p.op == opNorm {
		family, streaming, operands, totalSize = c.norm, c.streamingNorm, 1, 3*c.size
	}
	if c.streams {
		family = streaming
	}
	kernels := family()
	s := newSchedule(p.mode, p.x.adjacency()|p.y.adjacency(), p.batch, p.length, c.size, c.threads)
	if p.mode == Auto {
		s.tile.stream = flag(c.streams && s.hasLongRuns(p.x) && s.hasLongRuns(p.y))
		s.tuneSum(operands)
	}
	first := func(to device.Arg, at stride) error {
		return c.launch(kernels[0], &s, []device.Arg{
			scheduleArgs: x, p.x.arg(), y, p.y.arg(), to, at.arg(), device.Value(flag(p.conj)),
		})
	}
	pieces := s.pieces
	if pieces == 1 {
		return first(out, p.out)
	}
	partial, err := c.queue.Workspace("batch", totalSize*p.batch*pieces)
	if err != nil {
		return err
	}
	defer partial.Release()
	at := stride{batch: pieces, elem: 1}
	if p.batch > pieces {
		at = stride{batch: 1, elem: p.batch}
	}
	if err := first(partial.Arg(0), at); err != nil {
		return err
	}
	s = newSchedule(Auto, at.adjacency(), p.batch, pieces, c.size, c.threads)
	return c.launch(kernels[1], &s, []device.Arg{scheduleArgs: partial.Arg(0), at.arg(), out, p.out.arg()})
}

// formulas numbers the ops as kernels/update.cu does.
var formulas = [...]int32{opScale: 0, opAxpy: 1, opAypx: 1, opAxpby: 2, opMul: 3, opDiv: 4, opDivOrZero: 5}

// gpuUpdate queues an elementwise op. The caller passes x for the views that the
// op does not take.
func gpuUpdate[T Scalar, B device.Backend](p *problem, alpha, x, beta, y, out device.View[T, B]) error {
	c, err := newGPUCall[T](out.Queue())
	if err != nil {
		return p.annotate(err)
	}
	if p.mode == Auto && p.out.adjacency() == alongVectors && p.length < min(p.batch, c.threads) {
		p.transpose()
	}
	s := newSchedule(p.mode, p.x.adjacency()|p.y.adjacency()|p.out.adjacency(), p.batch, p.length, c.size, c.threads)
	if p.mode == Auto {
		s.split(p.length, burstTerms)
	}
	args := []device.Arg{
		scheduleArgs: device.Value([2]int32{formulas[p.op], flag(p.negate)}),
		x.Arg(), p.x.arg(), y.Arg(), p.y.arg(), out.Arg(), p.out.arg(),
		alpha.Arg(), p.alpha.arg(), beta.Arg(), p.beta.arg(),
	}
	multiply, divide := c.update()[0], c.update()[1]
	if p.op == opDiv || p.op == opDivOrZero {
		return p.annotate(c.launch(divide, &s, args[:len(args)-4]))
	}
	return p.annotate(c.launch(multiply, &s, args))
}

// transpose swaps the axes of an elementwise op, so that a group writes many short
// vectors as one run of memory.
func (p *problem) transpose() {
	p.batch, p.length = p.length, p.batch
	for _, s := range []*stride{&p.x, &p.y, &p.out, &p.alpha, &p.beta} {
		s.batch, s.elem = s.elem, s.batch
	}
}

// scheduleArgs is how many arguments launch hasLongRuns in, ahead of a kernel's own.
const scheduleArgs = 3

func (c *gpuCall[B]) launch(k device.Kernel, s *schedule, args []device.Arg) error {
	args[1], args[2] = device.Value([2]int64{int64(s.length), int64(s.piece)}), device.Value(s.tile)
	vectors := int(s.tile.vectors)
	for first := 0; first < s.batch; first += maxGroups * vectors {
		end := min(s.batch, first+maxGroups*vectors)
		args[0] = device.Value([2]int64{int64(first), int64(end)})
		grid := device.Grid{Groups: ceilDiv(end-first, vectors), GroupsY: s.pieces, Threads: s.threads}
		if err := c.queue.Launch(k, grid, args...); err != nil {
			return err
		}
	}
	return nil
}

// arg passes s as a Stride of kernels/schedule.h.
func (s stride) arg() device.Arg { return device.Value([2]int64{int64(s.batch), int64(s.elem)}) }

func flag(b bool) int32 {
	if b {
		return 1
	}
	return 0
}

// annotate adds the call's name to an error from the device. It returns nil for nil.
func (p *problem) annotate(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("batch: %v: %w", p.op, err)
}
