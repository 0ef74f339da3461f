package mpi

import (
	"errors"
	"fmt"
	"math"
	"os"
	"time"

	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/libmpi/launcher"
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/transport"
)

const (
	// failureGrace is how long a rank that has failed waits for the others to
	// end by themselves. A little more for each rank makes the lowest report.
	failureGrace, failureStagger, maxStagger = time.Second, 200 * time.Millisecond, 3
	// exitTimeout bounds MPI_Abort, and MPI_Finalize after a failure.
	exitTimeout = 5 * time.Second
	// finalizeDelay lets every rank leave its last call before any finalizes. Over
	// UCX's TCP, MPICH 4.0 hangs in MPI_Finalize if a rank answers a peer's
	// disconnection before it has begun its own (pmodels/mpich 6596).
	finalizeDelay = 100 * time.Millisecond
)

func (e *engine) stagger() time.Duration {
	return time.Duration(min(e.Rank, maxStagger)) * failureStagger
}

// abortJob prints the failure and has the launcher end every rank.
func (e *engine) abortJob(failure *job.RankError) {
	job.ReportFailure(failure)
	drainOutput()
	time.AfterFunc(exitTimeout, func() { os.Exit(failure.Code) })
	e.Abort.Call(e.world, uintptr(failure.Code))
	os.Exit(failure.Code)
}

// account drops the messages that nobody received, once all have arrived. A lost
// one fails a job that would otherwise succeed, unless a collective was cut short.
func (m *monitor) account() {
	e := m.e
	var lost transport.Lost
	e.mu.Lock()
	for context, to := range e.endpoints {
		if unreceived := to.matcher.Discard(e.drop); context&contextBits == messageContext {
			lost.Add(unreceived)
		}
	}
	e.unlock()
	if err := lost.Err(); err != nil && m.tally.failed == 0 && !e.AllReturned() {
		m.failure = job.Failure(e.Rank, 1, fmt.Errorf("comm: %w", err))
	}
}

// shareFailure returns the failure of the lowest rank that has one, on every rank.
// If print is set, that rank prints it.
func (m *monitor) shareFailure(print bool) *job.RankError {
	e := m.e
	if m.culprit = math.MaxInt64; m.failure != nil {
		m.culprit = int64(e.Rank)
	}
	m.reduce(at(&m.culprit), 1, "MPI_MIN")
	if m.complete(); m.culprit == math.MaxInt64 {
		return nil
	}
	own, encoded := m.culprit == int64(e.Rank), make([]byte, failureBytes)
	if own {
		// The others exit only after this, so the launcher cannot cut it off.
		if print {
			job.ReportFailure(m.failure)
			drainOutput()
		}
		encode(encoded, m.failure)
	}
	buffer := mem.Of(encoded)
	e.call(e.Bcast.Nonblocking, address(&buffer), failureBytes, e.types.Byte, uintptr(m.culprit), e.envelopes, at(&m.request.handle))
	if m.complete(); own {
		return m.failure
	}
	return decode(encoded, m.failure)
}

// A failure travels as a status, a class of error, a length, a rank and a message.
const failureHeader, failureBytes = 8, 8 << 10

func encode(b []byte, failure *job.RankError) {
	n := 0
	if failure.Err != nil {
		n = copy(b[failureHeader:], failure.Err.Error())
	}
	b[0], b[1] = byte(failure.Code), job.ClassOf(failure.Err)
	le.PutUint16(b[2:], uint16(n))
	le.PutUint32(b[4:], uint32(failure.Rank))
}

// decode keeps this rank's own error if it reads the same, for errors.Is.
func decode(b []byte, own *job.RankError) *job.RankError {
	failure := job.Failure(int(le.Uint32(b[4:])), int(b[0]), nil)
	switch text := string(b[failureHeader:][:le.Uint16(b[2:])]); {
	case own != nil && own.Err != nil && own.Err.Error() == text:
		failure.Err = own.Err
	case text != "":
		failure.Err = job.WithClass(b[1], errors.New(text))
	}
	return failure
}

// reportAfter prints what the rank waits for unless stop is called within patience.
func (e *engine) reportAfter(patience time.Duration, what string) (stop func() bool) {
	if patience <= 0 {
		return func() bool { return false }
	}
	return time.AfterFunc(patience, func() {
		job.Report(fmt.Sprintf("after %v, rank %d has returned and waits %s", patience, e.Rank, what))
	}).Stop
}

// completeOperations waits for the sends that nobody waits for, as MPI requires
// before it finalizes. In a checked job their receivers have dropped them by now,
// but for those on adopted communicators, which we give up on after a while.
func (m *monitor) completeOperations() {
	e, limit := m.e, now()+exitTimeout/2
	defer e.reportAfter(m.patience, "for a send that gave up to be received")()
	m.until(func() bool {
		e.mu.Lock()
		defer e.unlock()
		e.testOperations()
		for _, op := range e.active {
			if !e.checked || now() < limit || op.awaitsPeer || op.arrival != nil || op.pipeline != nil {
				return false
			}
		}
		for _, op := range e.active {
			e.RequestFree.Call(at(&op.handle))
		}
		e.closeInbox()
		return true
	})
}

func (m *monitor) finalizeMPI(failure *job.RankError) {
	e := m.e
	if failure != nil {
		defer time.AfterFunc(exitTimeout, func() { os.Exit(failure.Code) }).Stop()
	}
	defer e.reportAfter(m.patience, "for the others in MPI_Finalize")()
	e.closeWindow()
	e.types.Release(e.guarded)
	e.types.Close()
	if e.IsMPICH() && launcher.NodeSize() != e.Size {
		// A crowded machine may take longer than the delay to free its window, so the ranks meet once more.
		if e.window != nil {
			m.reduce(at(&m.culprit), 1, "MPI_MIN")
			m.complete()
		}
		time.Sleep(finalizeDelay)
	}
	e.Close()
}
