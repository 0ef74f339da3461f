package window

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/internal/compound"
	"github.com/mpipe-go/mpipe/internal/exchange"
	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/mem/elem"
	"github.com/mpipe-go/mpipe/internal/mem/shared"
	"github.com/mpipe-go/mpipe/internal/transport"
)

// A Window is some elements on each rank of a communicator, which all its ranks can reach. A rank
// has at most one epoch of it at a time.
type Window[T any] struct {
	// comm is the window's own, and has the caller's context. patient is the same without one.
	comm, patient *comm.Comm
	// parts has each rank's memory, and lengths its number of elements.
	parts   []part[T]
	lengths []int
	// served is closed when the rank's server has stopped. It is nil if no rank needs one.
	served chan struct{}
	// removeHook keeps shutdown from calling Free.
	removeHook func()

	// mu is held during each access, and guards the rest.
	mu    sync.Mutex
	epoch epochState
	access[T]
	freed bool
}

// maxBytes is the most that a rank may give a window.
const maxBytes = 1 << 40

// New returns a window to which this rank gives n zeroed elements. Ranks may give different numbers,
// or none. It is collective.
func New[T any](c *comm.Comm, n int) (*Window[T], error) {
	if _, err := compound.Run(c, compound.Opening{Name: "window.New", Elem: elem.Of[T]()}, checkLength[T](n)); err != nil {
		return nil, err
	}
	own, err := c.Dup()
	if err != nil {
		return nil, err
	}
	w := &Window[T]{comm: own, patient: own.WithContext(context.Background())}
	w.call, w.epoch.holds = compound.Impl.NewCall(c.World()), make([]bool, c.Size())
	if err := w.connect(n); err != nil {
		return nil, err
	}
	// The hook also keeps the memory mapped for as long as the program may have slices of it.
	w.removeHook = compound.Impl.AtShutdown(c, w.Free)
	return w, nil
}

// A checkLength is the body of a compound collective, which fails if any rank's length is bad.
type checkLength[T any] int

func (n checkLength[T]) Run(c *comm.Comm, _ compound.Summary) (_ struct{}, err error) {
	if n < 0 || int(n) > maxBytes/elem.Of[T]().Size {
		err = fmt.Errorf("%d %s are not from 0 to 2⁴⁰ bytes", n, elem.Of[T]().Name)
	}
	return struct{}{}, exchange.FirstError(c, "window: New", comm.ErrArgument, err)
}

// A location tells the other ranks of a rank's memory.
type location struct {
	segment shared.Name
	// machine is the lowest rank on it.
	machine, length int
	elemHash        uint64
}

// machineOf returns the lowest rank of this one's machine. Tests replace it.
var machineOf = func(c *comm.Comm) (int, error) {
	node, err := c.SplitShared()
	if err != nil {
		return 0, err
	}
	lowest, err := comm.AllreduceValue(node, c.Rank(), comm.Min)
	return lowest, cmp.Or(err, node.Free())
}

// connect makes this rank's memory, and finds the others'.
func (w *Window[T]) connect(n int) error {
	c, size := w.patient, segmentBytes[T](n, w.comm.Size())
	machine, err := machineOf(c)
	if err != nil {
		return err
	}
	own := shared.NewUnbounded(size, compound.Impl.Link(c).(transport.Link).Info().OneProcess)
	defer own.Unlist()
	if own == nil {
		own = &shared.Segment{Bytes: mem.Aligned(size)}
	}
	all, err := comm.AllgatherValue(c, nil, location{own.Name, machine, n, elem.Of[T]().Hash})
	if err != nil {
		return err
	}
	// Unchecked ranks have yet to compare their types, and would reach past each other's memory.
	if rank := slices.IndexFunc(all, func(at location) bool { return at.elemHash != all[0].elemHash }); rank >= 0 {
		return cmp.Or(c.Free(), job.Errorf(job.ErrMismatch, "window: New: ranks 0 and %d passed different element types", rank))
	}
	needsServers := false
	for rank, at := range all {
		var segment *shared.Segment
		if rank == c.Rank() {
			segment = own
		} else if at.machine == machine {
			segment = shared.Open(at.segment)
		}
		if w.lengths = append(w.lengths, at.length); segment != nil {
			w.parts = append(w.parts, newLocal[T](c, segment, at.length))
		} else {
			w.parts, needsServers = append(w.parts, &remote[T]{comm: c, rank: rank}), true
		}
	}
	if needsServers, err = comm.AllreduceValue(c, needsServers, comm.Or); needsServers {
		w.served = make(chan struct{})
		go w.serve(w.parts[c.Rank()].(*local[T]))
	}
	return err
}

// Len returns the number of a rank's elements, which is 0 if there is no such rank.
func (w *Window[T]) Len(rank int) int {
	if uint(rank) >= uint(len(w.lengths)) {
		return 0
	}
	return w.lengths[rank]
}

// Local returns this rank's elements. The rank may use them while it holds their lock, or while no
// other has an epoch that touches them. device.ViewOf makes a view of them. After [Window.Free] the
// slice must not be used, and Local returns nil.
func (w *Window[T]) Local() []T {
	own, _ := w.Shared(w.comm.Rank())
	return own
}

// Shared is [Window.Local] for any rank. It reports false unless that rank shares memory with this
// one, as those of a machine do.
func (w *Window[T]) Shared(rank int) ([]T, bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.freed || uint(rank) >= uint(len(w.parts)) {
		return nil, false
	}
	p, ok := w.parts[rank].(*local[T])
	if !ok {
		return nil, false
	}
	p.segment.Exposed.Store(true)
	return p.elements, true
}

var errFreed = job.Errorf(job.ErrClosed, "the window has been freed")

// Free releases the window, even if the context has ended. It is collective. A window that lasts as
// long as the job needs no Free.
func (w *Window[T]) Free() error {
	if err := w.begin(freeing, 0); err != nil {
		return err
	}
	w.mu.Lock()
	w.freed = true
	w.mu.Unlock()
	w.removeHook()
	// Until all have come here, this rank may still have accesses to serve.
	if err := comm.Barrier(w.patient); err != nil {
		return err
	}
	if err := w.stopServer(); err != nil {
		return err
	}
	for _, p := range w.parts {
		if p, ok := p.(*local[T]); ok {
			p.segment.Close()
		}
	}
	w.parts = nil
	return w.patient.Free()
}
