package batch

import (
	"cmp"

	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/internal/bridge/view"
)

// reduce checks a reduction and passes it to its backend. y is x for all but Dot. mode
// is zero unless the caller, such as SerialDot, allows only one mode.
func reduce[T Scalar, B device.Backend](o op, mode Option, x, y, out *device.View[T, B], opts []Option) error {
	p := problem{op: o, mode: mode}
	var c reduceCall[T, B]
	c.x.view, c.y.view, c.out.view = x, y, out
	switch err := c.check(&p, opts); {
	case err == nil && p.whole:
		return c.reduceField(&p)
	case err != nil || p.batch == 0:
		return err
	case device.IsHost[B]():
		hostReduce(&p, view.Data(x), view.Data(y), view.Data(out))
		return nil
	}
	return gpuReduce(&p, nil, x, y, out)
}

// reduceField reduces all the elements to one number.
func (c *reduceCall[T, B]) reduceField(p *problem) error {
	var f field
	f.init(shapeOf(c.x.view), shapeOf(c.y.view), nil)
	if device.IsHost[B]() {
		hostReduceField(p, &f, view.Data(c.x.view), view.Data(c.y.view), view.Data(c.out.view))
		return nil
	}
	return gpuReduce(p, &f, c.x.view, c.y.view, c.out.view)
}

// scaled is update for the ops with coefficients. alpha and beta point at the
// caller's, and beta is nil if the op has none.
func scaled[T Scalar, B device.Backend](o op, alpha, beta any, x, y, out *device.View[T, B], opts []Option) error {
	var b coefficient[T, B]
	a, err := coefficientAt[T, B](o, asAlpha, alpha)
	if err == nil && beta != nil {
		b, err = coefficientAt[T, B](o, asBeta, beta)
	}
	if err != nil {
		return err
	}
	return update(o, a, x, b, y, out, opts)
}

// update checks an elementwise op and hands it to its backend. Operands that the
// op lacks are zero.
func update[T Scalar, B device.Backend](o op, alpha coefficient[T, B], x *device.View[T, B], beta coefficient[T, B], y, out *device.View[T, B], opts []Option) error {
	p := problem{op: o}
	var c updateCall[T, B]
	c.alpha.view, c.x.view, c.beta.view, c.y.view, c.out.view = alpha.view, x, beta.view, y, out
	if err := c.check(&p, opts); err != nil || p.batch == 0 || p.length == 0 {
		return err
	}
	if o == opAypx {
		x, y, p.x, p.y = y, x, p.y, p.x
	}
	var f *field
	if p.whole {
		f = new(field)
		f.init(shapeOf(x), shapeOf(y), shapeOf(out))
		f.describePlane(&p)
	}
	y = cmp.Or(y, x)
	if !device.IsHost[B]() {
		return gpuUpdate(&p, f, alpha, x, beta, y, out)
	}
	var a, b []T
	if o.scaled() && alpha.view == nil || o == opAxpby && beta.view == nil {
		// Other threads read the numbers, so on the stack they would be moved to the heap.
		numbers, block := borrow[T](2)
		defer block.Release()
		numbers[0], numbers[1] = alpha.number, beta.number
		a, b = numbers[:1], numbers[1:]
	}
	if alpha.view != nil {
		a = view.Data(alpha.view)
	}
	if beta.view != nil {
		b = view.Data(beta.view)
	}
	if f == nil {
		hostUpdate(&p, a, view.Data(x), b, view.Data(y), view.Data(out))
		return nil
	}
	w := planewise[T]{p, *f, a, view.Data(x), b, view.Data(y), view.Data(out)}
	w.run()
	return nil
}
