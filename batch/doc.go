// Package batch computes on many vectors at once, on any backend.
//
// A rank-2 view is a batch of vectors: its rows by default, or its columns with
// [Transpose]. A rank-1 view holds one number for each of them.
//
//	batch.Dot(x, y, out)                        // out[i] = x[i,:]·y[i,:]
//	batch.Dot(x, y, out, batch.ConjTranspose)   // out[i] = conj(x[:,i])·y[:,i]
//
// [Dot], [Norm], [Sum], [Min] and [Max] make such numbers, [Mul], [Div] and
// [DivOrZero] combine them, and [Scale], [Axpy], [Aypx] and [Axpby] take them as
// coefficients. So a solver for several right-hand sides never has to leave the
// device.
//
// A view of rank 0 is one number for a whole field, of any rank. A coefficient may
// also be a plain number.
//
//	batch.Axpy(0.5, x, y)    // y += x/2
//	batch.Max(y, peak)       // peak has rank 0
//
// Views may have any strides, and need not share a layout. On the host a call
// has finished when it returns. On a device it is queued, and later work on its
// views sees the result. Calls allocate nothing in steady state.
//
// By default a call picks the fastest schedule for its shape; [Serial], [Team]
// and [TeamVector] force one. Inside a parallel region of your own, call
// [SerialDot], [TeamDot] or [TeamVectorDot].
package batch
