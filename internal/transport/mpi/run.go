package mpi

import (
	"runtime"
	"time"

	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/libmpi/launcher"
	"github.com/mpipe-go/mpipe/internal/libmpi/regcache"
	"github.com/mpipe-go/mpipe/internal/transport"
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
	// Any earlier, every pending timer would seem able to reach the job.
	defer retained.Store(e)
	stopRefreshing := regcache.Start()
	e.initInbox()
	e.planned = map[*plannedLink]struct{}{}
	e.exports, e.imports = map[int]*ipcTransfer{}, map[payloadKey]*ipcTransfer{}
	label, finished := job.NewLabel(), make(chan struct{})
	m := newBuffers[monitor]()
	m.e, m.voter.e, m.patience, m.detector = e, e, config.Patience, job.Detector{Job: label, Grace: idleAfter}
	e.Go(label, func() error {
		world, err := e.join(l)
		if err != nil {
			return err
		}
		return body(world)
	}, func() {
		e.Finish()
		close(finished)
	})

	m.watch(finished)
	// Every rank is here, so none need abort.
	failure := m.failure
	if m.abortAt = 0; e.checked {
		m.account()
		failure = m.shareFailure(config.OwnsProcess)
	}
	m.completeOperations()
	if stopRefreshing(); owned {
		m.finalizeMPI(failure)
	}
	return failure, nil
}

// watch returns when the job is over, or in an unchecked job when the rank has
// finished. If the rank fails and that takes too long, it aborts the job.
func (m *monitor) watch(finished <-chan struct{}) {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for {
		select {
		case <-finished:
			m.until(m.step)
			return
		case <-ticker.C:
			if m.step() {
				return
			}
			m.abortIfOverdue()
		}
	}
}
