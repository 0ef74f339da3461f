package file

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"sync"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/internal/compound"
	"github.com/mpipe-go/mpipe/internal/job"
)

// A File is open on all the ranks of a communicator. Offsets are in bytes, and elements are stored
// as they lie in memory, in logical order.
//
// Any goroutine may make the calls that are not collective. All ranks make the collective ones in
// the same order, from one goroutine at a time. A rank sees what another has written once both
// have called [File.Sync].
//
// The context of the communicator that opened the file ends a wait for the other ranks, or for a
// request. A blocking call whose transfer has begun runs to its end.
type File struct {
	group  group
	handle *handle
	// world has the caller's context, and is what requests belong to.
	world *comm.Comm
	// last is closed when the latest nonblocking collective is over. It is nil before the first.
	last chan struct{}

	// Each transfer that is not collective holds mu for reading, so that Close waits for it.
	mu     sync.RWMutex
	closed bool
}

var errClosed = job.Errorf(job.ErrClosed, "the file has been closed")

// Open opens a file on all ranks. flag is as for os.OpenFile, such as os.O_RDONLY or
// os.O_RDWR|os.O_CREATE|os.O_TRUNC, but not os.O_APPEND: see [File.Append]. It is collective.
func Open(c *comm.Comm, name string, flag int) (*File, error) {
	g, err := newGroup(c)
	if err != nil {
		return nil, err
	}
	f := &File{group: g, world: c.World().WithContext(c.Context())}
	err = g.compare(fmt.Sprintf("Open of %q with flag %#x", name, flag))
	if both := os.O_WRONLY | os.O_RDWR; err == nil && (flag&os.O_APPEND != 0 || flag&both == both) {
		err = badArgument("the flag has os.O_APPEND, or both os.O_WRONLY and os.O_RDWR")
	}
	if err == nil {
		f.handle, err = g.open(name, flag)
	}
	if err != nil {
		_ = g.Free() // the first error says more
		return nil, atCaller(err)
	}
	return f, nil
}

// Size returns the file's length in bytes. It is not collective.
func (f *File) Size() (size int64, err error) {
	t := f.alone(new(operation), func() (err error) {
		size, err = f.handle.size()
		return err
	})
	err = f.do(t)
	return size, err
}

// Sync returns when all that the ranks have written is on the disk, and all can read it. It is collective.
func (f *File) Sync() error {
	return f.do(f.together(new(operation), "Sync", func() error {
		// MPI's rule is a sync by the writer, a barrier, and a sync by the reader.
		if err := f.group.firstError(f.handle.Sync()); err != nil {
			return err
		}
		return f.group.firstError(f.handle.Sync())
	}))
}

// Close waits for the transfers that are under way, and closes the file, even if the context has
// ended. It is collective.
func (f *File) Close() error {
	return f.do(f.together(&operation{ignoresContext: true}, "Close", func() error {
		f.mu.Lock()
		f.closed = true
		f.mu.Unlock()
		return cmp.Or(f.group.firstError(f.handle.Close()), f.group.Free())
	}))
}

// alone makes body the work of an operation that is not collective.
func (f *File) alone(op *operation, body func() error) *operation {
	f.mu.RLock()
	op.run = func() error {
		defer f.mu.RUnlock()
		switch {
		case f.closed:
			return errClosed
		case op.err != nil:
			return op.err
		}
		return body()
	}
	return op
}

// together makes body the work of a collective operation. It runs after those before it, and only
// if all ranks have the same terms and none has a bad argument.
func (f *File) together(op *operation, terms string, body func() error) *operation {
	previous, done := f.last, make(chan struct{})
	f.last = done
	op.run = func() error {
		defer close(done)
		if previous != nil {
			<-previous
		}
		if f.closed {
			return errClosed
		}
		ctx := f.world.Context()
		if op.ignoresContext {
			ctx = context.Background()
		}
		if err := f.group.arrive(ctx); err != nil {
			return err
		}
		if err := cmp.Or(f.group.compare(terms), f.group.firstError(op.err)); err != nil {
			return err
		}
		return body()
	}
	return op
}

// do runs an operation on the caller's goroutine.
func (f *File) do(op *operation) error {
	call := compound.Impl.NewCall(f.world)
	_, refused := call.Begin()
	op.err = cmp.Or(refused, op.err)
	op.Run()
	if _, err := op.Finish(); refused == nil {
		return call.End(op.Bytes(), err)
	}
	return refused
}

// start runs an operation in the background.
func (f *File) start(op *operation) *comm.Request {
	op.err, op.ignoresContext = cmp.Or(compound.Err(f.world), op.err), true
	return compound.Impl.Go(f.world, op).(*comm.Request)
}
