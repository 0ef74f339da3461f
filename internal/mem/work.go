package mem

// A Work is all that was queued on a device's queue up to some point.
type Work struct {
	Queue Queue
	Point uint64
}

// A Queue runs a device's work in order, and numbers it.
type Queue interface {
	// Mark lets a later Await of a point end without waiting for the work that is queued meanwhile.
	Mark(point uint64) error
	// Await waits for the work up to a point. It fails if a kernel has.
	Await(point uint64) error
}

// Enqueue is [Device.Enqueue] for any two regions. It copies all of src.
func Enqueue(dst, src *Region) (queued bool, err error) {
	switch {
	case dst.Device != nil && src.Lazy() == nil:
		return dst.Device.Enqueue(*dst, *src)
	case src.Device != nil:
		return src.Device.Enqueue(*dst, *src)
	}
	return false, nil
}

// CopyInOrder copies all of src after the work that is queued on both regions, and before any that
// is queued later. It waits only if the copy cannot be queued itself.
func CopyInOrder(dst, src *Region) error {
	if queued, err := Enqueue(dst, src); queued || err != nil {
		return err
	}
	return CopyWhenReady(dst, src)
}
