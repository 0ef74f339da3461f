package mem

// A Handle lets another process of the machine reach some device memory.
type Handle [8]uint64

// An Exporter is a [Device] whose device may be able to share memory between processes. What it exports
// and imports lasts as long as the process, since freeing it while another has it mapped is undefined.
type Exporter interface {
	Device
	// Exports reports whether the other methods can succeed.
	Exports() bool
	// Export returns the device's allocation of some bytes that has this index, and makes it if need be.
	Export(index, bytes int) (Device, Handle, error)
	// Import returns an allocation that another process has exported.
	Import(h Handle, bytes int) (Device, error)
}

// Exporter returns the region's device if that exports memory, and otherwise nil.
func (r *Region) Exporter() Exporter {
	if e, ok := r.Device.(Exporter); ok && e.Exports() {
		return e
	}
	return nil
}
