package mem

// A Handle lets another process of the machine reach some device memory.
type Handle [8]uint64

// A GPU is a [Device] whose memory may be CUDA's, which other processes and libraries can reach.
type GPU interface {
	Device
	// IsCUDA reports whether the other methods may be called.
	IsCUDA() bool
	// UUID tells the card from all others, on any machine.
	UUID() [2]uint64
	// Export returns the card's allocation of some bytes that has this index, and makes it if need be. Import
	// returns one that another process has exported. Both last as long as the process, since freeing memory
	// that another has mapped is undefined.
	Export(index, bytes int) (Device, Handle, error)
	Import(h Handle, bytes int) (Device, error)
	// Perform has a library work on a stream of the card, and waits for that work.
	Perform(task Task) error
}

// A Task is another library's work on a GPU. Its methods are called on one thread, in the GPU's context.
type Task interface {
	// Launch queues the work on a CUstream.
	Launch(stream uintptr) error
	// Poll is called again and again until the stream is idle. Before it or Launch fails, it must see to it
	// that the work ends.
	Poll() error
}

// GPU returns the region's device if that is CUDA memory, and otherwise nil.
func (r *Region) GPU() GPU {
	if g, ok := r.Device.(GPU); ok && g.IsCUDA() {
		return g
	}
	return nil
}
