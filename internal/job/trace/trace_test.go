package trace

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func eventsOf(t *testing.T, text []byte) []chromeEvent {
	t.Helper()
	var trace struct{ TraceEvents []chromeEvent }
	if err := json.Unmarshal(text, &trace); err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	return slices.DeleteFunc(trace.TraceEvents, func(e chromeEvent) bool { return e.Phase == "M" })
}

func TestCallsFromOneLineAreSummedUntilStop(t *testing.T) {
	r := NewRecorder(0)
	for i := range 5 {
		if i == 3 {
			r.Stop()
		}
		r.Record(time.Now(), 8)
	}
	if s := r.log.Sites; len(s) != 1 || s[0].Calls != 3 || s[0].Bytes != 24 || !strings.HasPrefix(s[0].Line, "trace_test.go:") {
		t.Errorf("got %+v", s)
	}
}

func TestJoinedRecordingsMakeOneFile(t *testing.T) {
	var joined []byte
	for rank := range 2 {
		r := NewRecorder(rank)
		r.Record(time.Now(), 10+rank)
		joined = append(joined, r.Stop()...)
	}
	dir := t.TempDir()
	if err := WriteAlone(filepath.Join(dir, "run.json"), 7, joined); err != nil {
		t.Fatal(err)
	}
	text, err := os.ReadFile(filepath.Join(dir, "run.7.json"))
	if err != nil {
		t.Fatal(err)
	}
	if e := eventsOf(t, text); len(e) != 2 || e[0].Rank != 1 || e[0].Args.Bytes != 10 || e[1].Rank != 2 || e[1].Args.Bytes != 11 {
		t.Errorf("got %+v", e)
	}
	for file, recordings := range map[string][]byte{"cut.json": joined[:len(joined)-1], "absent/run.json": joined} {
		if err := Write(filepath.Join(dir, file), recordings); err == nil || !strings.Contains(err.Error(), Var) {
			t.Errorf("%s: got %v", file, err)
		}
	}
}

func TestOverlappingCallsGetLanesOfTheirOwn(t *testing.T) {
	// Calls are recorded as they end, so the longest comes after those within it.
	calls := []event{{Start: 2000, Time: 1000}, {Start: 3000, Time: 1000}, {Start: 1000, Time: 4000}, {Start: 5000, Time: 1000}}
	var text bytes.Buffer
	if err := timeline(&text, []log{{Sites: []total{{}}, Events: calls}}); err != nil {
		t.Fatal(err)
	}
	var got [][2]int
	for _, e := range eventsOf(t, text.Bytes()) {
		got = append(got, [2]int{int(e.Start), e.Lane})
	}
	if want := [][2]int{{0, 1}, {1, 2}, {2, 2}, {4, 1}}; !slices.Equal(got, want) {
		t.Errorf("got starts and lanes %v, want %v", got, want)
	}
}

func TestTheSummaryNamesTheSlowestRank(t *testing.T) {
	send := func(d time.Duration) total { return total{Call: "Send", Line: "a.go:1", Calls: 1, Bytes: 8, Time: d} }
	barrier := total{Call: "Barrier", Line: "a.go:2", Calls: 1, Time: time.Millisecond}
	got := strings.Join(strings.Fields(summary([]log{
		{Rank: 4, Sites: []total{barrier, send(time.Second)}, Events: make([]event, 2), Dropped: 1},
		{Rank: 5, Sites: []total{send(3 * time.Second)}},
	}, "run.json")), " ")
	for _, want := range []string{"Send a.go:1 2 16 2s 3s rank 5 1.50 Barrier a.go:2 1 0 500µs 1ms rank 4 2.00", "leaves out 1"} {
		if !strings.Contains(got, want) {
			t.Errorf("%q lacks %q", got, want)
		}
	}
}
