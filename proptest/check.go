package proptest

import (
	"flag"
	"fmt"
	"regexp"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/mpipe-go/mpipe/comm"
)

var (
	fixedRanks = flag.Int("proptest.ranks", 0, "proptest: the number of embedded ranks (0 to draw it)")
	timeout    = flag.Duration("proptest.timeout", time.Minute, "proptest: how long one case may run")
)

// An Option changes how [Check] runs its cases.
type Option func(*settings)

type settings struct {
	fewest, most int
	explore      bool
}

// Ranks sets the range from which the number of embedded ranks is drawn, by
// default 1 to 5. Under a launcher the test is skipped if it started fewer
// ranks than that, or more than a range that was set.
func Ranks(fewest, most int) Option {
	return func(s *settings) { s.fewest, s.most = fewest, most }
}

// NoExplore has embedded ranks buffer and match messages as they do in a
// program, by size and by timing. A seed then replays the case, but not a race.
func NoExplore() Option { return func(s *settings) { s.explore = false } }

const defaultMost = 5

// Check fails the test if it finds a case for which property returns an error
// on some rank. It prints a minimal such case, the rank, and a seed to replay.
//
// draw makes one case for a number of ranks, taking all its randomness from t.
// Each rank gets its own copy, exact but for the sharing of memory. A case
// cannot hold functions, channels, interface values or cycles.
//
// On embedded ranks, a panic or a deadlock is a failure like any other, and
// each case draws whether standard sends buffer and in which order receives
// from any source match. Under a launcher, a panic or ranks that stay stuck end
// the job, with the case printed.
//
// The flags of package rapid apply, such as -rapid.checks and -rapid.seed.
func Check[Case any](t testing.TB, draw func(t *rapid.T, ranks int) Case, property func(c *comm.Comm, tc Case) error, opts ...Option) {
	t.Helper()
	s := &search[Case]{t: t, draw: draw, property: property, settings: settings{fewest: 1, explore: true}, ranks: *fixedRanks}
	for _, opt := range opts {
		opt(&s.settings)
	}
	if s.fewest < 1 || s.most != 0 && s.most < s.fewest {
		t.Fatalf("proptest: Ranks(%d, %d) is no range of numbers of ranks", s.fewest, s.most)
	}
	if Launched() {
		s.ranks = launchedSize(t)
	}
	if s.ranks != 0 && (s.ranks < s.fewest || s.most != 0 && s.ranks > s.most) {
		t.Skipf("it does not run on %d ranks", s.ranks)
	}
	if s.most == 0 {
		s.most = max(s.fewest, defaultMost)
	}

	// Shrinking stops by the clock, so ranks that each ran rapid would part ways.
	if Launched() && launched.hub.Rank() != 0 {
		s.follow()
		return
	}
	failed := true
	if Launched() {
		defer func() { launched.tell(order{Failed: failed}) }()
	}
	r := &reporter{TB: t}
	rapid.Check(r, s.try)
	if report := s.report(r.complaint); report != "" {
		t.Fatal(report)
	}
	failed = false
	t.Logf("passed %d cases", s.cases)
}

// follow runs the cases that rank 0 sends.
func (s *search[Case]) follow() {
	o := launched.listen()
	for ; o.Case != nil; o = launched.listen() {
		s.runLaunched(o.Case)
	}
	if o.Failed {
		s.t.Fatal("see the report of rank 0")
	}
}

// A reporter takes rapid's verdict in place of the test. Not being a
// *testing.T, it also keeps rapid from passing early near the test's deadline.
type reporter struct {
	testing.TB
	complaint string
}

func (r *reporter) Errorf(format string, args ...any) { r.complaint = fmt.Sprintf(format, args...) }
func (r *reporter) Failed() bool                      { return r.complaint != "" }
func (r *reporter) FailNow()                          {}

// Logf and Log keep rapid's account of each draw for those who ask for it.
func (r *reporter) Logf(format string, args ...any) { r.Log(fmt.Sprintf(format, args...)) }

func (r *reporter) Log(args ...any) {
	if flagValue("rapid.v") == "true" || flagValue("rapid.debug") == "true" {
		r.TB.Log(args...)
	}
}

var replayFlags = regexp.MustCompile(`reproduce, specify (.*)`)

// report returns why the check failed, or "".
func (s *search[Case]) report(complaint string) string {
	switch {
	case s.refused != nil:
		return "proptest: " + s.refused.Error()
	case s.last == nil && s.late:
		return fmt.Sprintf("proptest: the test's deadline left time for only %d cases: raise -timeout or lower -rapid.checks", s.cases)
	case s.last == nil:
		return complaint
	}
	text := fmt.Sprintf("failed on case %d, which shrinks to %s\n%s", s.cases, s.show(s.last.job.ranks, s.last.data), summary(s.last.failures))
	if s.lucky {
		text += "\nIt passes on some runs: it may depend on which sends buffer, or on which message a receive from any source gets"
	}
	if flags := replayFlags.FindStringSubmatch(complaint); flags != nil {
		text += "\nTo replay it, pass " + flags[1] + s.ranksFlag()
	}
	return text
}

func (s *search[Case]) show(ranks int, data []byte) string {
	tc, _ := decode[Case](data)
	unit := "ranks"
	if ranks == 1 {
		unit = "rank"
	}
	return fmt.Sprintf("%d %s with\n\t%s", ranks, unit, describe(tc))
}

func (s *search[Case]) ranksFlag() string {
	if s.ranks == 0 {
		return ""
	}
	return fmt.Sprintf(" -proptest.ranks=%d", s.ranks)
}
