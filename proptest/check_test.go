package proptest_test

import (
	"errors"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/pipe"
	"github.com/mpipe-go/mpipe/proptest"
)

const skipped = "skipped"

// A spy keeps the report of a check that is meant to fail.
type spy struct {
	*testing.T
	report   string
	deadline time.Time
}

func (s *spy) Fatal(args ...any)                 { s.report = fmt.Sprint(args...); runtime.Goexit() }
func (s *spy) Fatalf(format string, args ...any) { s.Fatal(fmt.Sprintf(format, args...)) }
func (s *spy) Skipf(string, ...any)              { s.Fatal(skipped) }
func (s *spy) Deadline() (time.Time, bool)       { return s.deadline, !s.deadline.IsZero() }

func setFlag(t *testing.T, name, value string) {
	t.Helper()
	old := flag.Lookup(name).Value.String()
	t.Cleanup(func() { _ = flag.Set(name, old) })
	if err := flag.Set(name, value); err != nil {
		t.Fatal(err)
	}
}

func watch(t *testing.T) *spy {
	setFlag(t, "rapid.nofailfile", "true")
	setFlag(t, "rapid.seed", "1")
	setFlag(t, "rapid.checks", "100")
	setFlag(t, "test.short", "false")
	setFlag(t, "rapid.shrinktime", "2m")
	return &spy{T: t}
}

func check[Case any](s *spy, draw func(*rapid.T, int) Case, property func(*comm.Comm, Case) error, opts ...proptest.Option) *spy {
	done := make(chan struct{})
	s.report = ""
	go func() {
		defer close(done)
		proptest.Check(s, draw, property, opts...)
	}()
	<-done
	return s
}

// says checks the report, which under a launcher only rank 0 has in full.
func (s *spy) says(phrases ...string) {
	s.Helper()
	if s.report == skipped {
		s.Skip("it needs another number of ranks")
	}
	if s.report == "see the report of rank 0" {
		return
	}
	for _, phrase := range phrases {
		if !strings.Contains(s.report, phrase) {
			s.Errorf("the report lacks %q:\n%s", phrase, s.report)
		}
	}
}

func (s *spy) passes() {
	if s.Helper(); s.report != "" && s.report != skipped {
		s.Error(s.report)
	}
}

func embeddedOnly(t *testing.T) {
	if proptest.Launched() {
		t.Skip("it is about embedded ranks")
	}
}

var lists = proptest.PerRank(rapid.SliceOfN(rapid.IntRange(0, 200), 0, 3))

func nothing(t *rapid.T, _ int) bool { return rapid.Bool().Draw(t, "unused") }

// faultOnRank2 fails before collectives that the others then wait in.
func faultOnRank2(c *comm.Comm, xs [][]int) error {
	if c.Rank() == 2 && slices.ContainsFunc(xs[2], func(x int) bool { return x >= 100 }) {
		return fmt.Errorf("cannot handle %v", xs[2])
	}
	for range 2 {
		if _, err := comm.AllgatherSlice(c, nil, xs[c.Rank()]); err != nil {
			return errors.New("a consequence")
		}
	}
	return nil
}

func TestFaultOnOneRankShrinks(t *testing.T) {
	want, ranks := "3 ranks with\n\t{{}, {}, {100}}\n", proptest.Ranks(1, 5)
	if proptest.Launched() {
		want, ranks = "4 ranks with\n\t{{}, {}, {100}, {}}\n", proptest.Ranks(4, 4)
	}
	s := check(watch(t), lists, faultOnRank2, ranks)
	s.says(want+"rank 2: cannot handle [100]\nTo replay", "-rapid.seed=")
}

func TestSeedReplays(t *testing.T) {
	embeddedOnly(t)
	s := check(watch(t), lists, faultOnRank2)
	_, first, _ := strings.Cut(s.report, "shrinks to")
	setFlag(t, "rapid.seed", regexp.MustCompile(`-rapid.seed=(\d+)`).FindStringSubmatch(first)[1])
	check(s, lists, faultOnRank2).says("failed on case 1, which shrinks to" + first)
}

func TestVaryingMessageShrinks(t *testing.T) {
	embeddedOnly(t)
	check(watch(t), lists, func(c *comm.Comm, xs [][]int) error {
		if c.Rank() == 0 && len(xs[0]) >= 2 {
			return fmt.Errorf("at %p, %d is %q", &xs, rand.Int(), time.Now())
		}
		return nil
	}).says("\t{{0, 0}")
}

func TestFailureThatComesAndGoesIsReported(t *testing.T) {
	embeddedOnly(t)
	calls := 0
	check(watch(t), nothing, func(c *comm.Comm, _ bool) error {
		if c.Rank() == 0 {
			if calls++; calls == 20 {
				return errors.New("just once")
			}
		}
		return nil
	}).says("rank 0: just once", "-rapid.seed=")
}

func TestShrinkingKeepsToTheFirstBug(t *testing.T) {
	embeddedOnly(t)
	draw := func(t *rapid.T, _ int) int { return rapid.IntRange(0, 1000).Draw(t, "x") }
	found := false
	check(watch(t), draw, func(c *comm.Comm, x int) error {
		switch {
		case c.Rank() != 0:
		case x >= 50:
			found = true
			return fmt.Errorf("%d is too large", x)
		case found:
			return fmt.Errorf("%d is too small", x)
		}
		return nil
	}).says("50 is too large")
}

func TestCaseDataInTheMessageShrinks(t *testing.T) {
	embeddedOnly(t)
	draw := func(t *rapid.T, _ int) string { return rapid.StringMatching(`[x-z]+`).Draw(t, "name") }
	check(watch(t), draw, func(_ *comm.Comm, name string) error {
		if len(name) > 2 {
			return fmt.Errorf("%s is too long", name)
		}
		return nil
	}).says(`"xxx"`)
}

func TestShrinkingCutShortKeepsRanksInStep(t *testing.T) {
	s := watch(t)
	setFlag(t, "rapid.shrinktime", "1ms")
	check(s, lists, faultOnRank2, proptest.Ranks(3, 8)).says("rank 2: cannot handle")
	proptest.Run(t, comm.Barrier)
}

func TestDeadlineIsNoPass(t *testing.T) {
	s := watch(t)
	s.deadline = time.Now()
	check(s, lists, func(*comm.Comm, [][]int) error { return nil }).says("time for only 0 cases")
}

func TestGeneratorFailuresReleaseTheRanks(t *testing.T) {
	s, pass := watch(t), func(*comm.Comm, int) error { return nil }
	check(s, func(*rapid.T, int) int { panic("in the generator") }, pass).says("in the generator")
	check(s, func(*rapid.T, int) int { s.Fatal("the test gives up"); return 0 }, pass).says("gives up")
	check(s, func(t *rapid.T, _ int) int { t.SkipNow(); return 0 }, pass).says("only generated 0 valid")
	check(s, func(*rapid.T, int) int { return 0 }, pass, proptest.Ranks(3, 2)).says("no range")
	proptest.Run(t, comm.Barrier)
}

type link struct{ next *link }

func TestCasesThatCannotTravel(t *testing.T) {
	s, cycle := watch(t), new(link)
	cycle.next = cycle
	refuse(s, cycle, "cycle")
	refuse(s, struct{ f func() }{func() {}}, "type func()")
	refuse(s, []any{1}, "type interface {}")
	refuse(s, map[int]chan int{1: make(chan int)}, "type chan int")
}

func refuse[T any](s *spy, x T, phrase string) {
	s.Helper()
	check(s, func(*rapid.T, int) T { return x }, func(*comm.Comm, T) error { return nil }).says("cannot travel", phrase)
}

func TestEachRankHasAnExactCopy(t *testing.T) {
	type awkward struct {
		zero        float64
		none, empty []int
		table       map[string]*[2]link
		text        string
		f           func()
		scribble    []int
	}
	build := func() awkward {
		return awkward{math.Copysign(0, -1), nil, []int{}, map[string]*[2]link{"a": {{new(link)}}, "": nil}, "\xff", nil, []int{0}}
	}
	s := watch(t)
	setFlag(t, "rapid.checks", "2")
	check(s, func(*rapid.T, int) awkward { return build() }, func(c *comm.Comm, tc awkward) error {
		exact := reflect.DeepEqual(tc, build()) && math.Signbit(tc.zero)
		tc.scribble[0]++
		if err := comm.Barrier(c); err != nil || exact && tc.scribble[0] == 1 {
			return err
		}
		return fmt.Errorf("got %+v", tc)
	}, proptest.Ranks(2, 8)).passes()
	check(s, func(*rapid.T, int) awkward { return build() }, func(*comm.Comm, awkward) error { return errors.New("no") }).
		says(`{zero: -0, empty: {}, table: {"": nil, "a": &{{next: &{}}, {}}}, text: "\xff", scribble: {0}}`)
}

func TestStrayMessagesStayInTheirCase(t *testing.T) {
	if !proptest.Launched() {
		t.Skip("embedded ranks share nothing between cases")
	}
	pass := func(values ...int) func(*comm.Comm, bool) error {
		return func(c *comm.Comm, _ bool) (err error) {
			for _, v := range values {
				err = errors.Join(err, comm.SendValue(c, v, (c.Rank()+1)%c.Size(), 0))
			}
			if got, _, recvErr := comm.RecvValue[int](c, comm.AnySource, 0); got != values[0] {
				return errors.Join(err, recvErr, fmt.Errorf("got %d, not %d", got, values[0]))
			}
			return err
		}
	}
	s := watch(t)
	setFlag(t, "rapid.checks", "2")
	for round := range 10 {
		check(s, nothing, pass(round, -1)).says("was never received")
		check(s, nothing, pass(round)).passes()
	}
}

func TestPanicShrinks(t *testing.T) {
	embeddedOnly(t)
	check(watch(t), lists, func(c *comm.Comm, xs [][]int) error {
		if c.Rank() == 1 {
			_ = make([]int, 3)[len(xs[1])]
		}
		return comm.Barrier(c)
	}).says("2 ranks with\n\t{{}, {0, 0, 0}}\nrank 1: panic: runtime error: index out of range", "check_test.go")
}

func TestForgottenRequestFails(t *testing.T) {
	embeddedOnly(t)
	check(watch(t), nothing, func(c *comm.Comm, _ bool) error {
		comm.Irecv(c, pipe.Of([]int{0}), 0, 0)
		return nil
	}).says("1 rank with", "without waiting")
}

func TestEndlessCaseFails(t *testing.T) {
	embeddedOnly(t)
	s := watch(t)
	setFlag(t, "proptest.timeout", "20ms")
	check(s, nothing, func(c *comm.Comm, _ bool) (err error) {
		for err == nil {
			_, _, err = comm.Iprobe[int](c, 0, 0)
		}
		return err
	}, proptest.Ranks(1, 1)).says("not finished after 20ms")
}
