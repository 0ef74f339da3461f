package comm_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/internal/testing/mpitest"
	"github.com/mpipe-go/mpipe/proptest"
)

func TestTrace(t *testing.T) {
	mpitest.All(t, func(t *testing.T, l mpitest.Launcher) {
		file := filepath.Join(t.TempDir(), `a "trace".json`)
		r := program(t, l, "hello", 3, "MPIPE_TRACE="+file)
		summary := regexp.MustCompile(`(?m)^Bcast +programs_test.go:\d+ +3 +3145728 +\S+ +\S+ +rank \d +\d\.\d\d$`)
		if r.Status != 0 || len(summary.FindAllString(r.Stderr, -1)) != 1 {
			t.Fatal(r)
		}
		if got := traced(t, file); got != "rank 0 AllreduceValue Bcast rank 1 AllreduceValue Bcast rank 2 AllreduceValue Bcast" {
			t.Error(got)
		}
		if l.Path != "" {
			succeeds(t, program(t, l, "hello", 2, "MPIPE_TRACE="+file, "TEST_UNCHECKED=1"))
			if got := traced(t, strings.Replace(file, ".json", ".1.json", 1)); got != "rank 1 AllreduceValue Bcast" {
				t.Error(got)
			}
		}
		if r := program(t, l, "hello", 2, "MPIPE_TRACE="+filepath.Join(file, "below a file")); r.Status == 0 || !strings.Contains(r.Stderr, "MPIPE_TRACE") {
			t.Error(r)
		}
	})
}

func TestTraceShowsACollectiveInTheBackground(t *testing.T) {
	if proptest.Launched() {
		t.Skip("it runs a job of its own")
	}
	file := filepath.Join(t.TempDir(), "trace.json")
	t.Setenv("MPIPE_TRACE", file)
	err := comm.Run(func(c *comm.Comm) (err error) {
		// Unlike Wait, Test never runs the collective itself.
		for request, done := comm.Ibarrier(c), false; !done; {
			_, done, err = request.Test()
		}
		return err
	}, comm.Ranks(1))
	if got := traced(t, file); err != nil || !strings.Contains(got, "Ibarrier in the background") {
		t.Error(got, err)
	}
}

// traced lists the processes and calls of a trace.
func traced(t *testing.T, file string) string {
	t.Helper()
	var trace struct {
		TraceEvents []struct {
			Name, Ph string
			Args     struct{ Name string }
		}
	}
	text, err := os.ReadFile(file)
	if err == nil {
		err = json.Unmarshal(text, &trace)
	}
	if err != nil {
		t.Fatal(err)
	}
	var names []string
	for _, e := range trace.TraceEvents {
		names = append(names, map[string]string{"M": e.Args.Name, "X": e.Name}[e.Ph])
	}
	return strings.Join(names, " ")
}
