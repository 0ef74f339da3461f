package batch

import (
	"cmp"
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

// gpuReduce queues a reduction, in which y is x unless it is a Dot. If f is not nil,
// it reduces that field to one number.
func gpuReduce[T Scalar, B device.Backend](p *problem, f *field, x, y, out *device.View[T, B]) error {
	c, err := newGPUCall[T](out.Queue())
	switch {
	case err != nil:
	case f != nil:
		err = c.reduceField(p, f, x.StridedArg(), y.StridedArg(), out.StridedArg())
	default:
		err = c.reduce(p, &stack{planes: 1}, x.StridedArg(), y.StridedArg(), out.StridedArg())
	}
	return p.annotate(err)
}

// reduceField reduces each vector of a field, and then their results.
func (c *gpuCall[B]) reduceField(p *problem, f *field, x, y, out device.Arg) error {
	n := f.packResults()
	if f.describePlane(p); n == 1 {
		return c.reduce(p, &stack{planes: 1}, x, y, out)
	}
	results, err := c.queue.Workspace("batch.field", n*c.size)
	if err != nil {
		return err
	}
	defer results.Release()
	for s := (stack{}); s.next(f); {
		if err := c.reduce(p, &s, x, y, results.Arg(0)); err != nil {
			return err
		}
	}
	last := p.overResults(n)
	return c.reduce(&last, &stack{planes: 1}, results.Arg(0), results.Arg(0), out)
}

func (c *gpuCall[B]) reduce(p *problem, planes *stack, x, y, out device.Arg) error {
	// totalSize is at least the size of a BatchTotal in kernels/sum.h.
	family, operands, totalSize := c.reductions[p.op], 1, c.size
	switch p.op {
	case opDot:
		operands = 2
	case opNorm:
		totalSize = 3 * c.size
	}
	if c.streams {
		family = c.streamingReductions[p.op]
	}
	kernels, variant := family(), device.Value(flag(p.conj || p.op == opMax))
	s := newSchedule(p.mode, p.x.adjacency()|p.y.adjacency(), p.batch, p.length, c.size, c.threads)
	if s.planes = planes.planes; p.mode == Auto {
		s.tile.stream = flag(c.streams && s.hasLongRuns(p.x) && s.hasLongRuns(p.y))
		s.tuneSum(operands)
	}
	first := func(to device.Arg, at stride, toPlanes device.Arg) error {
		return c.launch(kernels[0], &s, []device.Arg{
			scheduleArgs: x, p.x.arg(), planes.arg(asX), y, p.y.arg(), planes.arg(asY), to, at.arg(), toPlanes, variant,
		})
	}
	pieces := s.pieces
	if pieces == 1 {
		return first(out, p.out, planes.arg(asOut))
	}
	partial, err := c.queue.Workspace("batch", totalSize*p.batch*pieces*s.planes)
	if err != nil {
		return err
	}
	defer partial.Release()
	at, partialPlanes := stride{batch: pieces, elem: 1}, device.Value([2]int64{0, int64(p.batch * pieces)})
	if p.batch > pieces {
		at = stride{batch: 1, elem: p.batch}
	}
	if err := first(partial.Arg(0), at, partialPlanes); err != nil {
		return err
	}
	s = newSchedule(Auto, at.adjacency(), p.batch, pieces, c.size, c.threads)
	s.planes = planes.planes
	return c.launch(kernels[1], &s, []device.Arg{
		scheduleArgs: partial.Arg(0), at.arg(), partialPlanes, out, p.out.arg(), planes.arg(asOut), variant,
	})
}

// formulas numbers the ops as kernels/update.cu does.
var formulas = [...]int32{opScale: 0, opAxpy: 1, opAypx: 1, opAxpby: 2, opMul: 3, opDiv: 4, opDivOrZero: 5}

// gpuUpdate queues an elementwise op. The caller passes x for a y that the op does
// not take. If f is not nil, p is one of its planes.
func gpuUpdate[T Scalar, B device.Backend](p *problem, f *field, alpha coefficient[T, B], x *device.View[T, B], beta coefficient[T, B], y, out *device.View[T, B]) error {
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
	k := c.update()[0]
	if p.op == opDiv || p.op == opDivOrZero {
		k = c.update()[1]
	}
	formula := [4]int32{formulas[p.op], flag(p.negate), flag(alpha.view == nil), flag(beta.view == nil)}
	for planes := (stack{}); planes.next(f); {
		args := []device.Arg{
			scheduleArgs: device.Value(formula),
			x.StridedArg(), p.x.arg(), planes.arg(asX), y.StridedArg(), p.y.arg(), planes.arg(asY), out.StridedArg(), p.out.arg(), planes.arg(asOut),
			// x stands in for a coefficient that has no view.
			cmp.Or(alpha.view, x).StridedArg(), p.alpha.arg(), device.Value(alpha.number),
			cmp.Or(beta.view, x).StridedArg(), p.beta.arg(), device.Value(beta.number),
		}
		if p.op == opDiv || p.op == opDivOrZero {
			args = args[:len(args)-6]
		}
		s.planes = planes.planes
		if err := c.launch(k, &s, args); err != nil {
			return p.annotate(err)
		}
	}
	return nil
}

// transpose swaps the axes of an elementwise op, so that a group writes many short
// vectors as one run of memory.
func (p *problem) transpose() {
	p.batch, p.length = p.length, p.batch
	for _, s := range []*stride{&p.x, &p.y, &p.out, &p.alpha, &p.beta} {
		s.batch, s.elem = s.elem, s.batch
	}
}

// scheduleArgs is how many arguments launch fills in, ahead of a kernel's own.
const scheduleArgs = 3

func (c *gpuCall[B]) launch(k device.Kernel, s *schedule, args []device.Arg) error {
	args[1], args[2] = device.Value([2]int64{int64(s.length), int64(s.piece)}), device.Value(s.tile)
	vectors := int(s.tile.vectors)
	for first := 0; first < s.batch; first += maxGroups * vectors {
		end := min(s.batch, first+maxGroups*vectors)
		args[0] = device.Value([2]int64{int64(first), int64(end)})
		grid := device.Grid{Groups: ceilDiv(end-first, vectors), GroupsY: s.pieces, GroupsZ: s.planes, Threads: s.threads}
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
