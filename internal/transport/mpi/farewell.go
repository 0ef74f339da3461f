package mpi

import (
	"encoding/binary"
	"errors"
	"math"
	"sync/atomic"
	"time"

	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/transport"
)

// A farewell is how the ranks of a checked job end it together, and how one
// learns that another has returned. It asks with a synchronous send, which a
// rank receives only once it has returned, so a healthy job sends nothing.
type farewell struct {
	e    *engine
	comm atomic.Uintptr
	// asked has nil for a rank that has answered.
	asked map[int]*request

	question, vote request
	// crowded is not zero if some machine has more ranks than cores.
	crowded int64
	// culprit is the lowest rank that failed, and tidy is 0 if some rank has left
	// a message unfinished. One vote finds the least of each.
	culprit, tidy int64
	// verdict is a status, a class of error and a message.
	verdict [8 << 10]byte
}

func (f *farewell) returned(rank int) bool {
	e, comm := f.e, f.comm.Load()
	if comm == 0 || rank < 0 {
		return false
	}
	r, asked := f.asked[rank]
	if !asked {
		r = new(request)
		f.asked[rank] = r
		e.call(e.issend, 0, 0, e.types.byte, uintptr(rank), 0, comm, at(&r.handle))
	}
	if r != nil {
		if answered, _ := e.done(r); !answered {
			return false
		}
		f.asked[rank] = nil
	}
	return true
}

// take waits for every rank to return, and returns the failure of the lowest
// that has one. A rank that has failed aborts the job at the deadline instead.
func (f *farewell) take(own *job.RankError, deadline <-chan time.Time, print bool) *job.RankError {
	e, comm := f.e, f.comm.Load()
	listen := func() { e.call(e.irecv, 0, 0, e.types.byte, e.anySource, 0, comm, at(&f.question.handle)) }
	until := func(done func() bool) {
		for pause := time.Duration(0); !done(); pause = min(pause+5*time.Microsecond, 2*time.Millisecond) {
			for asked, _ := e.done(&f.question); asked; asked, _ = e.done(&f.question) {
				listen()
			}
			e.reap()
			select {
			case <-deadline:
				e.abortJob(own)
			case <-time.After(pause):
			}
		}
	}
	voted := func() bool { done, _ := e.done(&f.vote); return done }

	listen()
	for rank := range f.asked {
		until(func() bool { return f.returned(rank) })
	}
	if f.culprit = math.MaxInt64; own != nil {
		f.culprit = int64(e.Rank)
	}
	if f.tidy = 1; len(e.orphans)+len(e.dropped) > 0 {
		f.tidy = 0
	}
	e.call(e.allreduce.nonblocking, e.inPlace, at(&f.culprit), 2, e.constant("MPI_INT64_T"), e.constant("MPI_MIN"), comm, at(&f.vote.handle))
	until(voted)
	deadline = nil

	var failure *job.RankError
	if f.culprit != math.MaxInt64 {
		if f.culprit == int64(e.Rank) {
			// The others exit only after this, so the launcher cannot cut it off.
			if failure = own; print {
				job.ReportFailure(own)
				drainOutput()
			}
			encode(f.verdict[:0], own)
		}
		e.call(e.bcast.nonblocking, at(&f.verdict), uintptr(len(f.verdict)), e.types.byte, uintptr(f.culprit), comm, at(&f.vote.handle))
		until(voted)
		if failure == nil {
			failure = decode(f.verdict[:], own)
		}
	}
	e.revoke(&f.question)
	if f.tidy == 0 {
		f.sweep(comm)
	}
	return failure
}

// sweep receives and drops the messages that nobody wanted, since MPI may not
// finalize with a send unmatched. One on a communicator that its receiver has
// freed is past help, so the wait is bounded.
func (f *farewell) sweep(comm uintptr) {
	e := f.e
	discard := func() {
		for stale := range e.comms {
			l := &link{e: e, comm: stale, probesFirst: true}
			for l.peek(e.anySource, e.anyTag) {
				m := &transport.Message{Mode: transport.Receive, Peer: transport.AnySource, Tag: transport.AnyTag, Region: mem.Of[byte](nil)}
				for l.Start(m); !l.Test(m); {
					yield()
				}
			}
		}
		e.reap()
		yield()
	}
	for limit := time.Now().Add(lastWords / 2); len(e.orphans) > 0 && time.Now().Before(limit); {
		discard()
	}
	e.call(e.barrier.nonblocking, comm, at(&f.vote.handle))
	for done := false; !done; done, _ = e.done(&f.vote) {
		discard()
	}
	discard()
}

const verdictHeader = 8

func encode(b []byte, failure *job.RankError) {
	var text string
	if failure.Err != nil {
		text = failure.Err.Error()
		text = text[:min(len(text), cap(b)-verdictHeader)]
	}
	b = append(b, byte(failure.Code), job.ClassOf(failure.Err))
	b = binary.LittleEndian.AppendUint16(b, uint16(len(text)))
	b = binary.LittleEndian.AppendUint32(b, uint32(failure.Rank))
	copy(b[verdictHeader:cap(b)], text)
}

// decode keeps this rank's own error if it reads the same, for errors.Is.
func decode(b []byte, own *job.RankError) *job.RankError {
	failure := job.Failure(int(binary.LittleEndian.Uint32(b[4:])), int(b[0]), nil)
	switch text := string(b[verdictHeader:][:binary.LittleEndian.Uint16(b[2:])]); {
	case own != nil && own.Err != nil && own.Err.Error() == text:
		failure.Err = own.Err
	case text != "":
		failure.Err = job.WithClass(b[1], errors.New(text))
	}
	return failure
}
