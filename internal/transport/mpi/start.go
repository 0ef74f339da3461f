package mpi

import (
	"errors"
	"fmt"
	"runtime"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/mpipe-go/mpipe/internal/dl"
	"github.com/mpipe-go/mpipe/internal/dl/signals"
	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/libmpi/launcher"
	"github.com/mpipe-go/mpipe/internal/transport"
)

var (
	started atomic.Bool
	// retained keeps the engine, and so what MPI may still use, past its job.
	retained atomic.Pointer[engine]
)

// start loads and initializes MPI, on a locked thread. owned is false if a C
// library had initialized it, and will finalize it.
func start(l *launcher.Launcher, config job.Config) (e *engine, owned bool, err error) {
	if started.Swap(true) {
		return nil, false, errors.New("MPI starts only once in a process, so under a launcher Run can be called only once; tests can use package proptest")
	}
	if err := l.Join(); err != nil {
		return nil, false, err
	}
	defer signals.Guard()()
	lib, err := load(l)
	if err != nil {
		return nil, false, err
	}
	if err := lib.checkFamily(l); err != nil {
		return nil, false, err
	}
	if config.Patience > 0 {
		defer time.AfterFunc(config.Patience, func() {
			job.Report(fmt.Sprintf("after %v, rank %d still waits in MPI_Init for the other processes of %s; %s",
				config.Patience, l.Rank(), l.Name, launcher.Advice))
		}).Stop()
	}

	var initialized, level, rank, size, found int32
	multiple := lib.constant("MPI_THREAD_MULTIPLE")
	// Open MPI drops its GPU transport unless a context is current when it starts.
	if built := dl.Global("opal_built_with_cuda_support"); built != 0 && *(*bool)(dl.Pointer(built)) {
		launcher.BindGPU()
	}
	lib.initialized.Call(uintptr(unsafe.Pointer(&initialized)))
	if initialized != 0 {
		lib.queryThread.Call(uintptr(unsafe.Pointer(&level)))
	} else if err := lib.err(lib.initThread.Call(0, 0, multiple, uintptr(unsafe.Pointer(&level)))); err != nil {
		return nil, false, err
	}
	if uintptr(level) < multiple {
		return nil, false, fmt.Errorf("%s runs without MPI_THREAD_MULTIPLE, which goroutines need", lib.file)
	}

	e = &engine{
		library: lib, checked: !config.Unchecked, failures: make(chan *job.RankError, 1),
		world: lib.constant("MPI_COMM_WORLD"), inPlace: lib.constant("MPI_IN_PLACE"),
		anySource: lib.constant("MPI_ANY_SOURCE"), anyTag: lib.constant("MPI_ANY_TAG"),
		nodeRank: launcher.NodeRank(), comms: map[uintptr]bool{},
	}
	e.own(e.world, initialized == 0)
	lib.commRank.Call(e.world, uintptr(unsafe.Pointer(&rank)))
	lib.commSize.Call(e.world, uintptr(unsafe.Pointer(&size)))
	if err := lib.checkSize(l, int(size)); err != nil {
		return nil, false, err
	}
	e.Rank, e.Engine, e.size = int(rank), e, int(size)
	e.crowded = l.Crowded()
	// A wait that yields at once may poll seldom, so it is watched from the start.
	if e.LongWait, e.lingering = 1<<10, 1<<8; e.crowded {
		e.LongWait, e.lingering = 2, 0
	}
	// With threads to spare, goroutines run by themselves, and each yield would
	// wake one of those threads to compete with the other ranks for a core.
	switch {
	case e.crowded:
		e.goroutineLaps = 1 << 2
	case runtime.GOMAXPROCS(0) == 1:
		e.goroutineLaps = 1 << 7
	default:
		e.goroutineLaps = 1 << 13
	}

	var bound uintptr
	lib.commGetAttr.Call(e.world, lib.constant("MPI_TAG_UB"), uintptr(unsafe.Pointer(&bound)), uintptr(unsafe.Pointer(&found)))
	e.maxTag = min(int(*(*int32)(dl.Pointer(bound))), transport.MaxTag)
	lib.commGroup.Call(e.world, at(&e.worldGroup))
	e.types.init(lib)
	retained.Store(e)
	return e, initialized == 0, e.returnErrors(e.world)
}

// join makes the world's link. In a checked job it also makes the communicator
// on which ranks take their leave, and settles which collectives they call.
func (e *engine) join(f *farewell) (*link, error) {
	w := &job.Waiter{Peer: transport.Nobody}
	world, err := e.newLink(w, e.world)
	if err != nil {
		return nil, err
	}
	world.borrowed = true
	if !e.checked {
		return world, nil
	}
	comm, err := world.dup(w)
	if err != nil {
		return nil, err
	}
	if e.crowded {
		f.crowded = 1
	}
	code := e.allreduce.nonblocking.Call(e.inPlace, at(&f.crowded), 1, e.constant("MPI_INT64_T"), e.constant("MPI_MAX"), comm, at(&world.request.handle))
	if err := errors.Join(e.err(code), e.await(w, &world.request)); err != nil {
		return nil, err
	}
	e.polling = f.crowded != 0
	f.comm.Store(comm)
	if e.polling {
		return world, nil // making a window takes blocking calls
	}
	return world, errors.Join(e.openWindow(w), world.shareNotices(w))
}
