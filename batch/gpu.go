package batch

import (
	"errors"

	"github.com/mpipe-go/mpipe/device"
)

// gpuReduce queues an opDot or an opNorm. For opNorm, y is x.
func gpuReduce[T Scalar, B device.Backend](p *problem, x, y, out device.View[T, B]) error {
	return errors.ErrUnsupported
}

// gpuUpdate queues an elementwise op. Views that the op lacks are x.
func gpuUpdate[T Scalar, B device.Backend](p *problem, alpha, x, beta, y, out device.View[T, B]) error {
	return errors.ErrUnsupported
}
