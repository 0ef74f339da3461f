package halo

import (
	"fmt"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/internal/bridge"
	"github.com/mpipe-go/mpipe/internal/exchange"
	"github.com/mpipe-go/mpipe/internal/reduce"
)

// An Exchange refreshes the ghosts of one view, or adds them back to the cells that they
// mirror. It has a communicator of its own, so any number may be under way at once, among
// other messages. One goroutine at a time may use it.
type Exchange[T any, B device.Backend] struct {
	runner *exchange.Runner
	field  device.View[T, B]
	own    block
	// irregular says that the exchange does not know which cells lie near the ghosts.
	irregular bool

	update exchange.Round
	// reverse makes the round that accumulates. accumulate is the one for the latest reduction, op.
	reverse    func(op comm.Op[T], tag comm.Tag[T]) exchange.Round
	accumulate exchange.Round
	op         *reduce.Op
}

// Start begins to refresh the ghosts, once the work queued on the view is done.
// Every rank must call it, and then [Exchange.Wait]. In between, the rank's own cells may be
// read, but only [Exchange.Core] may be written, and the ghosts must be left alone.
func (e *Exchange[T, B]) Start() error { return e.runner.Start("Start", e.update) }

// Wait returns when later work on the view will see the result of Start or StartAccumulate,
// and reports any failure since then. If the communicator's context ends first, the exchange
// stays under way, and keeps using the view: a later Wait, [Exchange.Free] or the rank's
// shutdown completes it. With none under way, Wait does nothing.
func (e *Exchange[T, B]) Wait() error { return e.runner.Wait() }

// Update is Start and then Wait.
func (e *Exchange[T, B]) Update() error { return e.runner.Run("Start", e.update) }

// StartAccumulate begins the reverse of an update: each ghost is combined by op, such as
// comm.Sum, into the cell that it mirrors. The ghosts keep their values. Every rank must call
// it with the same op, and then [Exchange.Wait]. In between, the ghosts may be read, and the
// rank's own cells may be read and written, since Wait does the combining.
//
// A cell takes its ghosts in the order of their ranks, so each run gives the same bits.
func (e *Exchange[T, B]) StartAccumulate(op comm.Op[T]) error {
	if op == nil || bridge.Op(op()) == nil {
		return fmt.Errorf("halo: StartAccumulate: %w: the reduction is nil", comm.ErrArgument)
	}
	if resolved := bridge.Op(op()); resolved != e.op {
		// The tag keeps ranks that disagree on the direction or the reduction from taking each other's data.
		e.op, e.accumulate = resolved, e.reverse(op, 1+comm.Tag[T](resolved.Code))
	}
	return e.runner.Start("StartAccumulate", e.accumulate)
}

// Accumulate is StartAccumulate and then Wait.
func (e *Exchange[T, B]) Accumulate(op comm.Op[T]) error {
	if err := e.StartAccumulate(op); err != nil {
		return err
	}
	return e.Wait()
}

// Owned returns the part of the view that is the rank's own, without the ghosts.
func (e *Exchange[T, B]) Owned() device.View[T, B] {
	interior := e.Interior()
	return exchange.Cut(e.field, interior.Lo, interior.Hi)
}

// Free releases the exchange's communicator, and leaves the view as it is. It is
// collective. An exchange that lasts as long as the job needs no Free.
//
// If a Wait gave up, Free first waits for that exchange, even though the context
// has ended, so that the view is no longer in use afterwards.
func (e *Exchange[T, B]) Free() error { return e.runner.Free() }
