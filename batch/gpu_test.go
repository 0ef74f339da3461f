package batch

import (
	_ "embed"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"testing"

	"github.com/mpipe-go/mpipe/device"
)

//go:generate go run -C ../tools/ptx . -dir $PWD -I kernels -D BATCH_FLOAT64 -o testdata/user.ptx ../device/prelude.h kernels/dot.h testdata/user.cu

var (
	//go:embed testdata/user.cu
	userSource string
	//go:embed testdata/user.ptx
	userPTX string
)

// onGPUs runs a test on each kind of device that is present.
func onGPUs(t *testing.T, cuda func(*testing.T, *device.Queue[device.CUDA]), opencl func(*testing.T, *device.Queue[device.OpenCL])) {
	t.Run("cuda", func(t *testing.T) { cuda(t, gpuQueue[device.CUDA](t, false)) })
	t.Run("opencl", func(t *testing.T) { opencl(t, gpuQueue[device.OpenCL](t, os.Getenv("CI") == "true")) })
}

func gpuQueue[B device.Backend](t *testing.T, required bool) *device.Queue[B] {
	q, err := device.Open[B]()
	if errors.Is(err, device.ErrUnavailable) && !required {
		t.Skip(err)
	}
	gpuOK(t, err)
	t.Cleanup(func() { gpuOK(t, q.Close()) })
	return q
}

func gpuOK(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// gpuMatrix returns a row-major view whose element (i, j) is at(i, j).
func gpuMatrix[T any, B device.Backend](t *testing.T, q *device.Queue[B], rows, cols int, at func(i, j int) T) device.View[T, B] {
	t.Helper()
	data := make([]T, rows*cols)
	for k := range data {
		data[k] = at(k/cols, k%cols)
	}
	v, err := device.Clone(q, device.ViewOf(data, rows, cols))
	gpuOK(t, err)
	return v
}

func gpuVector[T any, B device.Backend](t *testing.T, q *device.Queue[B], n int, value T) device.View[T, B] {
	t.Helper()
	return gpuMatrix(t, q, 1, n, func(int, int) T { return value }).Index(0, 0)
}

func gpuWant[T comparable, B device.Backend](t *testing.T, what string, v device.View[T, B], want func(i int) T) {
	t.Helper()
	got, err := v.ToSlice()
	gpuOK(t, err)
	for i := range got {
		if got[i] != want(i) {
			t.Fatalf("%s: element %d is %v, want %v", what, i, got[i], want(i))
		}
	}
}

// A userLaunch is a kernel of testdata/user.cu, on a grid that covers 1000 vectors.
type userLaunch struct {
	name string
	grid device.Grid
}

var userLaunches = []userLaunch{
	{"serial_dot", device.Grid{Groups: 8, Threads: 128}},
	{"team_dot", device.Grid{Groups: 1000, Threads: 48}},
	{"team_vector_dot", device.Grid{Groups: 100, Threads: 20, ThreadsY: 3}},
}

func launchUser[T any, B device.Backend](q *device.Queue[B], p device.Program, l userLaunch, form Option, x, y, out device.View[T, B]) error {
	return q.Launch(p.Kernel(l.name), l.grid, device.Value(int32(form-NoTranspose)),
		device.Value(x.Extent(0)), device.Value(x.Extent(1)), device.Value(y.Extent(1)), x.Arg(), y.Arg(), out.Arg())
}

func TestDeviceFunctions(t *testing.T) { onGPUs(t, testDeviceFunctions, testDeviceFunctions) }

func testDeviceFunctions[B device.Backend](t *testing.T, q *device.Queue[B]) {
	program := device.Program{Source: DeviceSource[float64]() + userSource, PTX: userPTX}
	ones := gpuMatrix(t, q, 1000, 128, func(int, int) float64 { return 1 })
	rising := gpuMatrix(t, q, 1000, 128, func(_, j int) float64 { return float64(j + 1) })
	x := gpuMatrix(t, q, 333, 997, func(i, j int) float64 { return float64(i + j) })
	twos := gpuMatrix(t, q, 333, 997, func(int, int) float64 { return 2 })
	launches := userLaunches
	if q.Info().MaxThreads >= 512 {
		launches = append(slices.Clip(launches), userLaunch{"team_vector_dot", device.Grid{Groups: 100, Threads: 96, ThreadsY: 4}})
	}
	for _, l := range launches {
		out := gpuVector(t, q, 1000, -1.0)
		gpuOK(t, launchUser(q, program, l, NoTranspose, ones, x, out))
		gpuWant(t, l.name+" of unlike shapes", out, func(int) float64 { return -1 })

		gpuOK(t, launchUser(q, program, l, Transpose, x, twos, out))
		gpuWant(t, l.name+" by columns", out, func(j int) float64 {
			if j >= 997 {
				return -1
			}
			return float64(333*332 + 2*333*j)
		})

		gpuOK(t, launchUser(q, program, l, NoTranspose, ones, rising, out))
		gpuWant(t, l.name, out, func(int) float64 { return 8256 })
	}
}

func TestDeviceFunctionsConjugate(t *testing.T) { onGPUs(t, testDeviceConjugate, testDeviceConjugate) }

func testDeviceConjugate[B device.Backend](t *testing.T, q *device.Queue[B]) {
	program := device.Program{Source: DeviceSource[complex64]() + userSource}
	x := gpuMatrix(t, q, 40, 40, func(int, int) complex64 { return 1i })
	out := gpuVector(t, q, 40, complex64(0))
	for form, want := range map[Option]complex64{NoTranspose: -40, Transpose: -40, ConjNoTranspose: 40, ConjTranspose: 40} {
		err := launchUser(q, program, userLaunches[1], form, x, x, out)
		if errors.Is(err, device.ErrUnavailable) {
			t.Skip(err)
		}
		gpuOK(t, err)
		gpuWant(t, form.String(), out, func(int) complex64 { return want })
	}
}

// A schedule must fit its kernel's group, the grid and a small workspace at any size.
func TestSchedulesFit(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	draw := func(bits int) int { return int(math.Exp2(r.Float64() * float64(bits))) }
	for range 100_000 {
		batch, length, threads := draw(30), draw(32)-1, []int{1, 64, 100, maxThreads}[r.IntN(4)]
		mode, g, size := Auto+Option(r.IntN(4)), adjacency(r.IntN(4)), 4<<r.IntN(3)
		s := newSchedule(mode, g, batch, length, size, threads)
		if mode == Auto {
			s.tuneSum(1 + r.IntN(2))
		}
		if s.tile.vectors < 1 || s.tile.lanes < 1 || int(s.tile.vectors*s.tile.lanes) > threads ||
			s.pieces > math.MaxUint16 || s.pieces*s.piece < length || s.pieces > 1 && s.pieces*batch > 1<<20 {
			t.Fatalf("%v of %d × %d, adjacency %d, size %d: %+v", mode, batch, length, g, size, s)
		}
	}
}

func TestModesAreDifferentSchedules(t *testing.T) {
	for mode, want := range map[Option]tile{Serial: {256, 1, 0, 0}, Team: {1, 256, 0, 0}, TeamVector: {8, 32, 0, 0}} {
		if got := newSchedule(mode, alongVectors, 1000, 4096, 8, maxThreads).tile; got != want {
			t.Errorf("%v has tile %+v, want %+v", mode, got, want)
		}
	}
}

func TestGPUTiles(t *testing.T) {
	defer func(n int) { maxGroups = n }(maxGroups)
	maxGroups = 3
	onGPUs(t, testGPUTiles, testGPUTiles)
}

// The shapes reach every kind of tile, whole and in pieces, in several launches.
func testGPUTiles[B device.Backend](t *testing.T, q *device.Queue[B]) {
	for _, shape := range [][2]int{{1, 70001}, {3, 40000}, {17, 5003}, {70, 1500}, {700, 601}, {2100, 33}, {500, 32}, {3000, 3}} {
		n, length := shape[0], shape[1]
		first := func(i, j int) float64 { return float64((7*i + j) % 101) }
		second := func(i, j int) float64 { return float64((i+3*j)%53 - 26) }
		layouts := func(at func(i, j int) float64) []device.View[float64, B] {
			return []device.View[float64, B]{
				gpuMatrix(t, q, n, length, at),
				gpuMatrix(t, q, length, n, func(j, i int) float64 { return at(i, j) }).Transpose(),
			}
		}
		alpha := gpuMatrix(t, q, n, 1, func(i, _ int) float64 { return float64(i) }).Index(1, 0)
		for a, x := range layouts(first) {
			for b, y := range layouts(second) {
				what, out := fmt.Sprint(shape, " in layouts ", a, b), gpuVector(t, q, n, math.NaN())
				gpuOK(t, Dot(x, y, out))
				gpuWant(t, "Dot of "+what, out, func(i int) (sum float64) {
					for j := range length {
						sum += first(i, j) * second(i, j)
					}
					return sum
				})
				gpuOK(t, Axpy(alpha, x, y))
				gpuWant(t, "Axpy of "+what, y, func(k int) float64 {
					i, j := k/length, k%length
					return float64(i)*first(i, j) + second(i, j)
				})
			}
		}
	}
}

func TestGPULongSums(t *testing.T) { onGPUs(t, testGPULongSums, testGPULongSums) }

// Equal terms are the hardest, since they all round the same way.
func testGPULongSums[B device.Backend](t *testing.T, q *device.Queue[B]) {
	n, tenth := 100_000_000, float32(0.1)
	if !q.Info().GPU {
		n /= 5
	}
	x, err := device.NewView[float32](q, n)
	gpuOK(t, err)
	gpuOK(t, x.Fill(tenth))
	out, want := gpuVector(t, q, 2, float32(0)), float64(n)*float64(tenth)*float64(tenth)
	for _, mode := range []Option{Auto, Serial, Team, TeamVector} {
		gpuOK(t, errors.Join(Dot(x, x, out.Index(0, 0), mode), Norm(x, out.Index(0, 1), mode)))
		got, err := out.ToSlice()
		gpuOK(t, err)
		if !(math.Abs(float64(got[0])/want-1) < 1e-6 && math.Abs(float64(got[1])/math.Sqrt(want)-1) < 1e-6) {
			t.Errorf("%v: the product and the norm are %v, want %v and its root", mode, got, want)
		}
	}
}

func TestGPUSpecialValues(t *testing.T) { onGPUs(t, testGPUSpecialValues, testGPUSpecialValues) }

// Compensation must not turn an infinite sum into NaN, in either pass.
func testGPUSpecialValues[B device.Backend](t *testing.T, q *device.Queue[B]) {
	x := gpuMatrix(t, q, 3, 40_000, func(i, j int) float64 {
		if j == 5 {
			return []float64{math.Inf(-1), 1e200, math.NaN()}[i]
		}
		return 1
	})
	out := gpuVector(t, q, 3, 0.0)
	for _, mode := range []Option{Auto, Serial, Team, TeamVector} {
		gpuOK(t, Dot(x, x, out, mode))
		got, err := out.ToSlice()
		if err != nil || fmt.Sprint(got) != "[+Inf +Inf NaN]" {
			t.Errorf("%v: got %v, %v", mode, got, err)
		}
	}
}

func TestGPUSameBits(t *testing.T) { onGPUs(t, testGPUSameBits, testGPUSameBits) }

// Neither timing nor the place in memory changes the order of a sum.
func testGPUSameBits[B device.Backend](t *testing.T, q *device.Queue[B]) {
	const n = 300_000
	out := gpuVector(t, q, 7, float32(0))
	for shift := range out.Len() {
		x := gpuMatrix(t, q, 1, n+shift, func(_, j int) float32 { return float32(math.Tan(float64(j - shift))) })
		x = x.Slice(1, shift, n+shift)
		gpuOK(t, Dot(x, x, out.Index(0, shift)))
	}
	got, err := out.ToSlice()
	if err != nil || got[0] <= 0 || slices.Min(got) != slices.Max(got) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestGPUKernelsForOlderGPUs(t *testing.T) {
	defer func(n int) { streamingCapability = n }(streamingCapability)
	streamingCapability = math.MaxInt
	onGPUs(t, testGPULongRuns, testGPULongRuns)
}

func TestGPULongRuns(t *testing.T) { onGPUs(t, testGPULongRuns, testGPULongRuns) }

// Only operands without gaps may be fetched ahead, or a subview would read all its parent.
func TestOnlyLongRunsAreStreamed(t *testing.T) {
	for _, c := range []struct {
		batch, length int
		at            stride
		want          bool
	}{
		{1000, 3, stride{3, 1}, true}, {3, 1000, stride{1, 3}, true}, {1, 1000, stride{0, 1}, true}, {9, 1000, stride{5000, 1}, true},
		{1000, 3, stride{64, 1}, false}, {3, 1000, stride{1, 64}, false}, {9, 1000, stride{2000, 2}, false}, {1000, 1, stride{64, 1}, false},
	} {
		if s := newSchedule(Auto, c.at.adjacency(), c.batch, c.length, 8, maxThreads); s.hasLongRuns(c.at) != c.want {
			t.Errorf("%+v", c)
		}
	}
}

func testGPULongRuns[B device.Backend](t *testing.T, q *device.Queue[B]) {
	const n = 2101
	x := gpuMatrix(t, q, n, n, func(i, j int) float64 { return float64(i + j) })
	out := gpuVector(t, q, n, 0.0)
	squares := func(i int) float64 { return float64(n*i*i + i*n*(n-1) + (n-1)*n*(2*n-1)/6) }
	for _, form := range []Option{NoTranspose, Transpose} {
		gpuOK(t, Dot(x, x, out, form))
		gpuWant(t, "Dot, "+form.String(), out, squares)
		gpuOK(t, Norm(x, out, form))
		gpuWant(t, "Norm, "+form.String(), out, func(i int) float64 { return math.Sqrt(squares(i)) })
	}
}

func TestGPUWorkspaceIsShared(t *testing.T) { onGPUs(t, testGPUWorkspace, testGPUWorkspace) }

func testGPUWorkspace[B device.Backend](t *testing.T, q *device.Queue[B]) {
	var wg sync.WaitGroup
	const length, rounds = 20_000, 20
	outs := gpuMatrix(t, q, 4, rounds, func(int, int) float64 { return 0 })
	for g := range 4 {
		x := gpuVector(t, q, length, float64(g))
		wg.Go(func() {
			for k := range rounds {
				if err := Dot(x, x, outs.Index(0, g).Index(0, k)); err != nil {
					t.Error(err)
				}
			}
		})
	}
	wg.Wait()
	gpuWant(t, "concurrent products", outs, func(k int) float64 { return float64(k / rounds * (k / rounds) * length) })
}

func TestGPUOffsetsPast32Bits(t *testing.T) { onGPUs(t, testGPUOffsets, testGPUOffsets) }

func testGPUOffsets[B device.Backend](t *testing.T, q *device.Queue[B]) {
	const n = 1<<32 + 1000
	if info := q.Info(); !info.GPU || info.Memory < 9*n {
		t.Skipf("it needs a GPU with 36 GiB, not %s", info.Name)
	}
	x, err := device.NewView[int32](q, n)
	gpuOK(t, err)
	gpuOK(t, errors.Join(x.Fill(1), x.Slice(0, n-1000, n).Fill(3)))
	out := gpuVector(t, q, 2, int32(0))
	gpuOK(t, Dot(x, x, out.Index(0, 0)))
	tail := x.Slice(0, n-1000, n)
	gpuOK(t, Dot(tail, tail, out.Index(0, 1)))
	gpuWant(t, "a long vector, whose sum wraps, and its tail", out, func(int) int32 { return 9000 })

	for _, mode := range []Option{Auto, Serial, Team, TeamVector} {
		ends := x.Reshape(n/8, 8).Step(0, n/8-1)
		gpuOK(t, errors.Join(out.Fill(0), Dot(ends, ends, out, mode)))
		gpuWant(t, "distant rows", out, func(i int) int32 { return []int32{8, 72}[i] })
		ends = ends.Slice(1, 0, 2)
		gpuOK(t, Dot(ends, ends, out, Transpose, mode))
		gpuWant(t, "columns with distant elements", out, func(int) int32 { return 10 })
	}

	many, err := device.NewView[int32](q, n)
	gpuOK(t, err)
	gpuOK(t, errors.Join(Dot(x.Reshape(n, 1), x.Reshape(n, 1), many), Axpy(out.Index(0, 0), x, many)))
	gpuWant(t, "many vectors", many.Slice(0, n-1001, n-999), func(i int) int32 { return []int32{11, 39}[i] })
}
