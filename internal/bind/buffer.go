// Package bind is the life of a buffer within one operation, whether that is a
// message or a collective:
//
//  1. Acquire. [Send] and [Recv] ask a container for its memory. [Slice], [Value]
//     and [Growable] serve the calls that take a plain slice or value. Device memory
//     must wait for the work queued on it, at once or in [Buffer.Await].
//  2. Size. A [Buffer.Deferred] receive gets its memory from [Buffer.Resize], once
//     the length of the message is known.
//  3. Stage. [Buffer.Stage] makes a contiguous copy if the transport cannot use
//     the memory where it is. The transport works on [Buffer.Wire].
//  4. Commit. After a receive, [Buffer.Commit] brings the elements to the container.
//  5. Release. [Buffer.Release] ends every life, at whichever step it stopped.
//
// The package allocates nothing in steady state.
package bind

import (
	"github.com/mpipe-go/mpipe/internal/bridge/answers"
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/transport"
	"github.com/mpipe-go/mpipe/pipe"
)

// A Buffer is one side of an operation. The zero Buffer is ready to be bound,
// and so is one that has been released. It must not be copied while bound.
type Buffer struct {
	// User is the container's memory. After an error, and while a container's
	// size is deferred, it has only its element type.
	User mem.Region
	// Err is why the buffer could not be acquired or sized.
	Err error
	// DefersWait has the buffer acquired without waiting for device work. Its owner then calls
	// [Buffer.Await] before anything touches the memory. Release leaves it set.
	DefersWait bool

	state
	// work is what Await waits for.
	work []mem.Work
	// value holds the element of a [Value], if it fits.
	value [8]uint64
}

// state is the rest of what Release clears.
type state struct {
	// container is set if it has any capability beyond its spans.
	container any
	// asks has the questions that it may have an answer to. See package answers.
	asks      answers.Set
	locator   answers.Locator
	partition pipe.Partition
	// sizer finds the memory of a deferred buffer.
	sizer sizer
	// copy is what the transport works on if staged is set.
	copy mem.Region

	// partitioned marks a single block whose container has a partition. onlyCount is
	// its count if that is all there is to it, and otherwise −1.
	onlyCount   int
	partitioned bool

	deferred, staged, retyped, sendOnly bool
	// held is the device memory that must be released, if any.
	held mem.Device
}

// Observes reports whether [Buffer.Observe] may do anything.
func (b *Buffer) Observes() bool { return b.asks&answers.ObservePartition != 0 }

// Deferred reports whether the buffer waits for [Buffer.Resize].
func (b *Buffer) Deferred() bool { return b.deferred }

// Retyped reports whether the elements travel as another type than the container's.
func (b *Buffer) Retyped() bool { return b.retyped }

// Partition returns the partition that the container gave, if it was asked.
func (b *Buffer) Partition() *pipe.Partition { return &b.partition }

// Wire returns the memory that the transport uses.
func (b *Buffer) Wire() *mem.Region {
	if b.staged {
		return &b.copy
	}
	return &b.User
}

// Place returns where a transport wants the buffer.
func (b *Buffer) Place(link transport.Link, use transport.Use) transport.Placement {
	if b.User.Plain() {
		return transport.AsIs
	}
	if b.User.Len == 0 {
		return transport.OnHost
	}
	lazy := b.User.Lazy()
	if lazy == nil {
		return link.Place(&b.User, use)
	}
	// The elements are packed where the container is, and the transport may want them on the host.
	b.copy = mem.Region{Len: b.User.Len, Elem: b.User.Elem, Device: lazy.Home()}
	if b.copy.Device == nil || link.Place(&b.copy, use) == transport.OnHost {
		return transport.OnHost
	}
	return transport.OnDevice
}

// PlaceBlocks is Place for a buffer whose blocks travel as separate messages, and so must be
// contiguous. toSelf says that one of them is from a rank to itself.
func (b *Buffer) PlaceBlocks(link transport.Link, toSelf bool) transport.Placement {
	at := b.Place(link, transport.Use{Own: toSelf})
	switch {
	case at != transport.AsIs || b.User.Shape == nil:
		return at
	case b.User.Device == nil:
		return transport.OnHost
	}
	return transport.OnDevice
}

// Stage gives the buffer a contiguous copy, unless it is fine as it is, and
// fills that from the user's memory if load is set.
func (b *Buffer) Stage(at transport.Placement, load bool) error {
	if at == transport.AsIs {
		return nil
	}
	r, err := mem.ScratchFor(&b.User, at == transport.OnDevice)
	if err != nil {
		return err
	}
	b.staged, b.copy = true, r
	if load {
		return mem.Copy(&b.copy, &b.User, r.Len)
	}
	return nil
}

// Observe shows the container the blocks that an operation used.
func (b *Buffer) Observe(s *transport.Side) {
	if c, ok := b.answerer(answers.ObservePartition).(pipe.PartitionObserver); ok && s.Counts != nil {
		c.ObservePartition(pipe.Partition{Counts: s.Counts, Displs: s.Displs})
	}
}

// Commit brings the first n elements received to the container, and then tells it.
func (b *Buffer) Commit(n int) error {
	if b.staged {
		if err := mem.Copy(&b.User, &b.copy, n); err != nil {
			return err
		}
	}
	return b.Announce(n)
}

// Unstage brings n elements from index lo to a container whose region is lazy. It serves
// a receive that has gaps, for which it is followed by [Buffer.Announce] in place of Commit.
func (b *Buffer) Unstage(lo, n int) error {
	dst, src := b.User.Sub(lo, n), b.copy.Sub(lo, n)
	return mem.Copy(&dst, &src, n)
}

// Announce tells the container that its first n elements have arrived.
func (b *Buffer) Announce(n int) error {
	if c, ok := b.answerer(answers.Commit).(pipe.Committer); ok {
		return c.Commit(n)
	}
	return nil
}

// Release returns the staged copy, the hold on device memory and the container's
// loan, and leaves the buffer ready for reuse. Releasing again does nothing.
func (b *Buffer) Release() {
	b.copy.Return()
	if b.held != nil {
		b.forgetWork()
		b.held.Release()
	}
	b.User.Return()
	b.User, b.Err = mem.Region{}, nil
	b.state = state{}
}

// Disown is Release for an operation that the transport goes on with. The
// transport then returns the loan of [Buffer.Wire]. If that is the container's
// own memory, everything must stay as it is, and Disown does nothing.
func (b *Buffer) Disown() {
	if b.staged {
		b.copy.Loan = nil
		b.Release()
	}
}
