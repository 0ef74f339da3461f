package batch

import (
	"fmt"

	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/internal/bridge/view"
	"github.com/mpipe-go/mpipe/internal/simd"
)

// A role is the name of a view in a call's signature.
type role uint8

const (
	asX role = iota
	asY
	asOut
	asAlpha
	asBeta
)

func (r role) String() string { return [...]string{"x", "y", "out", "alpha", "beta"}[r] }

// An operand is what the checks need to know about a view. They avoid the view's
// methods because each call copies the view, which would slow small batches.
type operand[T Scalar, B device.Backend] struct {
	view *device.View[T, B]
	role role

	// These describe the view as a batch of vectors. Above rank 2 it counts as one
	// vector, and at does not apply.
	rank, batch, length int
	at                  stride

	// The operand lies within the bytes from start to end-1, so two operands whose
	// ranges are disjoint share no element. On OpenCL these are offsets added to the
	// handle, and not addresses.
	handle, start, end uintptr
}

// read fills in o from its view. It fails if the view is freed or was never made.
func (o *operand[T, B]) read(p *problem, columns bool) error {
	s, handle, offset, err := view.Inspect(o.view)
	if err != nil {
		return fmt.Errorf("batch: %v: %v: %w", p.op, o.role, err)
	}
	switch o.rank = s.Rank; {
	case s.Rank == 0:
		o.batch, o.length = 1, 1
	case s.Rank == 1:
		o.batch, o.length, o.at.elem = 1, s.Extents[0], s.Strides[0]
	case s.Rank > 2:
		o.batch, o.length = 1, s.Len()
	case columns:
		o.batch, o.length, o.at = s.Extents[1], s.Extents[0], stride{s.Strides[1], s.Strides[0]}
	default:
		o.batch, o.length, o.at = s.Extents[0], s.Extents[1], stride{s.Strides[0], s.Strides[1]}
	}
	reach := (o.batch-1)*o.at.batch + (o.length-1)*o.at.elem + 1
	if s.Rank > 2 {
		reach = s.Reach()
	}
	o.handle, o.start = handle, handle+uintptr(offset)
	o.end = o.start + uintptr(max(reach, 0)*simd.SizeOf[T]())
	return nil
}

// shapeOf returns nil for a view that the op lacks.
func shapeOf[T Scalar, B device.Backend](v *device.View[T, B]) *device.Shape {
	if v == nil {
		return nil
	}
	s, _, _, _ := view.Inspect(v)
	return s
}

// describe gives the role and the shape, as in "x is [4 6]float64 on host".
func (o *operand[T, B]) describe() string { return o.role.String() + " is " + o.view.String() }

// is reports whether o and other, which have one shape, are the same elements
// in the same order.
func (o *operand[T, B]) is(other *operand[T, B]) bool {
	if o.rank > 2 {
		s, t := shapeOf(o.view), shapeOf(other.view)
		for k, extent := range s.Extents[:s.Rank] {
			if extent > 1 && s.Strides[k] != t.Strides[k] {
				return false
			}
		}
	}
	return o.handle == other.handle && o.start == other.start &&
		(o.batch <= 1 || o.at.batch == other.at.batch) && (o.length <= 1 || o.at.elem == other.at.elem)
}
