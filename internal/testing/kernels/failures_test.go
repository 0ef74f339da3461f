package kernels

import (
	"cmp"
	"embed"
	"errors"
	"fmt"
	"math"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/kernel"
)

//go:embed language.go patterns.go failures.go shapes/shapes.go
var sources embed.FS

// lineOf returns the file and the number of the line that ends in a comment.
func lineOf(file, comment string) string {
	before, _, found := strings.Cut(string(must(sources.ReadFile(file))), " // "+comment+"\n")
	if !found {
		panic("no line is marked " + comment)
	}
	return fmt.Sprintf("%s:%d", path.Base(file), 1+strings.Count(before, "\n"))
}

func wantErr(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v, want one with %q", err, text)
	}
}

// wantFailure checks the error of a launch, which on a device may come at the next fence.
func (s suite[B]) wantFailure(t *testing.T, err error, text string) {
	t.Helper()
	err = cmp.Or(err, s.q.Fence())
	if wantErr(t, err, text); !errors.Is(err, kernel.ErrFailed) {
		t.Errorf("%v is not ErrFailed", err)
	}
}

func (s suite[B]) AffineIndexOutOfRange(t *testing.T) {
	out, x := must(device.NewView[float64](s.q, 5)), must(device.NewView[float64](s.q, 10))
	for _, c := range []struct{ step, offset, terms, bad int }{
		{2, 0, 2, 0}, {-2, 8, 2, 0}, {1, 1000, 0, 0},
		{2, 0, 3, 10}, {-2, 7, 1, -1}, {0, math.MinInt, 1, math.MinInt},
		{1 << 62, 0, 1, 1 << 62}, // the last index wraps round to 0
	} {
		err := runAffine(s.q, kernel.Range(5), out, x, c.step, c.offset, c.terms)
		if c.bad == 0 {
			check(t, cmp.Or(err, s.q.Fence()))
		} else {
			s.wantFailure(t, err, fmt.Sprintf("affine: %s: index out of range [%d] with length 10", lineOf("failures.go", "affine"), c.bad))
		}
	}
	cube := must(device.NewView[float32](s.q, 4, 4, 4))
	s.wantFailure(t, runSmooth(s.q, kernel.Range(3, 4, 3), must(device.NewView[float32](s.q, 4, 4, 4)), cube), lineOf("language.go", "smooth")+": index out of range [-1] with length 4")
	check(t, runSmooth(s.q, kernel.Range(100, 0, 100), cube, cube))
}

func (s suite[B]) AnIndexAfterAReturnIsNotChecked(t *testing.T) {
	out := must(device.NewView[float64](s.q, 4))
	check(t, runDifferences(s.q, kernel.Range(4), out, upload(s.q, []float64{1, 2, 4, 8})))
	wantView(t, out, []float64{-2, -2, -4, 0})
}

func (s suite[B]) ComputedIndexOutOfRange(t *testing.T) {
	const n = 61
	out, x := must(device.NewView[float64](s.q, n)), upload(s.q, []float64{7, 8})
	for _, place := range []int{0, 29, n - 1} {
		at := tabulate(n, func(i int) int32 { return int32(i%3 - 1) })
		at[place] = 1 << 30
		s.wantFailure(t, runLookup(s.q, kernel.Range(n), out, x, upload(s.q, at)), lineOf("failures.go", "lookup")+": index out of range [1073741824] with length 2")
		// The queue is good again, and an index that is never used is no error.
		at[place] = -1
		check(t, cmp.Or(out.Fill(6), runLookup(s.q, kernel.Range(n), out, x, upload(s.q, at))))
		wantView(t, out, tabulate(n, func(i int) float64 { return float64(7 + at[i]) }))
	}
}

func (s suite[B]) IndexOutOfRangeInAnInnerLoop(t *testing.T) {
	out, x, at := must(device.NewView[float64](s.q, 3)), upload(s.q, []float64{1, 10}), []int32{0, 1, 1, 0, 1, 1, 1, 0, 0}
	sums := func(starts ...int32) error {
		return runRowSums(s.q, kernel.Range(3), out, x, upload(s.q, starts), upload(s.q, at))
	}
	// An empty row may start anywhere.
	check(t, sums(2, 9, -5, math.MinInt32))
	wantView(t, out, []float64{43, 0, 0})
	s.wantFailure(t, sums(0, 2, 2, 10), lineOf("failures.go", "row")+": index out of range [9] with length 9")
	s.wantFailure(t, sums(0, -1, 2, 2), lineOf("failures.go", "row")+": index out of range [-1] with length 9")
	at[6], at[7] = -1<<30, 5
	s.wantFailure(t, sums(0, 1, 1, 9), lineOf("failures.go", "term")+": index out of range [-1073741824] with length 2")
}

func (s suite[B]) WildBounds(t *testing.T) {
	room := must(device.NewView[float64](s.q, 8))
	check(t, room.Fill(3))
	for _, ends := range [][]int{{1 << 60, 4}, {0, math.MinInt}} {
		s.wantFailure(t, runWildBounds(s.q, kernel.Range(1), room.Slice(0, 0, 4), upload(s.q, ends)), "index out of range")
	}
	wantView(t, room, slices.Repeat([]float64{3}, 8))
}

// No data leaves a device after a kernel has failed there, until a fence has reported that.
func (s suite[B]) AFailureStopsLaterCopies(t *testing.T) {
	if device.IsHost[B]() {
		t.Skip("on the host the launch itself fails")
	}
	out, other := must(device.NewView[float64](s.q, 1)), upload(s.q, []int{1})
	check(t, runLookup(s.q, kernel.Range(1), out, out, upload(s.q, []int32{4})))
	for _, err := range []error{device.Copy(device.ViewOf([]float64{0}), out), device.Copy(device.ViewOf([]int{0}), other), s.q.Fence()} {
		wantErr(t, err, "index out of range [4]")
	}
	wantView(t, other, []int{1})

	q := must(device.Open[B]())
	out = must(device.NewView[float64](q, 1))
	check(t, runLookup(q, kernel.Range(1), out, out, upload(q, []int32{5})))
	wantErr(t, q.Close(), "index out of range [5]")
}

func (s suite[B]) OtherPanics(t *testing.T) {
	out := must(device.NewView[float64](s.q, 20))
	for which, text := range []string{
		lineOf("failures.go", "divide") + ": integer divide by zero",
		lineOf("failures.go", "shift") + ": negative shift amount",
		lineOf("shapes/shapes.go", "corner") + ", called from " + lineOf("failures.go", "helper") + ": index out of range [5] with length 3",
		lineOf("failures.go", "panic") + ": 100% `wrong` */ \"here\"",
		lineOf("failures.go", "slice") + ": slice bounds out of range",
	} {
		s.wantFailure(t, runTrouble(s.q, kernel.Range(20), out, which, 0), "trouble: "+text)
	}
}

func (s suite[B]) AFailedMemberLeavesNobodyWaiting(t *testing.T) {
	out := must(device.NewView[float64](s.q, 3))
	for _, size := range s.teamSizes() {
		teams := kernel.Teams{League: 3, Size: size}
		s.wantFailure(t, runTeamLookup(s.q, teams, out, upload(s.q, []float64{0, 0}), 1<<40), lineOf("failures.go", "team")+": index out of range [1099511627776] with length 2")
		s.wantFailure(t, runConverge(s.q, teams, upload(s.q, []float64{1})), "no convergence")
		x := must(device.NewView[complex128](s.q, 3, 3, 4))
		s.wantFailure(t, runDots(s.q, teams, x, x.Slice(2, 0, 3), x, kernel.NoTranspose), "x and y need one shape")
	}
}

func (s suite[B]) BadArguments(t *testing.T) {
	x, freed, box := must(device.NewView[float64](s.q, 4)), must(device.NewView[float64](s.q, 4)), kernel.Range(4)
	one := x.Index(0, 0)
	check(t, freed.Free())
	closed := must(device.Open[B]())
	check(t, closed.Close())
	for text, err := range map[string]error{
		"kernel divideBy: x is [2 2]float64": runDivideBy(s.q, box, x.Reshape(2, 2), one),
		"needs exactly one element":          runDivideBy(s.q, box, x, x),
		"result is [4]float64":               runSquaresInto(s.q, box, x, x),
		"has been freed":                     runDivideBy(s.q, box, freed, one),
		"zero View":                          runDivideBy(s.q, box, device.View[float64, B]{}, one),
		"it has 1 indices, but the box":      runDivideBy(s.q, kernel.Range(2, 2), x, one),
		"more than 2⁶⁰ indices":              runFarEnd(s.q, kernel.Box{Lo: []int{math.MinInt}, Hi: []int{math.MaxInt}}, must(device.NewView[int](s.q)), 0),
		"queue is nil":                       runDivideBy(nil, box, x, one),
		"queue is closed":                    runDivideBy(closed, box, x, one),
		"a team at most 256 members":         runTeamLookup(s.q, kernel.Teams{League: 1, Size: 257}, x, x, 0),
		"League:-1":                          runTeamLookup(s.q, kernel.Teams{League: -1}, x, x, 0),
	} {
		wantErr(t, err, text)
	}
}
