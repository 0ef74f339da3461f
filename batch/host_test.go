package batch_test

import (
	"errors"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/mpipe-go/mpipe/batch"
	"github.com/mpipe-go/mpipe/device"
)

type hostView = device.View[float32, device.Host]

func hostQueue(t testing.TB) *device.Queue[device.Host] {
	q, err := device.Open[device.Host]()
	require(t, err)
	return q
}

// inTeams calls dot from a single team of three.
func inTeams(dot func(*device.Member, hostView, hostView, hostView, ...batch.Option) error, x, y, out hostView) error {
	return device.TeamPolicy{League: 1, TeamSize: 3}.For(func(m *device.Member) error { return dot(m, x, y, out) })
}

func TestSameBitsForAnySchedule(t *testing.T) {
	q, random := hostQueue(t), seeded()
	value := func() float32 { return float32(random.NormFloat64()) }
	useThreads(t, 1)
	eachInstructionSet(t, func(t *testing.T) {
		for _, s := range []size{{1, 70001}, {3, 30011}, {16, 5003}, {100, 700}, {4111, 67}, {9001, 3}} {
			for _, l := range [][2]layout{
				{packedAlong, packedAlong}, {packedAcross, packedAcross}, {sparseAlong, sparseAlong},
				{paddedAcross, packedAcross}, {packedAlong, packedAcross}, {sparseAcross, sparseAcross},
			} {
				x, y := newFixture(t, q, s, l[0], value).view, newFixture(t, q, s, l[1], value).view
				want, got := make([]float32, s.batch), make([]float32, s.batch)
				out := device.ViewOf(got)
				require(t, batch.SerialDot(x, y, device.ViewOf(want)))
				same := func(err error, how ...any) {
					require(t, err)
					if !slices.Equal(got, want) {
						t.Fatalf("%v, %v: %v differs from one thread", s, l, how)
					}
					clear(got)
				}
				for _, threads := range []int{2, 3, 7} {
					runtime.GOMAXPROCS(threads)
					for _, mode := range allModes {
						same(batch.Dot(x, y, out, mode), mode, threads)
					}
				}
				same(inTeams(batch.TeamDot, x, y, out), "TeamDot")
				same(inTeams(batch.TeamVectorDot, x, y, out), "TeamVectorDot")
			}
		}
	})
}

// TestDotsInRegions takes each vector's dot product in each kind of region.
func TestDotsInRegions(t *testing.T) {
	useThreads(t, 4)
	type view = device.View[float64, device.Host]
	for s, want := range map[size]float64{{1000, 128}: 8256, {3, 20000}: 200010000} {
		x, y := make([]float64, s.batch*s.length), make([]float64, s.batch*s.length)
		xs, ys := device.ViewOf(x, s.batch, s.length), device.ViewOf(y, s.batch, s.length)
		dots := make([]float64, s.batch)
		out := device.ViewOf(dots)
		fill := func(i, lo, hi int) {
			for j := lo; j < hi; j++ {
				x[i*s.length+j], y[i*s.length+j] = 1, float64(j+1)
			}
		}
		verify := func(err error, how ...any) {
			require(t, err)
			if slices.Min(dots) != want || slices.Max(dots) != want {
				t.Errorf("%v, %v: got %v to %v, want %v", s, how, slices.Min(dots), slices.Max(dots), want)
			}
			clear(dots)
			clear(x)
		}
		verify(device.RangePolicy{End: s.batch}.For(func(i int) error {
			fill(i, 0, s.length)
			return batch.SerialDot(xs.Index(0, i), ys.Index(0, i), out.Index(0, i))
		}), "SerialDot")
		for _, teamSize := range []int{0, 2, 5} {
			for k, dot := range []func(*device.Member, view, view, view, ...batch.Option) error{batch.TeamDot[float64], batch.TeamVectorDot[float64]} {
				verify(device.TeamPolicy{League: s.batch, TeamSize: teamSize}.For(func(m *device.Member) error {
					i := m.LeagueRank()
					lo, hi := m.Range(s.length)
					fill(i, lo, hi)
					err := dot(m, xs.Index(0, i), ys.Index(0, i), out.Index(0, i))
					if dots[i] != want {
						t.Errorf("member %d sees %v, want %v", m.TeamRank(), dots[i], want)
					}
					return err
				}), "team form", k, "of size", teamSize)
			}
		}
	}
}

func TestErrorsInRegions(t *testing.T) {
	x, out := device.ViewOf(make([]float32, 12), 3, 4), device.ViewOf(make([]float32, 4))
	if err := inTeams(batch.TeamDot, x, x, out); !errors.Is(err, batch.ErrShape) {
		t.Errorf("TeamDot: %v", err)
	}
	if err := batch.SerialDot(x, x, out, batch.Transpose, batch.Team); !errors.Is(err, batch.ErrOption) {
		t.Errorf("SerialDot: %v", err)
	}
}

func TestConcurrentCallers(t *testing.T) {
	useThreads(t, 4)
	x := device.ViewOf(slices.Repeat([]float64{2}, 5*20000), 20000, 5)
	var callers sync.WaitGroup
	for range 6 {
		callers.Go(func() {
			for range 30 {
				out := make([]float64, 5)
				if err := batch.Dot(x, x, device.ViewOf(out), batch.Transpose); err != nil || slices.Min(out) != 80000 || slices.Max(out) != 80000 {
					t.Errorf("got %v, %v", out, err)
				}
			}
		})
	}
	callers.Wait()
}

// TestThreadsDoNotAllocate counts by hand, since AllocsPerRun allows one thread.
func TestThreadsDoNotAllocate(t *testing.T) {
	if underRace() {
		t.Skip("the race detector allocates")
	}
	useThreads(t, 2)
	x, y := device.ViewOf(make([]float64, 1<<16), 1<<12, 16), device.ViewOf(make([]float64, 1<<16), 1<<12, 16)
	short, long := device.ViewOf(make([]float64, 16)), device.ViewOf(make([]float64, 1<<12))
	const rounds = 300
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for range rounds {
		require(t, batch.Dot(x, y, long))
		require(t, batch.Dot(x, y, short, batch.Transpose))
		require(t, batch.Axpy(short, x, y, batch.Transpose))
		require(t, batch.SerialDot(x.Index(0, 1), y.Index(0, 1), long.Index(0, 1)))
	}
	runtime.ReadMemStats(&after)
	if n := after.Mallocs - before.Mallocs; n > rounds/3 {
		t.Errorf("%d allocations in %d rounds", n, rounds)
	}
}

// A lone term is a product, which a fused and a plain kernel round differently.
func TestSameBitsForVectorsOfOneTerm(t *testing.T) {
	random := seeded()
	eachInstructionSet(t, func(t *testing.T) {
		for range 50 {
			data := make([]complex64, 32)
			for i := range data {
				data[i] = complex(float32(random.NormFloat64()), float32(random.NormFloat64()))
			}
			x, y := device.ViewOf(data[:16], 2, 8).Slice(1, 0, 1), device.ViewOf(data[16:], 2, 8).Slice(1, 0, 1)
			want, got := make([]complex64, 2), make([]complex64, 2)
			require(t, batch.Dot(x, y, device.ViewOf(want)))
			require(t, device.TeamPolicy{League: 1}.For(func(m *device.Member) error { return batch.TeamDot(m, x, y, device.ViewOf(got)) }))
			if !slices.Equal(got, want) {
				t.Fatalf("a team got %v, and one thread %v", got, want)
			}
		}
	})
}
