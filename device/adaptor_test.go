package device_test

import (
	"math/rand/v2"
	"sync"
	"testing"

	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/internal/bridge"
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/pipe"
	"github.com/mpipe-go/mpipe/views"
)

// deliver does what a transport does to move one message.
func deliver[T any](to pipe.RecvBuffer[T], from pipe.SendBuffer[T]) error {
	sent, err := from.SendSpan()
	if err != nil {
		return err
	}
	defer sent.Release()
	if d, ok := to.(pipe.Deferrer); ok {
		d.SetRecvCount(sent.Len())
	}
	received, err := to.RecvSpan()
	if err != nil {
		return err
	}
	defer received.Release()
	dst, src := bridge.Region(received.Region), bridge.Region(sent.Region)
	defer hold(dst)()
	defer hold(src)()
	return mem.Copy(&dst, &src, sent.Len())
}

func hold(r mem.Region) (release func()) {
	if r.Device == nil {
		return func() {}
	}
	if err := r.Device.Hold(); err != nil {
		panic(err)
	}
	return r.Device.Release
}

func TestSpansOfUnlikeShapes(t *testing.T) { onEach(t, testSpans, testSpans, testSpans) }

func testSpans[B device.Backend](t *testing.T, q *device.Queue[B]) {
	r := rand.New(rand.NewPCG(7, 8))
	for range 100 {
		a, b := newGuarded(q, r, asInt64, randomExtents(r)...), newGuarded(q, r, asInt64, randomExtents(r)...)
		if a.view.Len() < b.view.Len() {
			a, b = b, a
		}
		check(t, deliver(a.view.Then(views.Kokkos()), b.view.Then(views.Kokkos())))
		a.expect(t, b.values())
	}
	check(t, deliver(pipe.Of([]int64{}), device.View[int64, B]{}.Then(views.Kokkos())))
}

func TestScratchStagesAnySize(t *testing.T) { onEach(t, nil, testScratch, testScratch) }

func testScratch[B device.Backend](t *testing.T, q *device.Queue[B]) {
	// The longest column is packed in two pieces.
	for _, n := range []int{0, 5, 2<<20 + 5} {
		v := viewWith(q, counting(0, 2*n), n, 2)
		want := make([]int64, 2*n)
		for i := range want {
			want[i] = int64(i | 1)
		}
		from, to := bridge.Region(must(v.Index(1, 1).Then(views.Kokkos()).SendSpan()).Region), bridge.Region(must(v.Index(1, 0).Then(views.Kokkos()).RecvSpan()).Region)
		pinned, packed := must(from.Device.Scratch(from.Elem, n+1, false)), must(from.Device.Scratch(from.Elem, n+1, true))
		host, onDevice := pinned.Sub(1, n), packed.Sub(1, n)
		check(t, mem.Copy(&host, &from, n))
		check(t, mem.Copy(&onDevice, &host, n))
		clear(host.Bytes())
		check(t, mem.Copy(&host, &onDevice, n))
		check(t, mem.Copy(&to, &host, n))
		check(t, onDevice.Device.Bind())
		if _, isCUDA := any(q).(*device.Queue[device.CUDA]); (onDevice.Device.Address() != 0) != isCUDA {
			t.Errorf("the address for MPI is %#x", onDevice.Device.Address())
		}
		pinned.Return()
		packed.Return()
		wantView(t, v, want...)
	}
}

func TestSpanOutlivesFree(t *testing.T) { onEach(t, nil, testSpanOutlivesFree, testSpanOutlivesFree) }

func testSpanOutlivesFree[B device.Backend](t *testing.T, q *device.Queue[B]) {
	q = device.OpenSmall(t, q, 1<<20)
	v := must(device.NewView[int64](q, 2))
	check(t, slowFill(v, 7))
	src := bridge.Region(must(v.Then(views.Kokkos()).SendSpan()).Region)
	release := hold(src)
	check(t, v.Free())
	wantErr(t, src.Device.Hold(), device.ErrFreed)
	check(t, q.Close())
	got := make([]int64, 2)
	dst, held := mem.Of(got), q.Allocated()
	check(t, mem.Copy(&dst, &src, 2))
	wantSlice(t, got, []int64{7, 7})
	if release(); held != 16 || q.Allocated() != 0 {
		t.Errorf("%d bytes were allocated in flight, and %d after", held, q.Allocated())
	}
}

func TestMessagesDoNotFenceTheQueue(t *testing.T) { onEach(t, nil, testNoFence, testNoFence) }

func testNoFence[B device.Backend](t *testing.T, q *device.Queue[B]) {
	fences := device.CountFences(q)
	border, inner := must(device.NewView[int64](q, 2)), must(device.NewView[int64](q, 2))
	out := border.Then(views.Kokkos())
	// More rounds than a stream has marks, so that each is reused.
	for round := range int64(20) {
		check(t, slowFill(border, round))
		check(t, slowFill(inner, -round))
		var senders sync.WaitGroup
		for range 3 {
			senders.Go(func() {
				got := make([]int64, 2)
				if err := deliver(pipe.Of(got), out); err != nil {
					t.Error(err)
				}
				wantSlice(t, got, []int64{round, round})
			})
		}
		senders.Wait()
	}
	if n := fences.Load(); n != 0 {
		t.Errorf("the messages waited for the whole queue %d times", n)
	}
	wantView(t, inner, -19, -19)
}

func TestReadShowsAnyMemory(t *testing.T) { onEach(t, testRead, testRead, testRead) }

func testRead[B device.Backend](t *testing.T, q *device.Queue[B]) {
	read := func(r pipe.Region, want []int64) {
		t.Helper()
		check(t, pipe.Read(r, func(got []int64) error { wantSlice(t, got, want); return nil }))
	}
	r := rand.New(rand.NewPCG(11, 12))
	for range 30 {
		g := newGuarded(q, r, asInt64, randomExtents(r)...)
		span, n := must(g.view.Then(views.Kokkos()).SendSpan()), r.IntN(g.view.Len()+1)
		read(span.Region, g.values())
		read(must(span.Prefix(n)), g.values()[:n])
	}
	v := must(device.NewView[int64](q, 2))
	span := must(v.Then(views.Kokkos()).SendSpan())
	check(t, slowFill(v, 7))
	read(span.Region, []int64{7, 7})
	if check(t, v.Free()); !device.IsHost[B]() {
		wantErr(t, pipe.Read(span.Region, func([]int64) error { return nil }), device.ErrFreed)
	}
}

func TestResize(t *testing.T) { onEach(t, testResize, testResize, testResize) }

func testResize[B device.Backend](t *testing.T, q *device.Queue[B]) {
	matrix := must(device.NewView[int64](q, 3, 2)).WithLabel("m")
	for _, v := range []device.View[int64, B]{matrix, matrix.Index(0, 0).Index(0, 0), {}} {
		wantErr(t, deliver(pipe.Pipe(v, views.Kokkos(), views.Resize()), pipe.Of(counting(0, v.Len()))), pipe.ErrNotResizable)
	}
	in := pipe.Pipe(matrix.Index(1, 1), views.Kokkos(), views.Resize())
	for _, n := range []int{0, 2, 3} {
		check(t, deliver(in, pipe.Of(counting(n, n))))
		wantView(t, in.Underlying(), counting(n, n)...)
	}
	check(t, deliver(in, pipe.Of(counting(10, 4))))
	earlier := in.Underlying()

	before := q.Allocated()
	for n := 5; n <= 50; n++ {
		check(t, deliver(in, pipe.Of(counting(0, n))))
	}
	if grown := q.Allocated() - before; grown > 50*8 {
		t.Errorf("growing to 50 elements took %d bytes", grown)
	}
	wantView(t, in.Underlying(), counting(0, 50)...)
	wantView(t, earlier, 10, 11, 12, 13)
	wantView(t, matrix, 0, 3, 0, 4, 0, 5)
	if got := in.Underlying(); got.Label() != "m" || got.Queue() != q {
		t.Errorf("the view became %v", got)
	}
}

func TestAutoKokkos(t *testing.T) { onEach(t, testAutoKokkos, testAutoKokkos, testAutoKokkos) }

func testAutoKokkos[B device.Backend](t *testing.T, q *device.Queue[B]) {
	for label, in := range map[string]*pipe.Buffer[int64, device.View[int64, B]]{
		"": views.AutoKokkos[int64](q), "halo": views.AutoKokkosLabeled[int64](q, "halo"),
	} {
		for _, n := range []int{0, 4, 4, 1, 0} {
			check(t, deliver(in, pipe.Of(counting(n, n))))
			wantView(t, in.Underlying(), counting(n, n)...)
			check(t, in.Underlying().Free())
		}
		in.SetRecvCount(9)
		check(t, in.Materialize())
		check(t, in.Materialize())
		if got := in.Underlying(); got.Len() != 9 || got.Label() != label {
			t.Errorf("got %v, want 9 elements labelled %q", got, label)
		}
	}
}

func TestVector(t *testing.T) { onEach(t, testVector, testVector, testVector) }

func testVector[B device.Backend](t *testing.T, q *device.Queue[B]) {
	before := q.Allocated()
	v, model, r, moves := must(device.NewVector[int64](q, 0)), []int64{}, rand.New(rand.NewPCG(9, 10)), 0
	out, in := v.Then(views.Thrust()), pipe.Pipe(v, views.Thrust(), views.Resize())
	for step := range 300 {
		capacity := v.Cap()
		switch n := r.IntN(step + 1); r.IntN(5) {
		case 0:
			check(t, v.Resize(n))
			model = append(model[:min(n, len(model))], make([]int64, max(0, n-len(model)))...)
		case 1:
			model = counting(step, min(n, capacity+1))
			check(t, deliver(in, pipe.Of(model)))
		default:
			check(t, v.Append(counting(step, n%4)...))
			model = append(model, counting(step, n%4)...)
		}
		if v.Cap() != capacity {
			moves++
		}
		if len(model) > 0 {
			i := r.IntN(len(model))
			model[i] = must(v.At(i)) + 1
			check(t, v.Set(i, model[i]))
		}
		got := make([]int64, v.Len())
		check(t, deliver(pipe.Of(got), out))
		wantSlice(t, got, model)
	}
	if used := q.Allocated() - before; moves > 20 || used > 8*v.Cap() || in.Underlying() != v {
		t.Errorf("the vector moved %d times, and holds %d bytes for %d elements", moves, used, v.Cap())
	}
	wantErr(t, v.Resize(-1), nil, "-1")
	wantErr(t, v.Resize(1<<46), device.ErrOutOfMemory)
	old := v.View()
	check(t, v.Reserve(2*v.Cap()))
	wantSlice(t, must(v.ToSlice()), model)
	check(t, v.Free())
	wantView(t, old, model...)
	wantErr(t, v.Append(1), device.ErrFreed)
	wantErr(t, deliver(in, pipe.Of(model)), device.ErrFreed)

	matrix := viewWith(q, counting(0, 4), 2, 2)
	over := must(device.VectorOver(matrix))
	check(t, over.Set(0, 9))
	check(t, over.Append(4))
	wantView(t, over.View(), 9, 1, 2, 3, 4)
	wantView(t, matrix, 9, 1, 2, 3)
	_, err := device.VectorOver(matrix.Transpose())
	wantErr(t, err, nil, "contiguous")
}
