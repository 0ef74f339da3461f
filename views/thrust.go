package views

import "github.com/mpipe-go/mpipe/device"

// Thrust makes a device.Vector a buffer, which travels as a contiguous view
// does under [Kokkos]. Followed by [Resize], a receive resizes the vector itself.
func Thrust() device.VectorAdaptor { return device.VectorAdaptor{} }
