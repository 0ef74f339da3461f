package device_test

import (
	"math/rand/v2"
	"testing"

	"github.com/mpipe-go/mpipe/device"
)

var kernels = device.Program{Source: `
KERNEL add(i64 n, VIEW(i64, x), i64 stride, i64 a) { FOR_EACH(i, n) DATA(x)[i * stride] += a; }

KERNEL twice(i64 n, VIEW(signed char, x)) { FOR_EACH(i, n) DATA(x)[i] *= 2; }

// slow stores value after a long chain that no compiler can drop.
KERNEL slow(i64 n, VIEW(i64, x), i64 rounds, i64 value) {
	FOR_EACH(i, n) {
		u64 state = i + 1;
		for (i64 k = 0; k < rounds; k++) state ^= state << 13, state ^= state >> 7, state ^= state << 17;
		DATA(x)[i] = state ? value : 0;
	}
}

typedef struct { i64 a, b; int c, d; } Record;

KERNEL mixed(VIEW(i64, x), signed char small, float single, Record r) { DATA(x)[0] = small + (i64)single + r.a + r.d; }

DEVICE i64 total(LOCAL i64 *x, int n) {
	i64 sum = 0;
	for (int i = 0; i < n; i++) sum += x[i];
	return sum;
}

KERNEL groups(VIEW(i64, out)) {
	SHARED i64 parts[64];
	parts[THREAD_ID_Y * THREADS + THREAD_ID] = 100 * GROUP_ID + 1000 * GROUP_ID_Y + THREAD_ID_Y;
	BARRIER();
	if (THREAD_ID + THREAD_ID_Y == 0) DATA(out)[GROUP_ID * GROUPS_Y + GROUP_ID_Y] = total(parts, THREADS * THREADS_Y);
} // a last comment with no newline`}

var (
	addKernel  = kernels.Kernel("add")
	slowKernel = kernels.Kernel("slow")
)

func addTo[B device.Backend](v device.View[int64, B], a int64) error {
	x, stride := v.Data(), v.Stride(0)
	return v.Queue().For(v.Len(), func(lo, hi int) {
		for i := lo; i < hi; i++ {
			x[i*stride] += a
		}
	}, addKernel, v.Arg(), device.Value(stride), device.Value(a))
}

// slowFill fills a short contiguous view, on a device milliseconds after it returns.
func slowFill[B device.Backend](v device.View[int64, B], value int64) error {
	if device.IsHost[B]() {
		return v.Fill(value)
	}
	return v.Queue().For(v.Len(), nil, slowKernel, v.Arg(), device.Value(2_000_000), device.Value(value))
}

func TestFor(t *testing.T) { onEach(t, testFor, testFor, testFor) }

func testFor[B device.Backend](t *testing.T, q *device.Queue[B]) {
	r := rand.New(rand.NewPCG(5, 6))
	for _, n := range []int{0, 1, 255, 257, 200_003} {
		g := newGuarded(q, r, func(x int) int64 { return int64(x % 1000) }, n)
		check(t, addTo(g.view, 7))
		want := g.values()
		for i := range want {
			want[i] += 7
		}
		g.expect(t, want)
	}
	wantErr(t, q.For(-1, nil, addKernel), nil, "-1")
	if device.IsHost[B]() {
		wantErr(t, q.For(1, nil, addKernel), nil, "host")
		wantErr(t, q.Launch(addKernel, device.Grid{Groups: 1, Threads: 1}), nil, "use For")
	}
}

func TestLaunch(t *testing.T) { onEach(t, nil, testLaunch, testLaunch) }

func testLaunch[B device.Backend](t *testing.T, q *device.Queue[B]) {
	out := must(device.NewView[int64](q, 6))
	check(t, q.Launch(kernels.Kernel("groups"), device.Grid{Groups: 3, GroupsY: 2, Threads: 5, ThreadsY: 2}, out.Arg()))
	wantView(t, out, 5, 10005, 1005, 11005, 2005, 12005)

	type record struct {
		a, b int64
		c, d int32
	}
	for _, small := range []int8{-1, -1, 2} {
		check(t, q.Launch(kernels.Kernel("mixed"), device.Grid{Groups: 1, Threads: 1},
			out.Arg(), device.Value(small), device.Value(float32(20)), device.Value(record{300, -1, -1, 4000})))
		wantView(t, out.Index(0, 0), 4320+int64(small))
	}
}

func TestLaunchOnAnotherQueuesView(t *testing.T) { onEach(t, nil, testOtherQueue, testOtherQueue) }

func testOtherQueue[B device.Backend](t *testing.T, q *device.Queue[B]) {
	other := open[B](t)
	v := must(device.NewView[int64](other, 2))
	check(t, slowFill(v, 7))
	check(t, q.For(2, nil, addKernel, v.Arg(), device.Value(1), device.Value(1)))
	wantView(t, v, 8, 8)
	check(t, q.For(2, nil, slowKernel, v.Arg(), device.Value(2_000_000), device.Value(3)))
	wantView(t, v, 3, 3)
}

func TestLaunchMistakes(t *testing.T) { onEach(t, nil, testLaunchMistakes, testLaunchMistakes) }

func testLaunchMistakes[B device.Backend](t *testing.T, q *device.Queue[B]) {
	v, one, grid := viewWith(q, []int64{5}), device.Value(1), device.Grid{Groups: 1, Threads: 1}
	wantErr(t, q.Launch(addKernel, grid, one, v.Arg(), one), nil, "add", "4 parameters", "given 3")
	wantErr(t, q.Launch(addKernel, grid, one, v.Arg(), one, device.Value(int32(1))), nil, "argument 3", "i64 a")
	wantErr(t, q.Launch(addKernel, grid, one, v.Arg(), one, device.Value("a")), nil, "pointer")
	large := device.Program{Source: "typedef struct { i64 a[200]; } Large; KERNEL k(Large x) {}"}.Kernel("k")
	wantErr(t, q.Launch(large, grid, device.Value([200]int64{})), nil, "1024 bytes")
	wantErr(t, q.Launch(addKernel, grid, one, v.Arg(), one, device.Arg{}), nil, "zero Arg")
	wantErr(t, q.Launch(addKernel, grid, one, device.ViewOf([]int64{1}).Arg(), one, one), nil, "argument 1")
	wantErr(t, q.Launch(addKernel, grid, one, viewWith(open[device.Host](t), []int64{1}).Arg(), one, one), nil, "argument 1")
	for _, bad := range []device.Grid{{Groups: 1}, {Groups: -1, Threads: 1}, {Groups: 1, Threads: 1 << 20}, {Groups: 1 << 32, Threads: 1}} {
		wantErr(t, q.Launch(addKernel, bad, one, v.Arg(), one, one), nil, "grid")
	}
	wantErr(t, q.Launch(device.Kernel{}, grid), nil, "zero Kernel")
	wantErr(t, q.Launch(kernels.Kernel("absent"), grid), nil, "absent")
	wantErr(t, q.Launch(device.Program{Source: "\nKERNEL k() { misspelt = 1; }"}.Kernel("k"), grid), nil, "misspelt", "does not compile", "kernel_test.go:")
	wantErr(t, q.Launch(addKernel, grid, one, one, one, one), nil, "VIEW")
	check(t, addTo(v, 1))
	wantView(t, v, 6)
}

func TestWorkspace(t *testing.T) { onEach(t, nil, testWorkspace, testWorkspace) }

func testWorkspace[B device.Backend](t *testing.T, q *device.Queue[B]) {
	peek := device.Program{Source: "KERNEL peek(i64 n, VIEW(i64, out), VIEW(i64, w)) { if (GLOBAL_ID == 0) *DATA(out) = (*DATA(w))++; }"}.Kernel("peek")
	out := must(device.NewView[int64](q, 5))
	for i, loan := range []struct {
		owner string
		bytes int
	}{{"a", 64}, {"a", 16}, {"b", 64}, {"a", 64}, {"a", 1 << 20}} {
		w := must(q.Workspace(loan.owner, loan.bytes))
		check(t, q.For(1, nil, peek, out.Index(0, i).Arg(), w.Arg(1)))
		w.Release()
	}
	wantView(t, out, 0, 1, 0, 2, 0)
	_, err := q.Workspace("a", 1<<46)
	wantErr(t, err, device.ErrOutOfMemory)
	must(q.Workspace("a", 8)).Release()
}
