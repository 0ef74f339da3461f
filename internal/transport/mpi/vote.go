package mpi

import (
	"time"
	"unsafe"

	"github.com/mpipe-go/mpipe/internal/job"
)

// The ranks of a checked job learn that it has ended, or is deadlocked, by a
// series of votes. Each is an MPI_Iallreduce that a rank joins only while it can do
// nothing more by itself, so a vote stays open for as long as any rank works, and a
// job whose messages flow takes none. A rank that has voted is free to go on.
//
// One vote proves little, since the ranks cast it at different times. But suppose
// that no rank did anything between one vote and its next. Every first vote came
// before every second, so there was a moment at which all were idle. If as many
// envelopes had then arrived as had been sent, nothing can ever move again.

// A tally is one rank's vote, and then the sum of all.
type tally struct {
	// A rank that is neither finished nor running is settling. A running one votes
	// only when it is idle: every goroutine is in a wait that needs another rank.
	finished, running int64
	// unsure counts the settling ranks that are not known to be idle.
	unsure int64
	failed int64
	// changed counts the ranks that have done something since their last vote.
	changed   int64
	inTransit int64
}

// An outcome is what all ranks conclude from a vote.
type outcome int

const (
	undecided outcome = iota
	ended
	deadlocked
	// settled says that every rank has returned, and what some still owe will never be claimed.
	settled
)

// votePause gives every waiter the time to see what was posted before the last vote.
const votePause = 2 * tick

// A voter is the process's part in the votes. Only the watching goroutine uses it.
type voter struct {
	e       *engine
	tally   tally
	request request
	open    bool
	// activity and startsEnded are what the rank had done when it last voted.
	activity    uint64
	startsEnded int64
	// quiet counts the latest votes in a row in which nothing had moved.
	quiet    int
	nextVote time.Duration
}

// mayVote reports whether the last vote is over, and long enough ago.
func (v *voter) mayVote() bool { return !v.open && now() >= v.nextVote }

// cast votes. activity changes whenever one of the rank's waits begins or ends.
func (v *voter) cast(own tally, activity uint64) {
	e := v.e
	e.mu.Lock()
	sent, arrived := e.sent(), e.arrived
	v.startsEnded = e.startsEnded
	e.mu.Unlock()
	// The first vote always counts as a change.
	if activity += 1 + uint64(sent+arrived+v.startsEnded); activity != v.activity {
		own.changed = 1
	}
	own.inTransit = sent - arrived
	v.tally, v.activity, v.open = own, activity, true
	v.reduce(at(&v.tally), unsafe.Sizeof(v.tally)/8, "MPI_SUM")
}

// reduce starts an Allreduce of 64-bit integers in place.
func (v *voter) reduce(buffer, count uintptr, op string) {
	e := v.e
	e.failOn(e.Check(e.call(e.Allreduce.Nonblocking,
		e.inPlace, buffer, count, e.Constant("MPI_INT64_T"), e.Constant(op), e.envelopes, at(&v.request.handle))))
}

// count returns the outcome of the open vote, if that has just ended.
func (v *voter) count() outcome {
	if !v.open {
		return undecided
	}
	if done, _ := v.e.done(&v.request); !done {
		return undecided
	}
	v.open = false
	result := v.conclude(v.e.Size)
	if v.tally.finished != int64(v.e.Size) {
		v.nextVote = now() + votePause
	}
	return result
}

// conclude waits for a second quiet vote, before which each rank makes its costly
// check that it is idle.
func (v *voter) conclude(ranks int) outcome {
	t := &v.tally
	if v.quiet++; t.changed != 0 || t.inTransit != 0 {
		v.quiet = 0
	}
	switch {
	case t.finished == int64(ranks) && t.inTransit == 0:
		return ended
	case v.quiet < 2 || t.failed != 0:
	case t.running == 0:
		return settled
	case t.unsure == 0:
		return deadlocked
	}
	return undecided
}

// vote casts the rank's vote if it has one. s is a survey of its waits, and idle
// says that detector has just found all its goroutines in them.
func (v *voter) vote(phase job.Phase, s *job.Survey, idle, failed bool, detector *job.Detector) {
	e := v.e
	var own tally
	switch {
	case !v.mayVote():
		return
	case phase == job.Finished:
		if own.finished = 1; failed {
			own.failed = 1
		}
	case phase == job.Running && !idle || e.moving() || e.Blocked():
		return
	default:
		sure := idle && (v.quiet == 0 || detector.Confirm())
		switch {
		case phase == job.Running && !sure:
			return
		case phase == job.Running:
			own.running = 1
		case !sure:
			own.unsure = 1
		}
	}
	v.cast(own, s.Activity)
}
