package site

import (
	"fmt"
	"runtime"
	"testing"
)

func TestHereFindsTheCallersLine(t *testing.T) {
	_, _, before, _ := runtime.Caller(0)
	call, line := Here()
	if want := fmt.Sprint("site_test.go:", before+1); call != "comm: call" || line != want {
		t.Errorf("got %q at %q, want no name at %q", call, line, want)
	}
}

//go:noinline
func captureAt(depth int, s *Stack) {
	if depth == 0 {
		s.Capture()
	} else {
		captureAt(depth-1, s)
	}
}

func TestACaptureReplacesTheWholeStack(t *testing.T) {
	var s Stack
	if captureAt(2*depth, &s); s[depth-1] == 0 {
		t.Errorf("a deep stack left room: %x", s)
	}
	if captureAt(0, &s); s[0] == 0 || s[depth-1] != 0 {
		t.Errorf("a shallow stack is %x", s)
	}
}

func TestAnEmptyStackHasNoLine(t *testing.T) {
	if _, line := new(Stack).Resolve(); line != "unknown line" {
		t.Errorf("got %q", line)
	}
}

func TestOnlyWhatUsersCanCallHasAName(t *testing.T) {
	for function, want := range map[string]string{
		"comm.Send[...]":          "Send",
		"comm.(*Comm).Split":      "Split",
		"dist/algo.Sort[...]":     "algo.Sort",
		"comm.send[...]":          "",
		"comm.Barrier.deferwrap1": "",
		"internal/bind.Send[...]": "",
	} {
		if got := Short(exportedName(module + function)); got != want {
			t.Errorf("%s: got %q, want %q", function, got, want)
		}
	}
}

func TestExamplesAndTestsAreUsersOfTheLibrary(t *testing.T) {
	for _, c := range []struct {
		function, file string
		want           bool
	}{
		{module + "comm.Send", "send.go", true},
		{module + "comm.TestSend", "send_test.go", false},
		{module + "examples/cg.solve", "solve.go", false},
		{module + "bench/messages.best", "rank.go", false},
		{"main.main", "main.go", false},
	} {
		if got := inLibrary(runtime.Frame{Function: c.function, File: c.file}); got != c.want {
			t.Errorf("%s: got %v", c.function, got)
		}
	}
}
