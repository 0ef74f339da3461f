package mpi

import (
	"os"
	"runtime"
	"time"

	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/libmpi/launcher"
	"github.com/mpipe-go/mpipe/internal/libmpi/regcache"
	"github.com/mpipe-go/mpipe/internal/transport"
)

const (
	tick = 50 * time.Millisecond
	// failureGrace is how long a rank that has failed waits for the others to
	// end by themselves. A little more for each rank makes the lowest report.
	failureGrace, failureStagger, maxStagger = time.Second, 200 * time.Millisecond, 3
	// lastWords bounds MPI_Abort, and MPI_Finalize after a failure.
	lastWords = 5 * time.Second
	// settle lets every rank leave its last call before any finalizes. Over UCX's
	// TCP, MPICH 4.0 hangs in MPI_Finalize if a rank answers a peer's disconnection
	// before it has begun its own (pmodels/mpich 6596).
	settle = 100 * time.Millisecond
)

// Run calls body as this process's rank. It returns a failure only if all the
// ranks have ended, so that each returns the same; otherwise it aborts the job.
func Run(l *launcher.Launcher, config job.Config, body func(transport.Link) error) (*job.RankError, error) {
	// MPI wants to be finalized by the thread that initialized it.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	e, owned, err := start(l, config)
	if err != nil {
		return nil, err
	}

	stopRefreshing := regcache.Start()
	f := newBuffers[farewell]()
	f.e, f.asked = e, map[int]*request{}
	label, returned := job.NewLabel(), make(chan struct{})
	e.Go(label, func() error {
		world, err := e.join(f)
		if err != nil {
			return err
		}
		return body(world)
	}, func() { close(returned) })

	own := e.watch(config, label, f, returned)
	var deadline <-chan time.Time
	if own != nil {
		stagger := time.Duration(min(e.Rank, maxStagger)) * failureStagger
		if f.comm.Load() == 0 {
			time.Sleep(stagger)
			e.abortJob(own)
		}
		deadline = time.After(failureGrace + stagger)
		select {
		case <-returned:
		case <-deadline:
			e.abortJob(own)
		}
		if e.entangled.Load() || e.Blocked() {
			e.abortJob(own)
		}
	}
	failure := own
	if e.checked {
		failure = f.take(own, deadline, config.OwnsProcess)
	} else {
		e.awaitOrphans(config.Patience)
	}
	stopRefreshing()
	if owned {
		e.finish(failure)
	}
	return failure, nil
}

// watch looks after the rank until it returns or fails.
func (e *engine) watch(config job.Config, label job.Label, f *farewell, returned <-chan struct{}) *job.RankError {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	detector := job.Detector{Job: label, Grace: 3 * failureGrace}
	for {
		select {
		case failure := <-e.failures:
			return failure
		case <-returned:
			select {
			case failure := <-e.failures:
				return failure
			default:
				return nil
			}
		case <-ticker.C:
		}
		// Receives go on even while the rank computes, or is inside a C library.
		e.progress()
		e.reap()
		var s job.Survey
		e.Watch(&s, tick, config.Patience, f.returned)
		for _, wait := range s.Stuck {
			if !wait.Hopeless {
				s.Stuck = nil
			}
		}
		if detector.Deadlocked(&s, 1, tick) {
			e.Fail(job.Deadlock(s.Stuck, f.returned))
		}
	}
}

// abortJob prints the failure and has the launcher end every rank.
func (e *engine) abortJob(failure *job.RankError) {
	job.ReportFailure(failure)
	drainOutput()
	time.AfterFunc(lastWords, func() { os.Exit(failure.Code) })
	e.abort.Call(e.world, uintptr(failure.Code))
	os.Exit(failure.Code)
}

func (e *engine) finish(failure *job.RankError) {
	if failure != nil {
		defer time.AfterFunc(lastWords, func() { os.Exit(failure.Code) }).Stop()
	}
	for _, m := range e.orphans {
		if f := flightOf(m); f.flying.Raised() && !m.Done.Raised() {
			e.requestFree.Call(at(&f.handle))
		}
	}
	e.closeWindow()
	e.types.close()
	if e.abi == &mpich && launcher.NodeSize() != e.size {
		time.Sleep(settle)
	}
	e.finalize.Call()
	if e.abi != &openMPI {
		runExitHandlers("PMPI_Finalize")
	}
}
