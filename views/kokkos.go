package views

import (
	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/pipe"
)

// Kokkos makes a device.View of any rank, layout and backend a buffer. Each
// operation waits for the work queued on the view's memory. A contiguous view
// travels with no copy where the transport can reach it, and a strided one is
// packed where it lies. A view of rank 1 may be followed by [Resize].
func Kokkos() device.ViewAdaptor { return device.ViewAdaptor{} }

// AutoKokkos returns a receive buffer that makes a view of rank 1 on q, as long
// as the message. Underlying returns that view. Like a slice, it is overwritten
// by a later receive into the same buffer that fits it.
func AutoKokkos[T any, B device.Backend](q *device.Queue[B]) *pipe.Buffer[T, device.View[T, B]] {
	return pipe.Pipe(device.Empty[T](q), Kokkos(), Resize())
}

// AutoKokkosLabeled is [AutoKokkos] with a label for the view.
func AutoKokkosLabeled[T any, B device.Backend](q *device.Queue[B], label string) *pipe.Buffer[T, device.View[T, B]] {
	return pipe.Pipe(device.Empty[T](q).WithLabel(label), Kokkos(), Resize())
}
