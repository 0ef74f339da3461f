package bind

import "github.com/mpipe-go/mpipe/internal/mem"

// A Follower is a container of host memory that a device's queue fills or reads.
type Follower interface {
	// Follows returns the allocation whose work must be complete before the container is used, or nil.
	Follows() mem.Device
}

// hold keeps a device's memory allocated until Release, and waits for the work queued on it unless
// the buffer defers that.
func (b *Buffer) hold(d mem.Device) (err error) {
	if b.DefersWait {
		b.work, err = d.Retain(b.work)
	} else {
		err = d.Hold()
	}
	if err == nil {
		b.held = d
	}
	return err
}

// Busy reports whether [Buffer.Await] may have to wait.
func (b *Buffer) Busy() bool { return len(b.work) > 0 }

// Mark spares a later [Buffer.Await] the work that is queued from now on.
func (b *Buffer) Mark() error {
	for _, w := range b.work {
		if err := w.Queue.Mark(w.Point); err != nil {
			return err
		}
	}
	return nil
}

// Await waits for the device work that was queued on the memory when it was acquired.
func (b *Buffer) Await() error {
	defer b.forgetWork()
	for _, w := range b.work {
		if err := w.Queue.Await(w.Point); err != nil {
			return err
		}
	}
	return nil
}

func (b *Buffer) forgetWork() {
	clear(b.work[:cap(b.work)])
	b.work = b.work[:0]
}
