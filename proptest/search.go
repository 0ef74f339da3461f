package proptest

import (
	"fmt"
	"regexp"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/mpipe-go/mpipe/comm"
)

const (
	schedules = 1 << 16
	// retries is the number of schedules on which a lucky case may fail. A
	// smaller case makes other choices, so its own schedule may miss the bug.
	retries = 8
)

// A search is the state of one Check.
type search[Case any] struct {
	settings
	t        testing.TB
	draw     func(*rapid.T, int) Case
	property func(*comm.Comm, Case) error
	// ranks is zero if it is drawn.
	ranks int

	// cases counts those up to the first that failed.
	cases   int
	longest time.Duration
	// patient is set once a quick verdict of deadlock has proved wrong.
	patient bool
	// Each of these stops the search.
	late    bool
	refused error

	// kind is that of the first failure. Shrinking keeps to it.
	kind string
	// lucky says that a failing case has passed on other schedules.
	lucky bool
	// known has the trials that have failed. Rapid repeats them, and would stop
	// shrinking at one that fails only now and then.
	known map[string]*trial
	last  *trial
}

// A trial is one run of one case.
type trial struct {
	job      embeddedJob
	data     []byte
	failures []failure
}

// try is the property that rapid sees.
func (s *search[Case]) try(t *rapid.T) {
	// These are drawn even if unused, so that a seed gives one case on both transports.
	j := embeddedJob{
		ranks:    rapid.IntRange(s.fewest, s.most).Draw(t, "ranks"),
		schedule: rapid.Uint64Range(0, schedules-1).Draw(t, "schedule"),
		explore:  s.explore && !Launched(),
	}
	if s.ranks != 0 {
		j.ranks = s.ranks
	}
	if !j.explore {
		j.schedule = 0
	}
	data, err := encode(s.draw(t, j.ranks))
	if err != nil {
		s.refused = err
	}
	key := fmt.Sprintf("%d %d %s", j.ranks, j.schedule, data)
	failed := s.known[key]
	if failed == nil && s.refused == nil && !s.outOfTime() {
		failed = s.judge(j, data)
	}
	if failed != nil {
		s.known[key], s.last = failed, failed
		t.Fatal("the property fails") // rapid shrinks only while the text stays the same
	}
}

// outOfTime leaves time to report before go test kills the binary.
func (s *search[Case]) outOfTime() bool {
	if t, ok := s.t.(interface{ Deadline() (time.Time, bool) }); ok {
		deadline, set := t.Deadline()
		s.late = s.late || set && time.Until(deadline) < time.Second+2*s.longest
	}
	return s.late
}

// judge returns a trial of the case that failed in the right way, or nil.
func (s *search[Case]) judge(j embeddedJob, data []byte) *trial {
	tries := 1
	// The first case may be a replay of one that failed on a retry.
	if j.explore && (s.lucky || s.cases == 0) {
		tries = retries
	}
	if s.known == nil {
		s.cases++
	}
	for ; tries > 0; tries, j.schedule = tries-1, j.schedule+1 {
		failures := s.run(j, data)
		if failures != nil && s.known == nil {
			failures = s.pin(j, data, failures)
		}
		if failures == nil {
			continue
		}
		text := s.words(data)
		if failures = slices.DeleteFunc(failures, func(f failure) bool { return f.kind(text) != s.kind }); len(failures) > 0 {
			s.probe(j, data)
			return &trial{j, data, failures}
		}
	}
	return nil
}

// pin takes note of the first failure, and returns it unless it proves false.
func (s *search[Case]) pin(j embeddedJob, data []byte, failures []failure) []failure {
	if failures[0].Deadlock && !s.patient {
		// A timer, or a goroutine from outside the job, may yet wake the ranks.
		if j.patient = true; s.run(j, data) == nil {
			s.patient = true
			return nil
		}
	}
	s.kind, s.known = failures[0].kind(s.words(data)), map[string]*trial{}
	return failures
}

// probe tries a failing case on some new schedules, until one case has passed.
func (s *search[Case]) probe(j embeddedJob, data []byte) {
	for i := 0; j.explore && i < retries && !s.lucky && !s.outOfTime(); i++ {
		j.schedule = uint64(len(s.known)*retries + i)
		s.lucky = s.run(j, data) == nil
	}
}

func (s *search[Case]) words(data []byte) string {
	tc, _ := decode[Case](data)
	return fmt.Sprint(tc)
}

func (s *search[Case]) run(j embeddedJob, data []byte) []failure {
	defer func(start time.Time) { s.longest = max(s.longest, time.Since(start)) }(time.Now())
	if Launched() {
		launched.tell(order{Case: data})
		return s.runLaunched(data)
	}
	j.patient = j.patient || s.patient
	return j.run(s.body(data))
}

func (s *search[Case]) body(data []byte) func(*comm.Comm) error {
	return func(c *comm.Comm) error {
		tc, _ := decode[Case](data)
		return s.property(c, tc)
	}
}

func (s *search[Case]) runLaunched(data []byte) []failure {
	return launched.run(s.t, s.body(data), *timeout, func() string {
		return fmt.Sprintf("\nThe case is %s\nTo shrink it on embedded ranks, pass -run=%q -rapid.seed=%s%s",
			s.show(s.ranks, data), regexp.QuoteMeta(s.t.Name()), flagValue("rapid.seed"), s.ranksFlag())
	})
}
