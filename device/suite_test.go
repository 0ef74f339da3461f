package device_test

import (
	"errors"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/mpipe-go/mpipe/device"
)

// open returns a queue, or skips if the machine has no such device. CI must
// have OpenCL, and MPIPE_TEST_BACKENDS lists other backends that must be there.
func open[B device.Backend](t testing.TB) *device.Queue[B] {
	t.Helper()
	var backend B
	q, err := device.Open[B]()
	required := strings.Contains(os.Getenv("MPIPE_TEST_BACKENDS"), backend.String()) ||
		os.Getenv("CI") == "true" && backend.String() == "opencl"
	if errors.Is(err, device.ErrUnavailable) && !required {
		t.Skip(err)
	}
	check(t, err)
	t.Cleanup(func() {
		// Fatal would swallow a panic of the test.
		if err := q.Close(); err != nil {
			t.Error(err)
		}
	})
	return q
}

// onEach runs one generic test on each backend.
func onEach(t *testing.T, host func(*testing.T, *device.Queue[device.Host]),
	opencl func(*testing.T, *device.Queue[device.OpenCL]), cuda func(*testing.T, *device.Queue[device.CUDA]),
) {
	if host != nil {
		t.Run("host", func(t *testing.T) { host(t, open[device.Host](t)) })
	}
	t.Run("opencl", func(t *testing.T) { opencl(t, open[device.OpenCL](t)) })
	t.Run("cuda", func(t *testing.T) { cuda(t, open[device.CUDA](t)) })
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func must[T any](x T, err error) T {
	if err != nil {
		panic(err)
	}
	return x
}

func wantErr(t testing.TB, err, target error, parts ...string) {
	t.Helper()
	if err == nil || target != nil && !errors.Is(err, target) {
		t.Errorf("got error %v, want %v %q", err, target, parts)
		return
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("error %q does not mention %q", err, part)
		}
	}
}

func wantSlice[T comparable](t testing.TB, got, want []T) {
	t.Helper()
	if len(got) != len(want) {
		t.Errorf("got %d elements, want %d", len(got), len(want))
		return
	}
	for i := range got {
		if got[i] != want[i] {
			t.Errorf("from index %d of %d: got %v, want %v", i, len(got), got[i:min(i+8, len(got))], want[i:min(i+8, len(got))])
			return
		}
	}
}

func wantView[T comparable, B device.Backend](t testing.TB, v device.View[T, B], want ...T) {
	t.Helper()
	wantSlice(t, must(v.ToSlice()), want)
}

func viewWith[T any, B device.Backend](q *device.Queue[B], data []T, extents ...int) device.View[T, B] {
	return must(device.Clone(q, device.ViewOf(data, extents...)))
}

func counting(from, n int) []int64 {
	s := make([]int64, n)
	for i := range s {
		s[i] = int64(from + i)
	}
	return s
}

// A guarded is a view among guard cells, and a model of all of them.
type guarded[T comparable, B device.Backend] struct {
	view, whole device.View[T, B]
	// model is what whole should hold, and places the index in it of each of
	// view's elements in logical order.
	model  []T
	places []int
}

// newGuarded lays a view out at random: its axes in any order, with steps and
// margins unless it is dense.
func newGuarded[T comparable, B device.Backend](q *device.Queue[B], r *rand.Rand, value func(int) T, extents ...int) *guarded[T, B] {
	rank, dense := len(extents), r.IntN(3) == 0
	order := r.Perm(rank)
	if r.IntN(3) == 0 {
		slices.Sort(order)
	}
	outer, steps, margins, strides := make([]int, rank), make([]int, rank), make([]int, rank), make([]int, rank)
	size, before := 1, 1+r.IntN(4)
	for place := rank - 1; place >= 0; place-- {
		k := slices.Index(order, place)
		steps[k] = 1
		if !dense && (rank < 4 || r.IntN(rank) < 2) {
			steps[k], margins[k] = 1+r.IntN(2), r.IntN(2)
		}
		outer[place], strides[k] = extents[k]*steps[k]+2*margins[k], size
		size *= outer[place]
	}
	g := &guarded[T, B]{model: make([]T, before+size+3), places: []int{before}}
	for i := range g.model {
		g.model[i] = value(r.Int())
	}
	g.whole = viewWith(q, g.model)
	g.view = g.whole.Slice(0, before, before+size).Reshape(outer...).Permute(order...)
	for k, n := range extents {
		g.view = g.view.Slice(k, margins[k], margins[k]+n*steps[k]).Step(k, steps[k])
		var next []int
		for _, place := range g.places {
			for i := range n {
				next = append(next, place+(margins[k]+i*steps[k])*strides[k])
			}
		}
		g.places = next
	}
	return g
}

func (g *guarded[T, B]) values() []T {
	values := make([]T, len(g.places))
	for i, place := range g.places {
		values[i] = g.model[place]
	}
	return values
}

// expect checks that the view starts with values, and that nothing else has changed.
func (g *guarded[T, B]) expect(t testing.TB, values []T) {
	t.Helper()
	for i, x := range values {
		g.model[g.places[i]] = x
	}
	wantView(t, g.whole, g.model...)
}

func asInt64(x int) int64 { return int64(x) }
