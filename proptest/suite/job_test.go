package suite_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/testing/mpitest"
	"github.com/mpipe-go/mpipe/pipe"
	"github.com/mpipe-go/mpipe/proptest"
)

// These tests are about how a whole job ends, so each case is a job of its own.

const jobRanks = 3

// A jobStep is a message, an Allreduce, or the freeing of the ranks' communicator
// and the making of another.
type jobStep struct {
	Kind     string
	From, To int
	// Long says that a message is sent synchronously, and that a sum is too long
	// for the agreement to carry.
	Long bool
}

// A wholeJob is a correct list of steps, but for what Rank does at step At.
type wholeJob struct {
	Steps    []jobStep
	Slip     string
	Rank, At int
}

var slips = []string{"none", "returns", "gives up on sums", "skips a receive", "gives up on a receive", "receives in vain"}

func wholeJobs(slip string) *rapid.Generator[wholeJob] {
	return rapid.Custom(func(t *rapid.T) wholeJob {
		j := wholeJob{Slip: slip}
		for range 1 + upTo(t, "steps", 6) {
			from := upTo(t, "from", jobRanks-1)
			j.Steps = append(j.Steps, jobStep{
				pick(t, "kind", "message", "message", "sum", "renew"), from, (from + 1 + upTo(t, "to", 1)) % jobRanks, oneIn(t, "long", 3),
			})
		}
		j.At = upTo(t, "at", len(j.Steps)-1)
		s := &j.Steps[j.At]
		if j.Rank = s.To; strings.HasSuffix(slip, "a receive") {
			s.Kind, s.Long = "message", false
		} else if slip == "gives up on sums" {
			s.Kind = "sum"
		}
		return j
	})
}

// outcome is the class of the job's error.
func (j wholeJob) outcome() error {
	switch j.Slip {
	case "skips a receive":
		return comm.ErrMismatch
	case "receives in vain":
		return comm.ErrDeadlock
	case "returns":
		rest := j.Steps[j.At:]
		if slices.ContainsFunc(rest, func(s jobStep) bool { return s.Kind != "message" || s.From == j.Rank || s.To == j.Rank && s.Long }) {
			return comm.ErrDeadlock
		}
		return comm.ErrMismatch // the step's own message is lost
	}
	return nil
}

func (j wholeJob) run(world *comm.Comm) error {
	ended, cancel := context.WithCancel(context.Background())
	cancel()
	c, err := world.Dup()
	for i := 0; err == nil && i < len(j.Steps); i++ {
		s, me, tag, slip := j.Steps[i], world.Rank(), comm.Tag[int](i), "none"
		if me == j.Rank && (i == j.At || j.Slip == "gives up on sums") {
			slip = j.Slip
		}
		switch {
		case slip == "returns":
			return nil
		case slip == "receives in vain":
			_, _, err = comm.RecvValue[int](c, s.From, 99)
		case s.Kind == "renew":
			_ = c.Free() // a lost message fails the job all the same
			c, err = world.Dup()
		case s.Kind == "sum":
			terms := slices.Repeat([]int{me}, map[bool]int{false: 1, true: 5000}[s.Long])
			if slip == "gives up on sums" {
				_ = comm.Allreduce(c.WithContext(ended), pipe.Of(terms), pipe.Of(terms), comm.Sum)
				continue
			}
			time.Sleep(time.Millisecond) // so that a rank that gives up is ahead
			err = cmp.Or(comm.Allreduce(c, pipe.Of(terms), pipe.Of(terms), comm.Sum), expect("the sum", terms[0], 3))
		case me == s.From && s.Long:
			err = comm.Ssend(c, pipe.Of([]int{i}), s.To, tag)
		case me == s.From:
			err = comm.SendValue(c, i, s.To, tag)
		case me != s.To || slip == "skips a receive":
		case slip == "gives up on a receive":
			_, _, _ = comm.RecvValue(c.WithContext(ended), s.From, tag)
		default:
			var got int
			got, _, err = comm.RecvValue(c, s.From, tag)
			err = cmp.Or(err, expect("the message", got, i))
		}
	}
	return err
}

func (j wholeJob) check(opts ...comm.Option) error {
	err, want := comm.Run(j.run, append(opts, comm.Ranks(jobRanks))...), j.outcome()
	if !errors.Is(err, want) || want != nil && !strings.Contains(err.Error(), "job_test.go") && !strings.Contains(err.Error(), "never received") {
		return fmt.Errorf("%+v ended with %q, want %q", j, fmt.Sprint(err), fmt.Sprint(want))
	}
	return nil
}

func TestJobsEndAsTheyShould(t *testing.T) {
	if proptest.Launched() {
		t.Skip("it runs jobs of its own")
	}
	hasty := job.Option[comm.Option](func(c *job.Config) { c.Grace = 4 * time.Millisecond })
	rapid.Check(t, func(t *rapid.T) {
		if err := wholeJobs(pick(t, "slip", slips...)).Draw(t, "job").check(hasty); err != nil {
			t.Fatal(err)
		}
	})
}

// jobVar has the seed of the job that TestMain runs in place of the tests.
const jobVar = "TEST_WHOLE_JOB"

func runWholeJob(text string) {
	seed := get(strconv.Atoi(text))
	must(wholeJobs(slips[seed%len(slips)]).Example(seed).check())
	fmt.Println("as it should")
}

// Each case is a launch, and a deadlock takes seconds, so there are few.
func TestJobsEndAsTheyShouldUnderMPI(t *testing.T) {
	first := int(setting("seed").Get().(uint64) % 1000 * uint64(len(slips)))
	mpitest.Each(t, func(t *testing.T, l mpitest.Launcher) {
		for seed := first; seed < first+max(len(slips), setting("checks").Get().(int)/10); seed++ {
			r := l.Run(t, jobRanks, []string{jobVar + "=" + strconv.Itoa(seed)}, os.Args[0])
			if r.Status != 0 || strings.Count(r.Stdout, "as it should") != jobRanks {
				t.Errorf("with %s=%d: %v", jobVar, seed, r)
			}
		}
	})
}
