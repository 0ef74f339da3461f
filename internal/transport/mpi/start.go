package mpi

import (
	"errors"
	"fmt"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/mpipe-go/mpipe/internal/dl"
	"github.com/mpipe-go/mpipe/internal/dl/signals"
	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/libmpi"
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
	lib, err := libmpi.Load(l)
	if err != nil {
		return nil, false, err
	}
	if err := lib.CheckFamily(l); err != nil {
		return nil, false, err
	}
	if config.Patience > 0 {
		defer time.AfterFunc(config.Patience, func() {
			job.Report(fmt.Sprintf("after %v, rank %d still waits in MPI_Init for the other processes of %s; %s",
				config.Patience, l.Rank(), l.Name, launcher.Advice))
		}).Stop()
	}

	var initialized, level, rank, size, found int32
	multiple := lib.Constant("MPI_THREAD_MULTIPLE")
	// Open MPI drops its GPU transport unless a context is current when it starts.
	if built := dl.Global("opal_built_with_cuda_support"); built != 0 && *(*bool)(dl.Pointer(built)) {
		launcher.BindGPU()
	}
	lib.Initialized.Call(uintptr(unsafe.Pointer(&initialized)))
	if initialized != 0 {
		lib.QueryThread.Call(uintptr(unsafe.Pointer(&level)))
	} else if err := lib.Check(lib.InitThread.Call(0, 0, multiple, uintptr(unsafe.Pointer(&level)))); err != nil {
		return nil, false, err
	}
	if uintptr(level) < multiple {
		return nil, false, fmt.Errorf("%s runs without MPI_THREAD_MULTIPLE, which goroutines need", lib.File)
	}

	e = &engine{
		Library: lib, checked: !config.Unchecked, failures: make(chan *job.RankError, 1),
		world: lib.Constant("MPI_COMM_WORLD"), inPlace: lib.Constant("MPI_IN_PLACE"),
		anySource: lib.Constant("MPI_ANY_SOURCE"), anyTag: lib.Constant("MPI_ANY_TAG"),
		nodeRank: launcher.NodeRank(), statusesIgnore: lib.Constant("MPI_STATUSES_IGNORE"),
	}
	lib.CommRank.Call(e.world, uintptr(unsafe.Pointer(&rank)))
	lib.CommSize.Call(e.world, uintptr(unsafe.Pointer(&size)))
	if err := lib.CheckSize(l, int(size)); err != nil {
		return nil, false, err
	}
	e.Rank, e.Engine, e.Size = int(rank), e, int(size)
	e.setPace(l.Crowded())

	var bound uintptr
	lib.CommGetAttr.Call(e.world, lib.Constant("MPI_TAG_UB"), uintptr(unsafe.Pointer(&bound)), uintptr(unsafe.Pointer(&found)))
	e.maxTag = min(int(*(*int32)(dl.Pointer(bound))), transport.MaxTag)
	lib.CommGroup.Call(e.world, at(&e.worldGroup))
	e.types.Init(lib)
	e.guarded = e.types.Guarded(shortBytes)
	return e, initialized == 0, e.returnErrors(e.world)
}

// join makes the world's link. In a checked job it first makes the communicators
// for envelopes and payloads, and settles which form of collective the ranks call.
func (e *engine) join(l *launcher.Launcher) (*link, error) {
	w := &job.Waiter{Peer: transport.Nobody}
	world, err := e.wrap(e.world)
	if err != nil {
		return nil, err
	}
	if world.borrowed = true; !e.checked {
		return world, world.open(w, 0, false)
	}
	for _, private := range []*uintptr{&e.envelopes, &e.payloadComm} {
		if err := world.idup(w); err != nil {
			return nil, err
		}
		*private = uintptr(world.made)
	}
	if err := e.learnNodePlace(w, world); err != nil {
		return nil, err
	}
	e.setPace(l.Crowded())
	if e.polling, err = world.onAnyRank(w, e.crowded); err != nil {
		return nil, err
	}
	if err := e.openInbox(); err != nil {
		return nil, err
	}
	if e.WinAllocateShared != 0 {
		if err := e.openWindow(w, world); err != nil {
			return nil, err
		}
	}
	return world, world.open(w, 0, false)
}

// learnNodePlace asks MPI which ranks share this machine, if the launcher does not say.
func (e *engine) learnNodePlace(w *job.Waiter, world *link) error {
	if unknown, err := world.onAnyRank(w, launcher.NodeSize() == 0); err != nil || !unknown {
		return err
	}
	if err := world.splitShared(w); err != nil {
		return err
	}
	node, err := e.wrap(uintptr(world.made))
	if err != nil {
		return err
	}
	if launcher.NodeRank() == 0 {
		e.nodeRank = node.rank
	}
	launcher.SetNodePlace(e.nodeRank, node.size)
	return e.Check(e.CommFree.Call(at(&node.comm)))
}
