//go:build !linux

package regcache

// programData is not needed where no MPI loads.
func programData() []extent { return nil }
