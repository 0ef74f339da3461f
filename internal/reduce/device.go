package reduce

import "github.com/mpipe-go/mpipe/internal/mem"

// A Device is an allocation whose device can reduce. Package device implements it.
type Device interface {
	mem.Device
	// Reaches reports whether another allocation is on the same device.
	Reaches(other mem.Device) bool
	// Computes reports whether the device has the arithmetic to convert and reduce numbers.
	Computes() bool
	// Combine sets dst to a ∘ b, and returns when that is done. The three are contiguous, are on
	// this device, and have no work queued on them. dst may be a or b.
	Combine(op *Op, dst, a, b mem.Region) error
}

// A Kernel is a user's reduction, as the devices of one backend run it.
type Kernel interface {
	// RunsOn reports whether an allocation is on such a device.
	RunsOn(d mem.Device) bool
	// Combine is [Device.Combine].
	Combine(dst, a, b mem.Region) error
}

// DeviceFor returns the device that has some memory, if that can run op, and otherwise nil.
func (op *Op) DeviceFor(r *mem.Region) Device {
	if d, ok := r.Device.(Device); ok && (op.Number != 0 && d.Computes() || op.Kernel != nil && op.Kernel.RunsOn(d)) {
		return d
	}
	return nil
}
