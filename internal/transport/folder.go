package transport

import (
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/reduce"
)

// A Folder reduces contiguous regions of which some are on devices. It computes in one place, and copies
// there what is out of reach. It reads a rank's operand before it writes that rank's result, which may be
// the same memory. No region may be longer than the first. After an error it does nothing.
type Folder struct {
	op *reduce.Op
	// device is nil if the host computes.
	device reduce.Device
	// The first two of spaces hold totals in turn, and the others the operands that were out of reach.
	spaces [4]mem.Region
	err    error
}

// NewFolder returns one that computes where some memory is, or else on the host.
func NewFolder(op *reduce.Op, near *mem.Region) Folder {
	return Folder{op: op, device: op.DeviceFor(near)}
}

// Total sets dst to the reduction of the operands of the first ranks.
func (f *Folder) Total(dst mem.Region, ranks int, operand func(rank int) mem.Region) {
	total := operand(0)
	for rank := 1; rank < ranks; rank++ {
		next := dst
		if rank < ranks-1 || !f.reaches(&dst) {
			next = f.scratch(0, &dst)
		}
		f.fold(next, total, operand(rank))
		total = next
	}
	f.Copy(dst, total)
}

// Scan sets each rank's result in a Scan or an Exscan.
func (f *Folder) Scan(kind Kind, ranks int, operand, result func(rank int) mem.Region) {
	total := operand(0)
	for rank := range ranks {
		before := total
		if rank > 0 {
			total = f.scratch(rank%2, &before)
			f.fold(total, before, operand(rank))
		}
		if kind == Scan {
			f.Copy(result(rank), total)
		} else if rank > 0 {
			f.Copy(result(rank), before)
		}
	}
}

// Copy copies src, unless it is dst.
func (f *Folder) Copy(dst, src mem.Region) {
	if f.err == nil && !mem.Same(&dst, &src) {
		f.err = mem.Copy(&dst, &src, src.Len)
	}
}

// Close gives back the scratch memory, and returns the first error.
func (f *Folder) Close() error {
	for i := range f.spaces {
		f.spaces[i].Return()
	}
	return f.err
}

func (f *Folder) reaches(r *mem.Region) bool {
	if f.device == nil {
		return r.Device == nil
	}
	// A kernel counts its offsets in numbers, or in whole elements if it is the user's.
	return f.device.Reaches(r.Device) && r.Offset%(r.Elem.Size/max(f.op.Parts, 1)) == 0
}

// scratch returns one of the spaces, with as many elements as like.
func (f *Folder) scratch(i int, like *mem.Region) mem.Region {
	switch s := &f.spaces[i]; {
	case s.Loan != nil || f.err != nil:
	case f.device == nil:
		*s = mem.Scratch(like.Elem, like.Len)
	default:
		*s, f.err = f.device.Scratch(like.Elem, like.Len, true)
	}
	if f.err != nil {
		return *like
	}
	return f.spaces[i].Sub(0, like.Len)
}

// near returns r, or a copy of it in one of the spaces.
func (f *Folder) near(space int, r mem.Region) mem.Region {
	if f.reaches(&r) {
		return r
	}
	near := f.scratch(space, &r)
	f.Copy(near, r)
	return near
}

func (f *Folder) fold(dst, a, b mem.Region) {
	switch a, b = f.near(2, a), f.near(3, b); {
	case f.err != nil:
	case f.device == nil:
		f.op.Fold(dst.Ptr, a.Ptr, b.Ptr, dst.Len)
	case f.op.Kernel != nil:
		f.err = f.op.Kernel.Combine(dst, a, b)
	default:
		f.err = f.device.Combine(f.op, dst, a, b)
	}
}
