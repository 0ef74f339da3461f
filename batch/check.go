package batch

import (
	"errors"
	"fmt"

	"github.com/mpipe-go/mpipe/device"
)

// The package's errors, for [errors.Is]. A call that returns one has written nothing.
var (
	ErrShape   = errors.New("shape mismatch")
	ErrOverlap = errors.New("the output overlaps an input")
	ErrOption  = errors.New("bad option")
)

func (p *problem) fail(kind error, format string, args ...any) error {
	return fmt.Errorf("batch: %v: %w: %s", p.op, kind, fmt.Sprintf(format, args...))
}

// usable fails if the view is freed or was never made.
func usable[T Scalar, B device.Backend](p *problem, name string, v *device.View[T, B]) error {
	if err := v.Err(); err != nil {
		return fmt.Errorf("batch: %v: %s: %w", p.op, name, err)
	}
	return nil
}

// vectorsOf reads a view of rank 2 or less as a batch of vectors.
func vectorsOf(s *device.Shape, columns bool) (batch, length int, at stride) {
	switch {
	case s.Rank == 0:
		return 1, 1, stride{}
	case s.Rank == 1:
		return 1, s.Extents[0], stride{elem: s.Strides[0]}
	case columns:
		return s.Extents[1], s.Extents[0], stride{s.Strides[1], s.Strides[0]}
	}
	return s.Extents[0], s.Extents[1], stride{s.Strides[0], s.Strides[1]}
}

// checkFirst takes the size of the batch from x.
func checkFirst[T Scalar, B device.Backend](p *problem, x *device.View[T, B], columns bool) error {
	if err := usable(p, "x", x); err != nil {
		return err
	}
	s := x.Shape()
	if s.Rank > 2 || s.Rank == 0 && p.op < opMul {
		return p.fail(ErrShape, "x is %s: pass one vector at rank 1, or a batch at rank 2", x.String())
	}
	p.batch, p.length, p.x = vectorsOf(&s, columns)
	return nil
}

// checkAlike returns the strides of v, which must have x's shape.
func checkAlike[T Scalar, B device.Backend](p *problem, name string, v, x *device.View[T, B], columns bool) (stride, error) {
	if err := usable(p, name, v); err != nil {
		return stride{}, err
	}
	s := v.Shape()
	batch, length, at := vectorsOf(&s, columns)
	if s.Rank != x.Rank() || batch != p.batch || length != p.length {
		return at, p.fail(ErrShape, "x is %s but %s is %s", x.String(), name, v.String())
	}
	return at, nil
}

// checkOneEach returns the strides of v, which must have an element for each
// vector of x.
func checkOneEach[T Scalar, B device.Backend](p *problem, name string, v, x *device.View[T, B], columns bool) (stride, error) {
	if err := usable(p, name, v); err != nil {
		return stride{}, err
	}
	s := v.Shape()
	if s.Rank == 1 && s.Extents[0] == p.batch || s.Rank == 0 && p.batch == 1 {
		return stride{batch: s.Strides[0]}, nil
	}
	vectors := "row"
	switch {
	case x.Rank() == 1:
		vectors = "vector"
	case columns:
		vectors = "column"
	}
	return stride{}, p.fail(ErrShape, "%s is %s but x is %s: it needs extents [%d], an element for each %s",
		name, v.String(), x.String(), p.batch, vectors)
}

// checkApart fails if out shares an element with in.
func checkApart[T Scalar, B device.Backend](p *problem, outName string, out *device.View[T, B], inName string, in *device.View[T, B]) error {
	if out.Overlaps(*in) {
		return p.fail(ErrOverlap, "%s, %s, shares memory with %s, %s: give it memory of its own",
			outName, out.String(), inName, in.String())
	}
	return nil
}

// inPlace reports whether in, with strides at, is the output element for element.
func inPlace[T Scalar, B device.Backend](p *problem, out, in *device.View[T, B], at stride) bool {
	outHandle, outOffset := out.Native()
	inHandle, inOffset := in.Native()
	return outHandle == inHandle && outOffset == inOffset &&
		(p.batch == 1 || at.batch == p.out.batch) && (p.length == 1 || at.elem == p.out.elem)
}

// checkReduce completes p for Dot, or for Norm, whose y is x.
func checkReduce[T Scalar, B device.Backend](p *problem, x, y, out *device.View[T, B], opts []Option) error {
	columns, err := p.apply(opts)
	if err != nil {
		return err
	}
	if err = checkFirst(p, x, columns); err != nil {
		return err
	}
	if p.y, err = checkAlike(p, "y", y, x, columns); err != nil {
		return err
	}
	if p.out, err = checkOneEach(p, "out", out, x, columns); err != nil {
		return err
	}
	if err = checkApart(p, "out", out, "x", x); err != nil {
		return err
	}
	return checkApart(p, "out", out, "y", y)
}

// checkUpdate completes p for an elementwise op. Views that it lacks are nil.
func checkUpdate[T Scalar, B device.Backend](p *problem, alpha, x, beta, y, out *device.View[T, B], opts []Option) error {
	columns, err := p.apply(opts)
	if err != nil {
		return err
	}
	if err = checkFirst(p, x, columns); err != nil {
		return err
	}
	outName := "out"
	if out == y {
		outName = "y"
	}
	if p.out, err = checkAlike(p, outName, out, x, columns); err != nil {
		return err
	}
	if err = checkInput(p, "x", x, &p.x, outName, out, x, columns); err != nil {
		return err
	}
	if err = checkInput(p, "y", y, &p.y, outName, out, x, columns); err != nil {
		return err
	}
	if err = checkCoefficients(p, "alpha", alpha, &p.alpha, outName, out, x, columns); err != nil {
		return err
	}
	return checkCoefficients(p, "beta", beta, &p.beta, outName, out, x, columns)
}

func checkInput[T Scalar, B device.Backend](p *problem, name string, v *device.View[T, B], at *stride,
	outName string, out, x *device.View[T, B], columns bool,
) (err error) {
	if v == nil {
		return nil
	}
	if *at, err = checkAlike(p, name, v, x, columns); err != nil || inPlace(p, out, v, *at) {
		return err
	}
	return checkApart(p, outName, out, name, v)
}

func checkCoefficients[T Scalar, B device.Backend](p *problem, name string, v *device.View[T, B], at *stride,
	outName string, out, x *device.View[T, B], columns bool,
) (err error) {
	if v == nil {
		return nil
	}
	if *at, err = checkOneEach(p, name, v, x, columns); err != nil {
		return err
	}
	return checkApart(p, outName, out, name, v)
}
