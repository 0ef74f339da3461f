package assert_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/mpipe-go/mpipe/assert"
	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/internal/testing/mpitest"
	"github.com/mpipe-go/mpipe/pipe"
	"github.com/mpipe-go/mpipe/proptest"
	"github.com/mpipe-go/mpipe/ser"
	"github.com/mpipe-go/mpipe/views"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func last(c *comm.Comm) bool { return c.Rank() == c.Size()-1 }

func TestAnyAndAll(t *testing.T) {
	onRanks(t, func(t *testing.T, c *comm.Comm) {
		for set := range 1 << c.Size() {
			local := set>>c.Rank()&1 == 1
			if some, all := must(assert.Any(c, local)), must(assert.All(c, local)); some != (set != 0) || all != (set == 1<<c.Size()-1) {
				t.Errorf("ranks %b: Any is %v and All is %v", set, some, all)
			}
		}
	})
}

// compares checks that v is uniform, and is not when any one rank has other.
func compares[V any](t *testing.T, c *comm.Comm, v, other V) {
	t.Helper()
	if !must(assert.Uniform(c, v)) || must(assert.Differing(c, v)) != nil {
		t.Errorf("%v is not uniform", v)
	}
	for odd := range c.Size() {
		own := v
		if c.Rank() == odd {
			own = other
		}
		want := []int{odd}
		if c.Size() <= 2 {
			want = []int{1}[:c.Size()-1]
		}
		if same, ranks := must(assert.Uniform(c, own)), must(assert.Differing(c, own)); same != (c.Size() == 1) || !slices.Equal(ranks, want) {
			t.Errorf("%v on rank %d: Uniform is %v, and ranks %v differ", other, odd, same, ranks)
		}
	}
}

func TestUniformValues(t *testing.T) {
	type hidden struct{ n int }
	type loop struct {
		n    int
		next *loop
	}
	onRanks(t, func(t *testing.T, c *comm.Comm) {
		table, changed := map[int]string{}, map[int]string{}
		for i := range 100 {
			key := (i + 17*c.Rank()) % 100
			table[key], changed[key] = fmt.Sprint(key), fmt.Sprint(min(key, 98))
		}
		compares(t, c, table, changed)
		compares(t, c, math.NaN(), 0)
		compares(t, c, []int{}, nil)
		compares[any](t, c, hidden{1}, hidden{2})
		compares[any](t, c, int32(1), uint32(1))
		a, b := &loop{n: 1}, &loop{n: 2}
		a.next, b.next = a, b
		compares(t, c, a, b)
	})
}

func viewsCompare[B device.Backend](t *testing.T, c *comm.Comm, q *device.Queue[B]) {
	// Odd ranks hold the same matrix in another layout.
	matrix := func(data []float64, rows, cols int) device.View[float64, B] {
		v := must(device.NewView[float64](q, rows, cols))
		if c.Rank()%2 == 1 {
			v = must(device.NewView[float64](q, 2*cols, rows)).Step(0, 2).Transpose().WithLabel("odd")
		}
		if err := device.Copy(v, device.ViewOf(data, rows, cols)); err != nil {
			t.Error(err)
		}
		return v
	}
	data := []float64{1, 2, 3, 4, 5, 6}
	v, other := matrix(data, 2, 3), matrix([]float64{1, 2, 3, 4, 5, 7}, 2, 3)
	compares(t, c, v, other)
	compares(t, c, v, matrix(data, 3, 2))
	compares(t, c, matrix(nil, 0, 3), matrix(nil, 3, 0))
	compares(t, c, map[string]*device.View[float64, B]{"v": &v}, map[string]*device.View[float64, B]{"v": &other})
	compares(t, c, pipe.Pipe(v, views.Kokkos()), pipe.Pipe(other, views.Kokkos()))
	compares(t, c, must(device.VectorOf(q, data)), must(device.VectorOf(q, data[1:])))

	if last(c) {
		_ = v.Free()
	}
	if _, err := assert.Uniform(c, v); !strings.Contains(fmt.Sprint(err), "freed") {
		t.Errorf("a freed view gave %v", err)
	}
}

func TestUniformViews(t *testing.T) {
	onRanks(t, func(t *testing.T, c *comm.Comm) { viewsCompare(t, c, must(device.Open[device.Host]())) })
}

func TestUniformDeviceMemory(t *testing.T) {
	probe, err := device.Open[device.OpenCL]()
	if err != nil {
		mpitest.Missing(t, "OpenCL (Debian's pocl-opencl-icd)", err)
	}
	defer func() { _ = probe.Close() }()
	proptest.Run(t, func(c *comm.Comm) error {
		q := must(device.Open[device.OpenCL]())
		viewsCompare(t, c, q)
		return q.Close()
	}, 2)
}

func TestARefusalReachesEveryRank(t *testing.T) {
	onRanks(t, func(t *testing.T, c *comm.Comm) {
		var v struct{ Hook func() }
		if last(c) {
			v.Hook = func() {}
		}
		_, uniform := assert.Uniform(c, v)
		_, differing := assert.Differing(c, v)
		for _, err := range []error{uniform, differing} {
			if text := fmt.Sprint(err); !errors.Is(err, ser.ErrUnsupported) || !strings.Contains(text, ".Hook") || !strings.Contains(text, fmt.Sprint("rank ", c.Size()-1)) {
				t.Errorf("rank %d got %v", c.Rank(), err)
			}
		}
	})
}

func TestCheck(t *testing.T) {
	onRanks(t, func(t *testing.T, c *comm.Comm) {
		assert.That(c, true)
		if err := assert.Check(c, true); err != nil {
			t.Error(err)
		}
		var evens []int
		for rank := 0; rank < c.Size(); rank += 2 {
			evens = append(evens, rank)
		}
		odd := c.Rank()%2 == 1
		byDefault := assert.Check(c,
			odd &&
				c != nil)
		for want, err := range map[string]error{
			": odd && c != nil": byDefault,
			"100% wrong":        assert.Check(c, odd, "100% wrong"),
			"rank 0 is even":    assert.Check(c, odd, "rank %d is even", c.Rank()),
			"7 eight":           assert.Check(c, odd, 7, "eight"),
		} {
			if e, ok := errors.AsType[*assert.Error](err); !ok || !slices.Equal(e.Ranks, evens) || !strings.HasSuffix(e.Message, want) {
				t.Errorf("rank %d: want %q, got %v", c.Rank(), want, err)
			}
		}
	})
}

func TestTheSwitch(t *testing.T) {
	onRanks(t, func(t *testing.T, c *comm.Comm) {
		defer assert.SetEnabled(c, true)
		assert.SetEnabled(c, !last(c))
		if assert.Enabled(c) == last(c) {
			t.Error("the switch is not the rank's own")
		}
		if last(c) {
			assert.That(c, false) // alone, so it must not communicate
		}
		// Each of these could pass for the assertion that the last rank skips.
		for _, next := range []func() error{
			func() error { _, err := comm.AllreduceValue(c, int32(0), comm.Min); return err },
			func() error { _, err := assert.Any(c, false); return err },
		} {
			err := assert.Check(c, !last(c))
			if last(c) && err == nil {
				err = next()
			}
			if errors.Is(err, comm.ErrMismatch) != (c.Size() > 1) {
				t.Errorf("rank %d got %v", c.Rank(), err)
			}
		}
	})
}
