package mpi

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/parallel/publish"
	"github.com/mpipe-go/mpipe/internal/transport"
)

// An orphan is a send that goes on with nobody waiting for it.

// sendToSelf buffers a short message, as MPICH does for every rank but this one.
func (l *link) sendToSelf(m *transport.Message) {
	e := l.e
	e.mu.Lock()
	e.reapOldest()
	e.mu.Unlock()
	twin := twins.Get().(*transport.Message)
	twin.Peer, twin.Tag, twin.Region = m.Peer, m.Tag, mem.Scratch(m.Region.Elem, m.Region.Len)
	if m.Err = mem.Copy(&twin.Region, &m.Region, m.Region.Len); m.Err == nil {
		twin.Done = publish.Flag{}
		l.send(twin, e.board(twin))
		flightOf(twin).twin, m.Err = true, twin.Err
		l.Abandon(twin)
	}
}

var twins = sync.Pool{New: func() any { return new(transport.Message) }}

func (l *link) Abandon(m *transport.Message) {
	l.e.mu.Lock()
	defer l.e.mu.Unlock()
	l.e.orphans = append(l.e.orphans, m)
}

// awaitOrphans waits for their receivers, as MPI requires before it finalizes.
func (e *engine) awaitOrphans(patience time.Duration) {
	if patience > 0 {
		defer time.AfterFunc(patience, func() {
			job.Report(fmt.Sprintf("after %v, rank %d has returned but waits for a send that gave up to be received", patience, e.Rank))
		}).Stop()
	}
	for e.reap(); len(e.orphans) > 0; e.reap() {
		yield()
	}
}

// reap lets go of the abandoned messages that are over.
func (e *engine) reap() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.orphans = slices.DeleteFunc(e.orphans, e.reaped)
}

// reapOldest stops at the first message that is not over, so that sending stays cheap.
func (e *engine) reapOldest() {
	if len(e.orphans) == 1 && e.reaped(e.orphans[0]) {
		e.orphans = e.orphans[:0]
	}
	for len(e.orphans) > 1 && e.reaped(e.orphans[0]) {
		e.orphans = e.orphans[1:]
	}
}

func (e *engine) reaped(m *transport.Message) bool {
	if !e.over(m, 0) {
		return false
	}
	if m.Region.Return(); flightOf(m).twin {
		m.Region, m.Err = mem.Region{}, nil
		twins.Put(m)
	}
	return true
}
