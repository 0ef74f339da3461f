package mpi

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/mem"
)

const (
	tick = 50 * time.Millisecond
	// idleAfter is how long a rank stands still before its goroutines are counted.
	idleAfter = 250 * time.Millisecond
)

// A monitor looks after the rank, on the goroutine that called Run.
type monitor struct {
	e        *engine
	patience time.Duration
	detector job.Detector
	voter
	// survey is the latest, and nextSurvey when another is due.
	survey     job.Survey
	nextSurvey time.Duration
	// failure is this rank's, if it has one.
	failure *job.RankError
	// abortAt is when a rank that has failed stops waiting for the others.
	abortAt time.Duration
	// culprit is where the ranks find the lowest of them that has failed.
	culprit int64
	starts  startsCheck
}

// hasFinished asks another rank, once, to say when it has finished. A healthy
// job's waits are too short for it to be called.
func (m *monitor) hasFinished(rank int) bool {
	e := m.e
	if rank == e.Rank || !e.joined.Load() {
		return false
	}
	e.mu.Lock()
	finished, asked := e.finished[rank]
	e.finished[rank] = finished
	e.mu.Unlock()
	if !asked {
		e.notify(rank, question)
	}
	return finished
}

// answerAskers tells those who asked that the rank has finished. One that has
// failed says nothing, so that its own failure is the one reported.
func (m *monitor) answerAskers() {
	e := m.e
	e.mu.Lock()
	askers := e.askers
	e.askers = nil
	e.mu.Unlock()
	for _, rank := range askers {
		if m.failure == nil {
			e.notify(rank, answer)
		}
	}
}

// takeFailure notes the rank's first failure.
func (m *monitor) takeFailure() {
	select {
	case failure := <-m.e.failures:
		if m.failure == nil {
			// Unchecked ranks cannot tell each other, so there is nothing to wait for.
			if m.failure, m.abortAt = failure, now()+m.e.stagger(); m.e.checked {
				m.abortAt += failureGrace
			}
		}
	default:
	}
}

// step does whatever is due, and reports whether all the ranks have finished.
func (m *monitor) step() (over bool) {
	e := m.e
	// Messages move even while the rank computes, or is inside a C library.
	e.catchUp()
	idle := false
	if now() >= m.nextSurvey {
		m.survey, m.nextSurvey = job.Survey{}, now()+tick*9/10
		e.Watch(&m.survey, tick, m.patience, m.hasFinished)
		idle = m.detector.Deadlocked(&m.survey, 1, tick)
	}
	if idle && m.waitsOnlyForItself() && m.detector.Confirm() {
		e.Fail(job.Deadlock(m.survey.Stuck, m.hasFinished))
	}
	// A rank fails before it finishes, so the phase is read first.
	phase := e.Phase()
	m.takeFailure()
	if !e.checked {
		return phase == job.Finished && m.failure == nil
	}
	// A rank that cannot finalize stays out of the votes, and so comes to abort.
	if !e.joined.Load() || m.failure != nil && (e.collectivePending.Load() || e.Blocked()) {
		return false
	}
	if phase == job.Finished {
		m.answerAskers()
	}
	m.vote(phase, &m.survey, idle && m.failure == nil, m.failure != nil, &m.detector)
	switch m.count() {
	case ended:
		return true
	case settled:
		e.allReturned.Store(true)
		e.WakeAll()
	case deadlocked:
		if m.startsAreMoving() {
			m.quiet = 0
		} else if deadlock := m.describeDeadlock(); deadlock != nil {
			e.Fail(deadlock)
		}
	}
	return false
}

// waitsOnlyForItself reports whether no other rank can end any of the rank's waits.
func (m *monitor) waitsOnlyForItself() bool {
	s := &m.survey
	return len(s.Stuck) == s.Waiting && !m.e.moving() && !slices.ContainsFunc(s.Stuck, func(w *job.Wait) bool { return !w.Hopeless })
}

// complete waits for a collective of the monitors'.
func (m *monitor) complete() {
	m.until(func() bool {
		m.e.catchUp()
		done, _ := m.e.done(&m.request)
		return done
	})
}

func (m *monitor) abortIfOverdue() {
	if m.abortAt != 0 && now() > m.abortAt {
		m.e.abortJob(m.failure)
	}
}

// until polls, ever less often.
func (m *monitor) until(done func() bool) {
	for start := now(); !done(); {
		m.abortIfOverdue()
		if waited := now() - start; waited < spinFor {
			sleep(min(waited/4, longSleep))
		} else {
			time.Sleep(min(waited/100, tick/5))
		}
	}
}

// A rankState is what each rank tells the others of a deadlock.
type rankState struct {
	Finished bool
	Waits    []*job.Wait
}

// stateBytes bounds a rankState, since every rank gets all of them.
const stateBytes = 512

// describeDeadlock returns the same failure on every rank.
func (m *monitor) describeDeadlock() *job.RankError {
	e := m.e
	state, text := rankState{Finished: e.Phase() == job.Finished}, []byte(nil)
	for _, w := range append(m.survey.Stuck, nil) {
		longer, _ := json.Marshal(state) // it has only numbers and strings
		if len(longer) > stateBytes {
			break
		}
		if text = longer; w != nil {
			w.Resolve()
			w.Place = w.Place[:min(len(w.Place), stateBytes/2)]
			state.Waits = append(state.Waits, w)
		}
	}
	all := slices.Repeat([]byte{' '}, stateBytes*e.Size)
	copy(all[stateBytes*e.Rank:], text)
	buffer := mem.Of(all)
	e.failOn(e.Check(e.call(e.Allgather.Nonblocking,
		e.inPlace, 0, e.types.Byte, address(&buffer), stateBytes, e.types.Byte, e.envelopes, at(&m.request.handle))))
	m.complete()

	var waits []*job.Wait
	finished := make([]bool, e.Size)
	for rank := range finished {
		var theirs rankState
		_ = json.Unmarshal(all[stateBytes*rank:][:stateBytes], &theirs) // it is what we marshal
		waits, finished[rank] = append(waits, theirs.Waits...), theirs.Finished
	}
	if waits == nil {
		return nil
	}
	return job.Deadlock(waits, func(rank int) bool { return finished[rank] })
}
