package batch

import (
	"cmp"

	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/internal/bridge/view"
)

// reduce checks a Dot or a Norm and passes it to its backend. mode is zero unless
// the caller, such as SerialDot, allows only one mode.
func reduce[T Scalar, B device.Backend](o op, mode Option, x, y, out *device.View[T, B], opts []Option) error {
	p := problem{op: o, mode: mode}
	var c reduceCall[T, B]
	c.x.view, c.y.view, c.out.view = x, y, out
	if err := c.check(&p, opts); err != nil || p.batch == 0 {
		return err
	}
	if device.IsHost[B]() {
		hostReduce(&p, view.Data(x), view.Data(y), view.Data(out))
		return nil
	}
	return gpuReduce(&p, *x, *y, *out)
}

// update checks an elementwise op and hands it to its backend. Views that the
// op lacks are nil.
func update[T Scalar, B device.Backend](o op, alpha, x, beta, y, out *device.View[T, B], opts []Option) error {
	p := problem{op: o}
	var c updateCall[T, B]
	c.alpha.view, c.x.view, c.beta.view, c.y.view, c.out.view = alpha, x, beta, y, out
	if err := c.check(&p, opts); err != nil || p.batch == 0 || p.length == 0 {
		return err
	}
	if o == opAypx {
		x, y, p.x, p.y = y, x, p.y, p.x
	}
	alpha, beta, y = cmp.Or(alpha, x), cmp.Or(beta, x), cmp.Or(y, x)
	if device.IsHost[B]() {
		hostUpdate(&p, view.Data(alpha), view.Data(x), view.Data(beta), view.Data(y), view.Data(out))
		return nil
	}
	return gpuUpdate(&p, *alpha, *x, *beta, *y, *out)
}
