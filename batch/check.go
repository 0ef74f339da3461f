package batch

import (
	"errors"
	"fmt"
	"slices"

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

// checkFirst checks the first operand, x, and sets p's batch and length from it.
func (o *operand[T, B]) checkFirst(p *problem, columns bool) error {
	if err := o.read(p, columns); err != nil {
		return err
	}
	if o.rank == 0 && p.op.reduces() {
		return p.fail(ErrShape, "%s: pass one vector at rank 1, a batch at rank 2, or a field at any higher rank", o.describe())
	}
	p.batch, p.length = o.batch, o.length
	return nil
}

// checkAlike fails unless o has x's shape.
func (o *operand[T, B]) checkAlike(p *problem, x *operand[T, B], columns bool) error {
	if err := o.read(p, columns); err != nil {
		return err
	}
	if o.rank != x.rank || o.batch != x.batch || o.length != x.length ||
		o.rank > 2 && !slices.Equal(shapeOf(o.view).Extents[:o.rank], shapeOf(x.view).Extents[:o.rank]) {
		return p.fail(ErrShape, "%s but %s", x.describe(), o.describe())
	}
	return nil
}

// checkOneEach fails unless o has one element for each vector of x, or has rank 0.
// It then treats o as vectors of length 1.
func (o *operand[T, B]) checkOneEach(p *problem, x *operand[T, B], columns bool) error {
	if err := o.read(p, columns); err != nil {
		return err
	}
	switch {
	case o.rank == 0:
		return nil
	case x.rank > 2:
		return p.fail(ErrShape, "%s but %s: above rank 2 it needs rank 0, one number for all the elements", o.describe(), x.describe())
	case o.rank == 1 && o.length == x.batch:
		o.batch, o.length, o.at = x.batch, 1, stride{batch: o.at.elem}
		return nil
	}
	each := "row"
	switch {
	case x.rank <= 1:
		each = "vector"
	case columns:
		each = "column"
	}
	return p.fail(ErrShape, "%s but %s: it needs extents [%d], an element for each %s", o.describe(), x.describe(), x.batch, each)
}

// checkApart fails if the output o shares an element with in.
func (o *operand[T, B]) checkApart(p *problem, in *operand[T, B]) error {
	if o.end <= in.start || in.end <= o.start {
		return nil
	}
	return o.checkInterleaved(p, in)
}

func (o *operand[T, B]) checkInterleaved(p *problem, in *operand[T, B]) error {
	if o.view.Overlaps(*in.view) {
		return p.fail(ErrOverlap, "%v shares memory with %v (%s, %s): give it memory of its own", o.role, in.role, o.describe(), in.describe())
	}
	return nil
}

// A reduceCall holds the views of a reduction. For all but Dot, y is x.
type reduceCall[T Scalar, B device.Backend] struct{ x, y, out operand[T, B] }

// check validates the options and the views, and fills in the rest of p.
func (c *reduceCall[T, B]) check(p *problem, opts []Option) error {
	c.y.role, c.out.role = asY, asOut
	columns, err := p.apply(opts)
	if err != nil {
		return err
	}
	if err := c.x.checkFirst(p, columns); err != nil {
		return err
	}
	if err := c.y.checkAlike(p, &c.x, columns); err != nil {
		return err
	}
	if err := c.out.checkOneEach(p, &c.x, columns); err != nil {
		return err
	}
	p.x, p.y, p.out, p.whole = c.x.at, c.y.at, c.out.at, c.out.rank == 0 && c.x.rank > 1
	if err := c.out.checkApart(p, &c.x); err != nil {
		return err
	}
	return c.out.checkApart(p, &c.y)
}

// An updateCall holds the views of an elementwise op. Views that the op does not
// take, or for which it was given a number, are nil.
type updateCall[T Scalar, B device.Backend] struct{ alpha, x, beta, y, out operand[T, B] }

// check validates the options and the views, and fills in the rest of p.
func (c *updateCall[T, B]) check(p *problem, opts []Option) error {
	c.alpha.role, c.beta.role, c.y.role, c.out.role = asAlpha, asBeta, asY, asOut
	if c.out.view == c.y.view {
		c.out.role = asY
	}
	columns, err := p.apply(opts)
	if err != nil {
		return err
	}
	if err := c.x.checkFirst(p, columns); err != nil {
		return err
	}
	if err := c.out.checkAlike(p, &c.x, columns); err != nil {
		return err
	}
	for _, in := range [...]*operand[T, B]{&c.x, &c.y, &c.alpha, &c.beta} {
		switch {
		case in.view == nil:
			continue
		case in.role >= asAlpha:
			err = in.checkOneEach(p, &c.x, columns)
		case in.role == asY:
			err = in.checkAlike(p, &c.x, columns)
		}
		if err == nil && (in.role >= asAlpha || !in.is(&c.out)) {
			err = c.out.checkApart(p, in)
		}
		if err != nil {
			return err
		}
	}
	p.alpha, p.x, p.beta, p.y, p.out = c.alpha.at, c.x.at, c.beta.at, c.y.at, c.out.at
	p.whole = c.x.rank > 2 || c.x.rank == 2 && p.op.scaled() && c.alpha.rank == 0 && c.beta.rank == 0
	return nil
}
