package halo

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/pipe"
	"github.com/mpipe-go/mpipe/views"
)

// An Exchange refreshes the ghosts of one view. It has a communicator of its
// own, so any number may be under way at once, among other messages. One
// goroutine at a time may use it.
type Exchange[T any, B device.Backend] struct {
	comm   *comm.Comm
	own    block
	sends  []message[T, B]
	recvs  []message[T, B]
	copies []selfCopy[T, B]

	// requests holds values, since keeping the pointers would allocate.
	requests []comm.Request
	copyErr  error
	started  bool
	freed    bool
}

type message[T any, B device.Backend] struct {
	peer  int
	cells *pipe.Buffer[T, device.View[T, B]]
}

// A selfCopy fills ghosts that wrap round to the rank's own block.
type selfCopy[T any, B device.Backend] struct{ dst, src device.View[T, B] }

// An Option changes which ghosts an [Exchange] fills.
type Option func(*options)

type options struct {
	widths    []int
	facesOnly bool
}

// Width sets how many ghosts lie at each end of an axis: one number for all the
// grid's axes, or one for each. It may be 0. The default is 1.
func Width(cells ...int) Option { return func(o *options) { o.widths = cells } }

// FacesOnly leaves alone the ghosts at edges and corners, which a star-shaped
// stencil never reads. In three dimensions that is 6 messages instead of 26.
func FacesOnly() Option { return func(o *options) { o.facesOnly = true } }

// New plans the exchange for field, which is this rank's block with its ghosts.
// The first axes of field are the grid's. Any others, such as the components of
// a vector, have no ghosts and travel whole.
//
// New is collective. If a rank has a bad argument, or the blocks do not fit
// together, every rank gets the same [comm.ErrArgument] or [comm.ErrMismatch].
func New[T any, B device.Backend](grid *comm.Cart, field device.View[T, B], opts ...Option) (*Exchange[T, B], error) {
	if grid == nil {
		return nil, fmt.Errorf("halo: New: %w: the grid is nil", comm.ErrArgument)
	}
	o := options{widths: []int{1}}
	for _, opt := range opts {
		opt(&o)
	}
	own, bad := describe(field.Extents(), len(grid.Dims()), o)
	// An empty broadcast has the ranks compare their element types.
	if err := comm.Bcast(grid.Comm, pipe.Of[T](nil), 0); err != nil {
		return nil, err
	}
	blocks, err := agree(grid, own, cmp.Or(field.Err(), bad))
	if err != nil {
		return nil, err
	}
	e := &Exchange[T, B]{own: own}
	if e.comm, err = grid.Dup(); err != nil {
		return nil, err
	}
	for peer, box := range routes(grid, blocks, incoming) {
		if cells := cut(field, box); peer == grid.Rank() {
			e.copies = append(e.copies, selfCopy[T, B]{dst: cells})
		} else {
			e.recvs = append(e.recvs, message[T, B]{peer, cells.Then(views.Kokkos())})
		}
	}
	unpaired := e.copies
	for peer, box := range routes(grid, blocks, outgoing) {
		if cells := cut(field, box); peer == grid.Rank() {
			unpaired[0].src, unpaired = cells, unpaired[1:]
		} else {
			e.sends = append(e.sends, message[T, B]{peer, cells.Then(views.Kokkos())})
		}
	}
	return e, nil
}

func cut[T any, B device.Backend](v device.View[T, B], box Box) device.View[T, B] {
	for axis, lo := range box.Lo {
		v = v.Slice(axis, lo, box.Hi[axis])
	}
	return v
}

// Start begins to refresh the ghosts, once the work queued on the view is done.
// Every rank must call it, and then [Exchange.Wait]. In between, the block may be
// read, but only [Exchange.Core] may be written, and the ghosts must be left alone.
func (e *Exchange[T, B]) Start() error {
	if err := e.idle("Start"); err != nil {
		return err
	}
	// Both ends list their messages in one order, so one tag serves.
	e.started, e.requests, e.copyErr = true, e.requests[:0], nil
	for _, m := range e.recvs {
		e.requests = append(e.requests, *comm.Irecv(e.comm, m.cells, m.peer, 0))
	}
	for _, m := range e.sends {
		e.requests = append(e.requests, *comm.Isend(e.comm, m.cells, m.peer, 0))
	}
	for i := 0; i < len(e.copies) && e.copyErr == nil; i++ {
		e.copyErr = device.Copy(e.copies[i].dst, e.copies[i].src)
	}
	return nil
}

// Wait returns when later work on the view will see the new ghosts, and reports
// any failure since Start. If the grid's context ends first, the exchange stays
// under way. With none under way, Wait does nothing.
func (e *Exchange[T, B]) Wait() error {
	if !e.started {
		return nil
	}
	first := e.copyErr
	for i := range e.requests {
		_, err := e.requests[i].Wait()
		if err != nil && errors.Is(err, e.comm.Context().Err()) {
			return err
		}
		if first == nil {
			first = err
		}
	}
	e.started = false
	return first
}

// Update is Start and then Wait.
func (e *Exchange[T, B]) Update() error {
	if err := e.Start(); err != nil {
		return err
	}
	return e.Wait()
}

// Free releases the exchange's communicator, and leaves the view as it is. It is
// collective. An exchange that lasts as long as the job needs no Free.
func (e *Exchange[T, B]) Free() error {
	if err := e.idle("Free"); err != nil {
		return err
	}
	err := e.comm.Free()
	e.freed = err == nil
	return err
}

func (e *Exchange[T, B]) idle(call string) error {
	switch {
	case e.freed:
		return fmt.Errorf("halo: %s: %w: the exchange has been freed", call, comm.ErrClosed)
	case e.started:
		return fmt.Errorf("halo: %s: %w: the exchange is under way, so call Wait first", call, comm.ErrArgument)
	}
	return nil
}
