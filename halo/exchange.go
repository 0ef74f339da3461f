package halo

import (
	"fmt"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/internal/bridge"
	"github.com/mpipe-go/mpipe/internal/exchange"
	"github.com/mpipe-go/mpipe/internal/reduce"
	"github.com/mpipe-go/mpipe/pipe"
	"github.com/mpipe-go/mpipe/views"
)

// An Exchange refreshes the ghosts of one view, or adds them back to the cells that they
// mirror. It has a communicator of its own, so any number may be under way at once, among
// other messages. One goroutine at a time may use it.
type Exchange[T any, B device.Backend] struct {
	runner exchange.Runner
	own    block
	// irregular says that the exchange does not know which cells lie near the ghosts.
	irregular bool

	update exchange.Round
	// sides returns the cells that other ranks mirror, and the ghosts.
	sides func() (mirrored, ghosts side[T, B])
	// accumulate is the round of the latest reduction, op.
	accumulate *exchange.Packed[T]
	op         *reduce.Op
}

// A side is some cells of the view, in blocks for the peers.
type side[T any, B device.Backend] struct {
	cells  *pipe.Buffer[T, device.View[T, B]]
	blocks []exchange.Block
}

func (s side[T, B]) packed() exchange.Side[T] {
	return exchange.Side[T]{Pipe: s.cells, Blocks: s.blocks}
}

// A selection collects the logical indices of a side's elements. Its peers come in order.
type selection struct {
	indices []int
	blocks  []exchange.Block
}

// add appends n consecutive elements for a peer.
func (s *selection) add(peer, first, n int) {
	if n == 0 {
		return
	}
	if len(s.blocks) == 0 || s.blocks[len(s.blocks)-1].Peer != peer {
		s.blocks = append(s.blocks, exchange.Block{Peer: peer})
	}
	s.blocks[len(s.blocks)-1].Count += n
	for i := range n {
		s.indices = append(s.indices, first+i)
	}
}

func selected[T any, B device.Backend](field device.View[T, B], s selection) side[T, B] {
	return side[T, B]{field.Then(views.Kokkos()).Select(s.indices), s.blocks}
}

// packedUpdate returns the round that packs all the mirrored cells at once.
func (e *Exchange[T, B]) packedUpdate() exchange.Round {
	mirrored, ghosts := e.sides()
	return &exchange.Packed[T]{Send: mirrored.packed(), Recv: ghosts.packed()}
}

// Start begins to refresh the ghosts, once the work queued on the view is done.
// Every rank must call it, and then [Exchange.Wait]. In between, the ghosts must be left
// alone, and the rank's own cells may be read. On a grid only [Exchange.Core] may be
// written, and in an irregular halo any of them.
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
	if op == nil {
		return fmt.Errorf("halo: StartAccumulate: %w: the reduction is nil", comm.ErrArgument)
	}
	if resolved := bridge.Op(op()); resolved != e.op {
		mirrored, ghosts := e.sides()
		mirrored.cells = mirrored.cells.Accumulate(op)
		// Ranks that disagree on the direction or the reduction find no message, which is a deadlock.
		e.op, e.accumulate = resolved, &exchange.Packed[T]{Send: ghosts.packed(), Recv: mirrored.packed(), Tag: 1 + comm.Tag[T](resolved.Code)}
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

// Free releases the exchange's communicator, and leaves the view as it is. It is
// collective. An exchange that lasts as long as the job needs no Free.
//
// If a Wait gave up, Free first waits for that exchange, even though the context
// has ended, so that the view is no longer in use afterwards.
func (e *Exchange[T, B]) Free() error { return e.runner.Free() }
