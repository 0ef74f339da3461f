package halo

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/internal/compound"
	"github.com/mpipe-go/mpipe/internal/mem/elem"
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
	// gaveUp says that a Wait has given up on the exchange that is under way.
	gaveUp bool
	// atShutdown says that finishAbandoned will be called at shutdown.
	atShutdown bool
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
// If a rank gives up on New because its context ends, the others' calls succeed,
// but their exchanges fail with [comm.ErrClosed], and need no Free.
func New[T any, B device.Backend](grid *comm.Cart, field device.View[T, B], opts ...Option) (*Exchange[T, B], error) {
	if grid == nil {
		return nil, fmt.Errorf("halo: New: %w: the grid is nil", comm.ErrArgument)
	}
	o := options{widths: []int{1}}
	for _, opt := range opts {
		opt(&o)
	}
	own, bad := describe(field.Extents(), len(grid.Dims()), o)
	opening := compound.Opening{Name: "halo.New", Elem: elem.Of[T]()}
	p, err := compound.Run(grid.Comm, opening, setup{grid, own, cmp.Or(field.Err(), bad)})
	if err != nil {
		return nil, err
	}
	e := &Exchange[T, B]{comm: p.comm, own: own}
	for peer, box := range routes(grid, p.blocks, incoming) {
		if cells := cut(field, box); peer == grid.Rank() {
			e.copies = append(e.copies, selfCopy[T, B]{dst: cells})
		} else {
			e.recvs = append(e.recvs, message[T, B]{peer, cells.Then(views.Kokkos())})
		}
	}
	unpaired := e.copies
	for peer, box := range routes(grid, p.blocks, outgoing) {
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
	if err := compound.Err(e.comm); err != nil {
		return fmt.Errorf("halo: Start: %w", err)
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
// under way, and keeps using the view: a later Wait, [Exchange.Free] or the rank's
// shutdown completes it. With none under way, Wait does nothing.
func (e *Exchange[T, B]) Wait() error {
	if !e.started {
		return nil
	}
	first := e.copyErr
	for i := range e.requests {
		_, err := e.requests[i].Wait()
		if e.contextEnded(err) {
			if e.gaveUp = true; !e.atShutdown {
				e.atShutdown = true
				e.comm.AtShutdown(e.finishAbandoned)
			}
			return err
		}
		if first == nil {
			first = err
		}
	}
	e.started, e.gaveUp = false, false
	return first
}

func (e *Exchange[T, B]) contextEnded(err error) bool {
	return err != nil && errors.Is(err, e.comm.Context().Err())
}

// finishAbandoned completes an exchange that Wait gave up on, if there is one,
// whatever the context says. The neighbours need this rank's part of it.
func (e *Exchange[T, B]) finishAbandoned() error {
	if !e.gaveUp {
		return nil
	}
	for i := range e.requests {
		compound.IgnoreContext(&e.requests[i])
	}
	return e.Wait()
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
//
// If a Wait gave up, Free first waits for that exchange, even though the context
// has ended, so that the view is no longer in use afterwards.
func (e *Exchange[T, B]) Free() error {
	if err := cmp.Or(e.finishAbandoned(), e.idle("Free")); err != nil {
		return err
	}
	// The communicator is closed already if a rank gave up on New.
	var err error
	if !errors.Is(compound.Err(e.comm), comm.ErrClosed) {
		err = e.comm.Free()
	}
	e.freed = err == nil || e.contextEnded(err)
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
